libtprof_a_SOURCES += src/import/gdb/frame.c src/import/gdb/frame.h
libtprof_a_SOURCES += src/import/gdb/gdb.c
