libtprof_a_SOURCES += src/views/draw/display.c src/views/draw/display.h
libtprof_a_SOURCES += src/views/draw/line.c src/views/draw/line.h
libtprof_a_SOURCES += src/views/draw/shorten.c src/views/draw/shorten.h
libtprof_a_SOURCES += src/views/draw/state_bar.c src/views/draw/state_bar.h
