libtprof_a_SOURCES += src/sampler/memory/churn.c src/sampler/memory/churn.h
libtprof_a_SOURCES += src/sampler/memory/faults.c src/sampler/memory/faults.h
libtprof_a_SOURCES += src/sampler/memory/growth.c src/sampler/memory/growth.h
