libtprof_a_SOURCES += src/sampler/perf/group.c src/sampler/perf/group.h
libtprof_a_SOURCES += src/sampler/perf/records.c src/sampler/perf/records.h
libtprof_a_SOURCES += src/sampler/perf/ring.c src/sampler/perf/ring.h
libtprof_a_SOURCES += src/sampler/perf/timer.c src/sampler/perf/timer.h
