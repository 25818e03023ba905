LOCK_TESTS = tests/locks/counts.test tests/locks/libraries.test tests/locks/screen.test \
	tests/locks/waits.test
TESTS += $(LOCK_TESTS)
EXTRA_DIST += $(LOCK_TESTS)

if HAVE_SAMPLER
LOCK_TARGETS = tests/programs/lock_allocator tests/programs/lock_calls tests/programs/lock_cost \
	tests/programs/lock_scenes
check_DATA += $(LOCK_TARGETS)
CLEANFILES += $(LOCK_TARGETS)

if HAVE_CMOCKA
check_PROGRAMS += tests/locks/join_test
TESTS += tests/locks/join_test
tests_locks_join_test_LDADD = $(UNIT_LIBS)
endif

BUILD_LOCK_PROGRAM = $(AM_V_CCLD)$(MKDIR_P) tests/programs && \
	$(TARGET_CC) -O1 -g -fno-builtin -o $@ $(top_srcdir)/$@.c
tests/programs/lock_allocator: tests/programs/lock_allocator.c
	$(BUILD_LOCK_PROGRAM)
tests/programs/lock_calls: tests/programs/lock_calls.c
	$(BUILD_LOCK_PROGRAM)
tests/programs/lock_cost: tests/programs/lock_cost.c
	$(BUILD_LOCK_PROGRAM)
tests/programs/lock_scenes: tests/programs/lock_scenes.c
	$(BUILD_LOCK_PROGRAM)
endif
