if HAVE_SAMPLER
libtprof_a_SOURCES += src/unwind/frame_table.c src/unwind/frame_table.h
libtprof_a_SOURCES += src/unwind/location.c src/unwind/location.h
libtprof_a_SOURCES += src/unwind/namer.c src/unwind/namer.h
libtprof_a_SOURCES += src/unwind/raw_frames.c src/unwind/raw_frames.h
libtprof_a_SOURCES += src/unwind/rule.h
libtprof_a_SOURCES += src/unwind/snapshot.c src/unwind/snapshot.h
libtprof_a_SOURCES += src/unwind/stack_copy.c src/unwind/stack_copy.h
libtprof_a_SOURCES += src/unwind/unwind.c src/unwind/unwind.h
libtprof_a_SOURCES += src/unwind/unwound.h
libtprof_a_SOURCES += src/unwind/walk.c src/unwind/walk.h
endif
