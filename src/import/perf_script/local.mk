libtprof_a_SOURCES += src/import/perf_script/perf_deferred.c src/import/perf_script/perf_deferred.h
libtprof_a_SOURCES += src/import/perf_script/perf_frames.c src/import/perf_script/perf_frames.h
libtprof_a_SOURCES += src/import/perf_script/perf_line.c src/import/perf_script/perf_line.h
libtprof_a_SOURCES += src/import/perf_script/perf_sched.c src/import/perf_script/perf_sched.h
libtprof_a_SOURCES += src/import/perf_script/perf_script.c src/import/perf_script/perf_script.h
