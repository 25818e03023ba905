libtprof_a_SOURCES += src/sampler/ptrace/helper.c src/sampler/ptrace/helper.h
libtprof_a_SOURCES += src/sampler/ptrace/preempt.c src/sampler/ptrace/preempt.h
libtprof_a_SOURCES += src/sampler/ptrace/setuid.c src/sampler/ptrace/setuid.h
libtprof_a_SOURCES += src/sampler/ptrace/stops.c src/sampler/ptrace/stops.h
libtprof_a_SOURCES += src/sampler/ptrace/tracee.c src/sampler/ptrace/tracee.h
libtprof_a_SOURCES += src/sampler/ptrace/tracer.c src/sampler/ptrace/tracer.h
libtprof_a_SOURCES += src/sampler/ptrace/transfer.c src/sampler/ptrace/transfer.h
libtprof_a_SOURCES += src/sampler/ptrace/uncertain.c src/sampler/ptrace/uncertain.h
