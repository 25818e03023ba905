libtprof_a_SOURCES += src/runtime/capture.c src/runtime/capture.h
libtprof_a_SOURCES += src/runtime/subsample.c src/runtime/subsample.h
libtprof_a_SOURCES += src/runtime/lock_wait.c src/runtime/lock_wait.h
libtprof_a_SOURCES += src/runtime/peek.c src/runtime/peek.h
libtprof_a_SOURCES += src/runtime/perf_map.c
libtprof_a_SOURCES += src/runtime/runtime.c src/runtime/runtime.h
libtprof_a_SOURCES += src/runtime/stack_reader.c src/runtime/stack_reader.h
libtprof_a_SOURCES += src/runtime/symbol_name.c src/runtime/symbol_name.h
include src/runtime/hotspot/local.mk
include src/runtime/v8/local.mk

include src/runtime/cpython/local.mk
include src/runtime/go/local.mk
include src/runtime/php/local.mk
