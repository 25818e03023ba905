libtprof_a_SOURCES += src/runtime/go/go.c
libtprof_a_SOURCES += src/runtime/go/layout.c src/runtime/go/layout.h
