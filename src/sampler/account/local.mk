libtprof_a_SOURCES += src/sampler/account/account.c src/sampler/account/account.h
libtprof_a_SOURCES += src/sampler/account/lean.c src/sampler/account/lean.h
libtprof_a_SOURCES += src/sampler/account/ledger.c src/sampler/account/ledger.h
libtprof_a_SOURCES += src/sampler/account/pool.c src/sampler/account/pool.h
libtprof_a_SOURCES += src/sampler/account/settlement.c src/sampler/account/settlement.h
