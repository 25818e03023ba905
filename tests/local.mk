# Every test speaks TAP: *.test are shell scripts, *_test are cmocka programs.
TEST_LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/build-aux/tap-driver.sh
LOG_DRIVER = $(TEST_LOG_DRIVER)
LOG_COMPILER = $(top_srcdir)/tests/lib/unit.sh
AM_TESTS_ENVIRONMENT = export TPROF_BUILD='$(abs_top_builddir)' CMOCKA_MESSAGE_OUTPUT=TAP;
UNIT_LIBS = $(TPROF_LIBS) $(CMOCKA_LIBS)

# Programs for tprof to look at. They take no CFLAGS, so that a sanitizer build leaves them alone.
TARGET_CC = $(CC) -std=c11 -D_GNU_SOURCE -pthread $(WARNINGS)
check_DATA =

EXTRA_DIST += tests/lib tests/fixtures tests/programs

HARNESS = tests/lib/host_watch tests/lib/subreaper
check_DATA += $(HARNESS)
CLEANFILES += $(HARNESS)
tests/lib/host_watch: tests/lib/host_watch.c tests/programs/target.h
tests/lib/subreaper: tests/lib/subreaper.c
$(HARNESS):
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(TARGET_CC) -o $@ $(srcdir)/$@.c

# The longest script comes first, so that it runs beside the others.
include tests/sampler/local.mk
include tests/import/local.mk
include tests/export/local.mk
include tests/traces/local.mk
include tests/stacks/local.mk
include tests/cpython/local.mk
include tests/go/local.mk
include tests/php/local.mk
include tests/hotspot/local.mk
include tests/v8/local.mk
include tests/locks/local.mk
include tests/analysis/local.mk
include tests/cli/local.mk
include tests/viewer/local.mk
include tests/release/local.mk
include tests/guest/local.mk
include tests/fuzz/local.mk
include tests/bench/local.mk
