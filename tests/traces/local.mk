TESTS += tests/traces/xray.test
EXTRA_DIST += tests/traces/xray.test
check_PROGRAMS += tests/traces/encode
tests_traces_encode_LDADD = $(TPROF_LIBS)

TESTS += tests/traces/ftrace.test tests/traces/perfetto.test tests/traces/perf_sched.test
TESTS += tests/traces/references.test tests/traces/views.test
EXTRA_DIST += tests/traces/ftrace.test tests/traces/perfetto.test tests/traces/perf_sched.test
EXTRA_DIST += tests/traces/references.test tests/traces/views.test tests/traces/perfetto

if HAVE_CMOCKA
check_PROGRAMS += tests/traces/states_test
TESTS += tests/traces/states_test
tests_traces_states_test_LDADD = $(UNIT_LIBS)
endif
