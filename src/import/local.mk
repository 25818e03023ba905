libtprof_a_SOURCES += src/import/protobuf_stream.c src/import/protobuf_stream.h
libtprof_a_SOURCES += src/import/decoder.c src/import/decoder.h
libtprof_a_SOURCES += src/import/folded.c
libtprof_a_SOURCES += src/import/format.c src/import/format.h
libtprof_a_SOURCES += src/import/import.c src/import/import.h
libtprof_a_SOURCES += src/import/input.c src/import/input.h
libtprof_a_SOURCES += src/import/stacks.c src/import/stacks.h
libtprof_a_SOURCES += src/import/timeline.c src/import/timeline.h
