libtprof_a_SOURCES += src/sampler/waits/calls.c src/sampler/waits/calls.h
libtprof_a_SOURCES += src/sampler/waits/objects.c src/sampler/waits/objects.h
libtprof_a_SOURCES += src/sampler/waits/peers.c src/sampler/waits/peers.h
libtprof_a_SOURCES += src/sampler/waits/sockets.c src/sampler/waits/sockets.h
libtprof_a_SOURCES += src/sampler/waits/wait.c src/sampler/waits/wait.h
