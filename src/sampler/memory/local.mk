libtprof_a_SOURCES += src/sampler/memory/churn.c src/sampler/memory/churn.h
libtprof_a_SOURCES += src/sampler/memory/events.c src/sampler/memory/events.h
libtprof_a_SOURCES += src/sampler/memory/faults.c src/sampler/memory/faults.h
libtprof_a_SOURCES += src/sampler/memory/growth.c src/sampler/memory/growth.h
libtprof_a_SOURCES += src/sampler/memory/pagemap.c src/sampler/memory/pagemap.h
libtprof_a_SOURCES += src/sampler/memory/touchers.c src/sampler/memory/touchers.h
