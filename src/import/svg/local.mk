libtprof_a_SOURCES += src/import/svg/drawing.c src/import/svg/drawing.h
libtprof_a_SOURCES += src/import/svg/svg.c
