libtprof_a_SOURCES += src/export/export.c src/export/export.h
libtprof_a_SOURCES += src/export/folded.c
libtprof_a_SOURCES += src/export/gzip.c src/export/gzip.h
libtprof_a_SOURCES += src/export/pprof.c
libtprof_a_SOURCES += src/export/pprof_code.c src/export/pprof_code.h
libtprof_a_SOURCES += src/export/pprof_sample.c src/export/pprof_sample.h
libtprof_a_SOURCES += src/export/pprof_writer.c src/export/pprof_writer.h
libtprof_a_SOURCES += src/export/recorder.c src/export/recorder.h
