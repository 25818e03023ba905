libtprof_a_SOURCES += src/import/perf_script/frames.c src/import/perf_script/frames.h
libtprof_a_SOURCES += src/import/perf_script/line.c src/import/perf_script/line.h
libtprof_a_SOURCES += src/import/perf_script/perf_script.c
libtprof_a_SOURCES += src/import/perf_script/sched.c src/import/perf_script/sched.h
