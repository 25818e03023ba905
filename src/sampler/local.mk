if HAVE_SAMPLER
libtprof_a_SOURCES += src/sampler/arch.h src/sampler/image_cache.h src/sampler/unwind.h
libtprof_a_SOURCES += src/sampler/access.c src/sampler/access.h
libtprof_a_SOURCES += src/sampler/calls.c src/sampler/calls.h
libtprof_a_SOURCES += src/sampler/caution.c src/sampler/caution.h
libtprof_a_SOURCES += src/sampler/collector.c src/sampler/collector.h
libtprof_a_SOURCES += src/sampler/engine.c src/sampler/engine.h
libtprof_a_SOURCES += src/sampler/family.c src/sampler/family.h
libtprof_a_SOURCES += src/sampler/haunts.c src/sampler/haunts.h
libtprof_a_SOURCES += src/sampler/helper.c src/sampler/helper.h
libtprof_a_SOURCES += src/sampler/launch.c src/sampler/launch.h
libtprof_a_SOURCES += src/sampler/ledger.c src/sampler/ledger.h
libtprof_a_SOURCES += src/sampler/lock_watch.c src/sampler/lock_watch.h
libtprof_a_SOURCES += src/sampler/pace.c src/sampler/pace.h
libtprof_a_SOURCES += src/sampler/process.c src/sampler/process.h
libtprof_a_SOURCES += src/sampler/procfs.c src/sampler/procfs.h
libtprof_a_SOURCES += src/sampler/publisher.c src/sampler/publisher.h
libtprof_a_SOURCES += src/sampler/ring.c src/sampler/ring.h
libtprof_a_SOURCES += src/sampler/sampler.c src/sampler/sampler.h
libtprof_a_SOURCES += src/sampler/sightings.c src/sampler/sightings.h
libtprof_a_SOURCES += src/sampler/sleeper.c src/sampler/sleeper.h
libtprof_a_SOURCES += src/sampler/survey.c src/sampler/survey.h
libtprof_a_SOURCES += src/sampler/task.c src/sampler/task.h
libtprof_a_SOURCES += src/sampler/tracer.c src/sampler/tracer.h
include src/sampler/locks/local.mk
endif
