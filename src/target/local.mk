libtprof_a_SOURCES += src/target/file_cache.c src/target/file_cache.h
libtprof_a_SOURCES += src/target/identity.c src/target/identity.h
libtprof_a_SOURCES += src/target/mapped_file.c src/target/mapped_file.h
libtprof_a_SOURCES += src/target/mappings.c src/target/mappings.h
libtprof_a_SOURCES += src/target/remote.c src/target/remote.h
libtprof_a_SOURCES += src/target/target.c src/target/target.h
