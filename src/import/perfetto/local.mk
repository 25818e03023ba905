libtprof_a_SOURCES += src/import/perfetto/perfetto.c src/import/perfetto/perfetto_trace.h
libtprof_a_SOURCES += src/import/perfetto/perfetto_clocks.c src/import/perfetto/perfetto_clocks.h
libtprof_a_SOURCES += src/import/perfetto/perfetto_kernel.c src/import/perfetto/perfetto_kernel.h
libtprof_a_SOURCES += src/import/perfetto/perfetto_samples.c src/import/perfetto/perfetto_samples.h
libtprof_a_SOURCES += src/import/perfetto/perfetto_tracks.c src/import/perfetto/perfetto_tracks.h
