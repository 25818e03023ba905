stacks_tests = tests/stacks/core.test tests/stacks/modules.test tests/stacks/names.test \
	tests/stacks/perf_data.test tests/stacks/unwind.test
TESTS += $(stacks_tests)
EXTRA_DIST += $(stacks_tests)

if HAVE_CMOCKA
check_PROGRAMS += tests/stacks/symbols_test
TESTS += tests/stacks/symbols_test
tests_stacks_symbols_test_LDADD = $(UNIT_LIBS)
if HAVE_SAMPLER
check_PROGRAMS += tests/stacks/replay_test
TESTS += tests/stacks/replay_test
tests_stacks_replay_test_LDADD = $(UNIT_LIBS)
endif
endif
