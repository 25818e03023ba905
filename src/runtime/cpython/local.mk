if HAVE_SAMPLER
libtprof_a_SOURCES += src/runtime/cpython/calls.c src/runtime/cpython/calls.h
libtprof_a_SOURCES += src/runtime/cpython/code.c src/runtime/cpython/code.h
libtprof_a_SOURCES += src/runtime/cpython/cpython.c
libtprof_a_SOURCES += src/runtime/cpython/frames.c src/runtime/cpython/frames.h
libtprof_a_SOURCES += src/runtime/cpython/layout.c src/runtime/cpython/layout.h
libtprof_a_SOURCES += src/runtime/cpython/lines.c src/runtime/cpython/lines.h
libtprof_a_SOURCES += src/runtime/cpython/objects.c src/runtime/cpython/objects.h
libtprof_a_SOURCES += src/runtime/cpython/offsets.c
libtprof_a_SOURCES += src/runtime/cpython/qualified_names.c src/runtime/cpython/qualified_names.h
libtprof_a_SOURCES += src/runtime/cpython/threads.c src/runtime/cpython/threads.h
libtprof_a_SOURCES += src/runtime/cpython/weave.c src/runtime/cpython/weave.h
endif
EXTRA_DIST += src/runtime/cpython/make_offsets.py
