libtprof_a_SOURCES += src/unwind/cfi.h src/unwind/cfi_libdw.c
libtprof_a_SOURCES += src/unwind/describer.c src/unwind/describer.h
libtprof_a_SOURCES += src/unwind/frame_table.c src/unwind/frame_table.h
libtprof_a_SOURCES += src/unwind/location.c src/unwind/location.h
libtprof_a_SOURCES += src/unwind/namer.c src/unwind/namer.h
libtprof_a_SOURCES += src/unwind/raw_frames.c src/unwind/raw_frames.h
libtprof_a_SOURCES += src/unwind/recorded_files.c src/unwind/recorded_files.h
libtprof_a_SOURCES += src/unwind/rule.h
libtprof_a_SOURCES += src/unwind/snapshot.c src/unwind/snapshot.h
libtprof_a_SOURCES += src/unwind/stack_copy.c src/unwind/stack_copy.h
libtprof_a_SOURCES += src/unwind/unwind.c src/unwind/unwind.h
libtprof_a_SOURCES += src/unwind/unwound.h
libtprof_a_SOURCES += src/unwind/walk.c src/unwind/walk.h
if HAVE_LIBUNWIND
libtprof_a_SOURCES += src/unwind/cfi_libunwind.c
endif
