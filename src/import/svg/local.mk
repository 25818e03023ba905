libtprof_a_SOURCES += src/import/svg/svg.c
libtprof_a_SOURCES += src/import/svg/svg_drawing.c src/import/svg/svg_drawing.h
