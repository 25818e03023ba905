libtprof_a_SOURCES += src/runtime/v8/code.c src/runtime/v8/code.h
libtprof_a_SOURCES += src/runtime/v8/frames.c src/runtime/v8/frames.h
libtprof_a_SOURCES += src/runtime/v8/functions.c src/runtime/v8/functions.h
libtprof_a_SOURCES += src/runtime/v8/heap.c src/runtime/v8/heap.h
libtprof_a_SOURCES += src/runtime/v8/layout.c src/runtime/v8/layout.h
libtprof_a_SOURCES += src/runtime/v8/v8.c
