libtprof_a_SOURCES += src/analysis/analysis.c src/analysis/analysis.h
libtprof_a_SOURCES += src/analysis/change.c src/analysis/change.h
libtprof_a_SOURCES += src/analysis/extract.c
libtprof_a_SOURCES += src/analysis/matching.c src/analysis/matching.h
libtprof_a_SOURCES += src/analysis/query.c src/analysis/query.h
libtprof_a_SOURCES += src/analysis/rewrite.c src/analysis/rewrite.h
libtprof_a_SOURCES += src/analysis/selection.c src/analysis/selection.h
libtprof_a_SOURCES += src/analysis/tree.c src/analysis/tree.h
