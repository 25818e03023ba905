libtprof_a_SOURCES += src/views/figures.c src/views/figures.h
libtprof_a_SOURCES += src/views/frame_box.c src/views/frame_box.h
libtprof_a_SOURCES += src/views/functions.c
libtprof_a_SOURCES += src/views/heading.c src/views/heading.h
libtprof_a_SOURCES += src/views/lock_names.c src/views/lock_names.h
libtprof_a_SOURCES += src/views/modules.c
libtprof_a_SOURCES += src/views/names.c src/views/names.h
libtprof_a_SOURCES += src/views/open_rows.c src/views/open_rows.h
libtprof_a_SOURCES += src/views/order.c src/views/order.h
libtprof_a_SOURCES += src/views/position.c src/views/position.h
libtprof_a_SOURCES += src/views/stacks.c
libtprof_a_SOURCES += src/views/view.c src/views/view.h
libtprof_a_SOURCES += src/views/view_options.c src/views/view_options.h
libtprof_a_SOURCES += src/views/wait_names.c src/views/wait_names.h
libtprof_a_SOURCES += src/views/warnings.c src/views/warnings.h
include src/views/chart/local.mk
include src/views/code/local.mk
include src/views/draw/local.mk
include src/views/locks/local.mk
include src/views/states/local.mk
include src/views/tree/local.mk
