# `make bench`, or `make bench PARTS='load keys'`: see doc/performance.md.
BENCH_TOOLS = tests/bench/keys tests/bench/make_profile tests/bench/measure
EXTRA_PROGRAMS += $(BENCH_TOOLS)
check_PROGRAMS += tests/bench/make_trace
EXTRA_DIST += tests/bench/run.sh tests/bench/locks.sh tests/bench/machine.sh tests/bench/sampler.sh
EXTRA_DIST += tests/bench/make_input.py

tests_bench_keys_LDADD = $(TPROF_LIBS) -lutil
tests_bench_make_profile_LDADD = $(TPROF_LIBS)
tests_bench_make_trace_LDADD = $(TPROF_LIBS)
tests_bench_measure_LDADD = $(TPROF_LIBS)

if HAVE_SAMPLER
BENCH_TARGETS = tests/programs/leaker tests/programs/lock_cost tests/programs/spinner tests/programs/stopwatch tests/programs/workload
endif

.PHONY: bench
bench: all-am $(BENCH_TOOLS) tests/bench/make_trace $(BENCH_TARGETS)
	@TPROF_BUILD='$(abs_top_builddir)' $(srcdir)/tests/bench/run.sh $(PARTS)
