libtprof_a_SOURCES += src/import/folded/folded.c
libtprof_a_SOURCES += src/import/folded/prefix_cache.c src/import/folded/prefix_cache.h
