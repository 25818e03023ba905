libtprof_a_SOURCES += src/import/firefox/firefox.c
libtprof_a_SOURCES += src/import/firefox/firefox_tables.c src/import/firefox/firefox_tables.h
