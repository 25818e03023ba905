libtprof_a_SOURCES += src/import/perfetto/clocks.c src/import/perfetto/clocks.h
libtprof_a_SOURCES += src/import/perfetto/kernel.c
libtprof_a_SOURCES += src/import/perfetto/perfetto.c src/import/perfetto/perfetto.h
libtprof_a_SOURCES += src/import/perfetto/tracks.c
