libtprof_a_SOURCES += src/import/io/decoder.c src/import/io/decoder.h
libtprof_a_SOURCES += src/import/io/input.c src/import/io/input.h
libtprof_a_SOURCES += src/import/io/json.c src/import/io/json.h
libtprof_a_SOURCES += src/import/io/options.h
libtprof_a_SOURCES += src/import/io/protobuf_stream.c src/import/io/protobuf_stream.h
libtprof_a_SOURCES += src/import/io/reader.c src/import/io/reader.h
libtprof_a_SOURCES += src/import/io/yaml_rows.c src/import/io/yaml_rows.h
