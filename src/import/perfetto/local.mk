libtprof_a_SOURCES += src/import/perfetto/perfetto.c src/import/perfetto/perfetto.h
libtprof_a_SOURCES += src/import/perfetto/perfetto_clocks.c src/import/perfetto/perfetto_clocks.h
libtprof_a_SOURCES += src/import/perfetto/perfetto_kernel.c
libtprof_a_SOURCES += src/import/perfetto/perfetto_samples.c
libtprof_a_SOURCES += src/import/perfetto/perfetto_tracks.c
