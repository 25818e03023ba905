fuzz_trial = tests/fuzz/trial.c tests/fuzz/trial.h tests/fuzz/promise.c tests/fuzz/promise.h

# It needs clang and a build of its own, which tests/fuzz/run makes.
EXTRA_PROGRAMS += tests/fuzz/fuzzer
tests_fuzz_fuzzer_SOURCES = tests/fuzz/fuzzer.c $(fuzz_trial)
tests_fuzz_fuzzer_LDADD = $(TPROF_LIBS)
tests_fuzz_fuzzer_LDFLAGS = -fsanitize=fuzzer
EXTRA_DIST += tests/fuzz/run

TESTS += tests/fuzz/limits.test tests/fuzz/shapes.test
EXTRA_DIST += tests/fuzz/limits.test tests/fuzz/shapes.test

if HAVE_CMOCKA
check_PROGRAMS += tests/fuzz/damage_test
TESTS += tests/fuzz/damage_test
tests_fuzz_damage_test_SOURCES = tests/fuzz/damage_test.c $(fuzz_trial)
tests_fuzz_damage_test_LDADD = $(UNIT_LIBS)
endif
