libtprof_a_SOURCES += src/runtime/php/functions.c src/runtime/php/functions.h
libtprof_a_SOURCES += src/runtime/php/php.c
