libtprof_a_SOURCES += src/views/tree/chain.c src/views/tree/chain.h
libtprof_a_SOURCES += src/views/tree/flame.c src/views/tree/flame.h
libtprof_a_SOURCES += src/views/tree/flame_draw.c
libtprof_a_SOURCES += src/views/tree/navigator.c src/views/tree/navigator.h
libtprof_a_SOURCES += src/views/tree/outline.c src/views/tree/outline.h
libtprof_a_SOURCES += src/views/tree/outline_draw.c
libtprof_a_SOURCES += src/views/tree/outline_rows.c
libtprof_a_SOURCES += src/views/tree/reshape.c src/views/tree/reshape.h
