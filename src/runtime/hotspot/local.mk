libtprof_a_SOURCES += src/runtime/hotspot/code_cache.c src/runtime/hotspot/code_cache.h
libtprof_a_SOURCES += src/runtime/hotspot/frames.c src/runtime/hotspot/frames.h
libtprof_a_SOURCES += src/runtime/hotspot/hotspot.c
libtprof_a_SOURCES += src/runtime/hotspot/layout.c src/runtime/hotspot/layout.h
libtprof_a_SOURCES += src/runtime/hotspot/methods.c src/runtime/hotspot/methods.h
libtprof_a_SOURCES += src/runtime/hotspot/objects.c src/runtime/hotspot/objects.h
libtprof_a_SOURCES += src/runtime/hotspot/threads.c src/runtime/hotspot/threads.h
