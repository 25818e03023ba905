EXTRA_DIST += tests/bench/locks.sh

EXTRA_PROGRAMS += tests/bench/keys
tests_bench_keys_LDADD = $(TPROF_LIBS) -lutil
