if HAVE_CMOCKA
check_PROGRAMS += tests/cli/command_line_test
TESTS += tests/cli/command_line_test
tests_cli_command_line_test_LDADD = $(UNIT_LIBS)
endif
