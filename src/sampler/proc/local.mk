libtprof_a_SOURCES += src/sampler/proc/cgroup.c src/sampler/proc/cgroup.h
libtprof_a_SOURCES += src/sampler/proc/priority.c src/sampler/proc/priority.h
libtprof_a_SOURCES += src/sampler/proc/procfs.c src/sampler/proc/procfs.h
libtprof_a_SOURCES += src/sampler/proc/throttle.c src/sampler/proc/throttle.h
