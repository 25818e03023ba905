libtprof_a_SOURCES += src/import/jfr/jfr.c
libtprof_a_SOURCES += src/import/jfr/jfr_chunk.c src/import/jfr/jfr_chunk.h
