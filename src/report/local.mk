libtprof_a_SOURCES += src/report/markdown.c src/report/markdown.h
libtprof_a_SOURCES += src/report/report.c src/report/report.h
