libtprof_a_SOURCES += src/sampler/locks/preload.c src/sampler/locks/preload.h
libtprof_a_SOURCES += src/sampler/locks/reader.c src/sampler/locks/reader.h
