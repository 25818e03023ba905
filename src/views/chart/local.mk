libtprof_a_SOURCES += src/views/chart/chart.c src/views/chart/chart.h
libtprof_a_SOURCES += src/views/chart/chart_draw.c
libtprof_a_SOURCES += src/views/chart/lane.c src/views/chart/lane.h
