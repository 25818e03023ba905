libtprof_a_SOURCES += src/views/locks/counts.c
libtprof_a_SOURCES += src/views/locks/json.c
libtprof_a_SOURCES += src/views/locks/locks.c
libtprof_a_SOURCES += src/views/locks/sheet.c src/views/locks/sheet.h
libtprof_a_SOURCES += src/views/locks/waits.c
