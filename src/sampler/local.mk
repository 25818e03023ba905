if HAVE_SAMPLER
libtprof_a_SOURCES += src/sampler/access.c src/sampler/access.h
libtprof_a_SOURCES += src/sampler/collector.c src/sampler/collector.h
libtprof_a_SOURCES += src/sampler/engines.c src/sampler/engines.h
libtprof_a_SOURCES += src/sampler/launch.c src/sampler/launch.h
libtprof_a_SOURCES += src/sampler/options.h
libtprof_a_SOURCES += src/sampler/publisher.c src/sampler/publisher.h
libtprof_a_SOURCES += src/sampler/sampler.c src/sampler/sampler.h
libtprof_a_SOURCES += src/sampler/ticker.c src/sampler/ticker.h
include src/sampler/account/local.mk
include src/sampler/locks/local.mk
include src/sampler/memory/local.mk
include src/sampler/perf/local.mk
include src/sampler/proc/local.mk
include src/sampler/ptrace/local.mk
include src/sampler/tasks/local.mk
include src/sampler/waits/local.mk
endif
