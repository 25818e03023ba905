libtprof_a_SOURCES += src/import/bcc.c
libtprof_a_SOURCES += src/import/bpftrace.c
libtprof_a_SOURCES += src/import/calltree.c
libtprof_a_SOURCES += src/import/foreign.c src/import/foreign.h
libtprof_a_SOURCES += src/import/formats.c src/import/formats.h
libtprof_a_SOURCES += src/import/ftrace.c src/import/ftrace.h
libtprof_a_SOURCES += src/import/heaptrack.c
libtprof_a_SOURCES += src/import/import.c src/import/import.h
libtprof_a_SOURCES += src/import/speedscope.c
include src/import/build/local.mk
include src/import/call_graph/local.mk
include src/import/chrome/local.mk
include src/import/core/local.mk
include src/import/dump/local.mk
include src/import/firefox/local.mk
include src/import/folded/local.mk
include src/import/gdb/local.mk
include src/import/io/local.mk
include src/import/jfr/local.mk
include src/import/perf_data/local.mk
include src/import/perf_script/local.mk
include src/import/perfetto/local.mk
include src/import/pprof/local.mk
include src/import/svg/local.mk
include src/import/xray/local.mk
