EXTRA_DIST += tests/bench/locks.sh

EXTRA_PROGRAMS += tests/bench/keys
tests_bench_keys_LDADD = $(TPROF_LIBS) -lutil
check_PROGRAMS += tests/bench/make_trace
tests_bench_make_trace_LDADD = $(TPROF_LIBS)
EXTRA_DIST += tests/bench/sampler.sh
