libtprof_a_SOURCES += src/import/gdb/gdb.c
libtprof_a_SOURCES += src/import/gdb/gdb_frame.c src/import/gdb/gdb_frame.h
