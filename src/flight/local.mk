libtprof_a_SOURCES += src/flight/flight.c src/flight/flight.h
libtprof_a_SOURCES += src/flight/folder.c src/flight/folder.h
libtprof_a_SOURCES += src/flight/trigger.c src/flight/trigger.h
