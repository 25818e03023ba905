TESTS += tests/hotspot/java.test
EXTRA_DIST += tests/hotspot/java.test tests/hotspot/scripts.sh tests/hotspot/Scenes.java
EXTRA_DIST += tests/hotspot/accuracy.sh tests/hotspot/fuzz.sh

if HAVE_SAMPLER
check_PROGRAMS += tests/hotspot/damager
tests_hotspot_damager_SOURCES = tests/hotspot/damager.c tests/hotspot/damage.c tests/hotspot/damage.h
tests_hotspot_damager_LDADD = $(TPROF_LIBS)

# It needs clang and a build of its own, which fuzz.sh makes.
EXTRA_PROGRAMS += tests/hotspot/fuzzer
tests_hotspot_fuzzer_SOURCES = tests/hotspot/fuzzer.c tests/hotspot/damage.c tests/hotspot/damage.h
tests_hotspot_fuzzer_LDADD = $(TPROF_LIBS)
tests_hotspot_fuzzer_LDFLAGS = -fsanitize=fuzzer
endif
