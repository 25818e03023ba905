if HAVE_SAMPLER
libtprof_a_SOURCES += src/sampler/arch.c src/sampler/arch.h
libtprof_a_SOURCES += src/sampler/frame_table.c src/sampler/frame_table.h
libtprof_a_SOURCES += src/sampler/image_cache.c src/sampler/image_cache.h
libtprof_a_SOURCES += src/sampler/jit.c src/sampler/jit.h
libtprof_a_SOURCES += src/sampler/mapped_file.c src/sampler/mapped_file.h
libtprof_a_SOURCES += src/sampler/mappings.c src/sampler/mappings.h
libtprof_a_SOURCES += src/sampler/namer.c src/sampler/namer.h
libtprof_a_SOURCES += src/sampler/rule.h
libtprof_a_SOURCES += src/sampler/site.c src/sampler/site.h
libtprof_a_SOURCES += src/sampler/snapshot.h
libtprof_a_SOURCES += src/sampler/space.c src/sampler/space.h
libtprof_a_SOURCES += src/sampler/unwind.c src/sampler/unwind.h
libtprof_a_SOURCES += src/sampler/walk.c src/sampler/walk.h
endif
