libtprof_a_SOURCES += src/import/call_graph/call_flow.c src/import/call_graph/call_flow.h
libtprof_a_SOURCES += src/import/call_graph/call_graph.c src/import/call_graph/call_graph.h
libtprof_a_SOURCES += src/import/call_graph/callgrind.c
libtprof_a_SOURCES += src/import/call_graph/marshal.c src/import/call_graph/marshal.h
libtprof_a_SOURCES += src/import/call_graph/pstats.c
