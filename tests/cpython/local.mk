TESTS += tests/cpython/memory.test tests/cpython/stacks.test
EXTRA_DIST += tests/cpython/bench.sh tests/cpython/judge.awk tests/cpython/leaker.py \
	tests/cpython/library.c tests/cpython/memory.test \
	tests/cpython/python.sh tests/cpython/scenes.py tests/cpython/self_timed.py \
	tests/cpython/sleepers.py tests/cpython/small.py \
	tests/cpython/stacks.test tests/cpython/tracebacks.py

check_DATA += tests/cpython/library.so
CLEANFILES += tests/cpython/library.so
tests/cpython/library.so: tests/cpython/library.c
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(TARGET_CC) -O2 -shared -fPIC -o $@ $(srcdir)/tests/cpython/library.c
