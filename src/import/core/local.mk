libtprof_a_SOURCES += src/import/core/core.c
libtprof_a_SOURCES += src/import/core/core_file.c src/import/core/core_file.h
