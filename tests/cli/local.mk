cli_tests = tests/cli/files.test tests/cli/gate.test tests/cli/signals.test
TESTS += $(cli_tests)
EXTRA_DIST += $(cli_tests)

if HAVE_CMOCKA
check_PROGRAMS += tests/cli/command_line_test
TESTS += tests/cli/command_line_test
tests_cli_command_line_test_LDADD = $(UNIT_LIBS)
endif
