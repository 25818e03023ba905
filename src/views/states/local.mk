libtprof_a_SOURCES += src/views/states/breakdown.c src/views/states/breakdown.h
libtprof_a_SOURCES += src/views/states/processes.c
libtprof_a_SOURCES += src/views/states/slices.c
libtprof_a_SOURCES += src/views/states/states.c
libtprof_a_SOURCES += src/views/states/threads.c
libtprof_a_SOURCES += src/views/states/timeline.c src/views/states/timeline.h
libtprof_a_SOURCES += src/views/states/waits.c
