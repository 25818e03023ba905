libtprof_a_SOURCES += src/import/format.h
libtprof_a_SOURCES += src/import/import.h
libtprof_a_SOURCES += src/import/input.h
libtprof_a_SOURCES += src/import/protobuf_stream.c src/import/protobuf_stream.h
