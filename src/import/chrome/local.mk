libtprof_a_SOURCES += src/import/chrome/cpuprofile.c src/import/chrome/cpuprofile.h
libtprof_a_SOURCES += src/import/chrome/heapprofile.c
libtprof_a_SOURCES += src/import/chrome/trace_event.c
