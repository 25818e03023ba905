cli_tests = tests/cli/files.test tests/cli/flight.test tests/cli/gate.test \
	tests/cli/processes.test tests/cli/signals.test
TESTS += $(cli_tests)
EXTRA_DIST += $(cli_tests)

if HAVE_CMOCKA
check_PROGRAMS += tests/cli/command_line_test tests/cli/flight_test
TESTS += tests/cli/command_line_test tests/cli/flight_test
tests_cli_command_line_test_LDADD = $(UNIT_LIBS)
tests_cli_flight_test_LDADD = $(UNIT_LIBS)
endif

if HAVE_SAMPLER
check_DATA += tests/programs/moody
CLEANFILES += tests/programs/moody

tests/programs/moody: tests/programs/moody.c
	$(AM_V_CCLD)$(MKDIR_P) tests/programs && $(TARGET_CC) -O1 -g -o $@ $(top_srcdir)/$@.c
endif
