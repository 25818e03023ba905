libtprof_a_SOURCES += src/import/pprof/heading.c src/import/pprof/heading.h
libtprof_a_SOURCES += src/import/pprof/labels.c src/import/pprof/labels.h
libtprof_a_SOURCES += src/import/pprof/pprof.c
libtprof_a_SOURCES += src/import/pprof/tables.c src/import/pprof/tables.h
libtprof_a_SOURCES += src/import/pprof/stacks.c src/import/pprof/stacks.h
