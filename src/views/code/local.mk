libtprof_a_SOURCES += src/views/code/asm.c
libtprof_a_SOURCES += src/views/code/listing.c src/views/code/listing.h
libtprof_a_SOURCES += src/views/code/source.c
libtprof_a_SOURCES += src/views/code/source_file.c src/views/code/source_file.h
