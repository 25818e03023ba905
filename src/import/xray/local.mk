libtprof_a_SOURCES += src/import/xray/log.c src/import/xray/log.h
libtprof_a_SOURCES += src/import/xray/map.c src/import/xray/map.h
libtprof_a_SOURCES += src/import/xray/xray.c
libtprof_a_SOURCES += src/import/xray/yaml.c
