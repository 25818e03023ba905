libtprof_a_SOURCES += src/import/dump/goroutines.c
libtprof_a_SOURCES += src/import/dump/jstack.c
libtprof_a_SOURCES += src/import/dump/thread_dump.c src/import/dump/thread_dump.h
