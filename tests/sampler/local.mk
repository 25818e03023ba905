SAMPLER_TESTS = tests/sampler/time.test tests/sampler/attach.test tests/sampler/launch.test \
	tests/sampler/memory.test tests/sampler/processes.test tests/sampler/safety.test \
	tests/sampler/transfers.test tests/sampler/waits.test
TESTS += $(SAMPLER_TESTS)
EXTRA_DIST += $(SAMPLER_TESTS)

if HAVE_SAMPLER
SAMPLER_TARGETS = tests/programs/fragile tests/programs/leaker tests/programs/no_perf \
	tests/programs/restless tests/programs/stopwatch tests/programs/transfers \
	tests/programs/waiter tests/programs/workload
check_DATA += $(SAMPLER_TARGETS) tests/programs/workload-O0
CLEANFILES += $(SAMPLER_TARGETS) tests/programs/workload-O0

tests/programs/fragile: tests/programs/fragile.c
tests/programs/leaker: tests/programs/leaker.c
tests/programs/no_perf: tests/programs/no_perf.c
tests/programs/restless: tests/programs/restless.c
tests/programs/stopwatch: tests/programs/stopwatch.c
tests/programs/transfers: tests/programs/transfers.c
tests/programs/waiter: tests/programs/waiter.c
tests/programs/workload: tests/programs/workload.c

$(SAMPLER_TARGETS): tests/programs/target.h
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(TARGET_CC) -O2 -g -o $@ $(srcdir)/$@.c

tests/programs/workload-O0: tests/programs/workload.c tests/programs/target.h
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(TARGET_CC) -O0 -g -o $@ $(srcdir)/tests/programs/workload.c

if HAVE_CMOCKA
check_PROGRAMS += tests/sampler/account_test
TESTS += tests/sampler/account_test
tests_sampler_account_test_LDADD = $(UNIT_LIBS)
check_PROGRAMS += tests/sampler/lean_test
TESTS += tests/sampler/lean_test
tests_sampler_lean_test_LDADD = $(UNIT_LIBS)
check_PROGRAMS += tests/sampler/memory_test
TESTS += tests/sampler/memory_test
tests_sampler_memory_test_LDADD = $(UNIT_LIBS)
check_PROGRAMS += tests/sampler/procfs_test
TESTS += tests/sampler/procfs_test
tests_sampler_procfs_test_LDADD = $(UNIT_LIBS)
check_PROGRAMS += tests/sampler/ticker_test
TESTS += tests/sampler/ticker_test
tests_sampler_ticker_test_LDADD = $(UNIT_LIBS)
check_PROGRAMS += tests/sampler/tracee_test
TESTS += tests/sampler/tracee_test
tests_sampler_tracee_test_LDADD = $(UNIT_LIBS)
endif
endif
