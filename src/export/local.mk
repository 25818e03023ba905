libtprof_a_SOURCES += src/export/export.c src/export/export.h
libtprof_a_SOURCES += src/export/folded.c
