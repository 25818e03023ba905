libtprof_a_SOURCES += src/import/perf_data/perf_data.c
