libtprof_a_SOURCES += src/import/perf_data/header.c src/import/perf_data/header.h
libtprof_a_SOURCES += src/import/perf_data/kernel.c src/import/perf_data/kernel.h
libtprof_a_SOURCES += src/import/perf_data/machine.c src/import/perf_data/machine.h
libtprof_a_SOURCES += src/import/perf_data/order.c src/import/perf_data/order.h
libtprof_a_SOURCES += src/import/perf_data/perf_data.c
libtprof_a_SOURCES += src/import/perf_data/perf_tool.c src/import/perf_data/perf_tool.h
libtprof_a_SOURCES += src/import/perf_data/record.c src/import/perf_data/record.h
