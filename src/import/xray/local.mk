libtprof_a_SOURCES += src/import/xray/xray.c
libtprof_a_SOURCES += src/import/xray/xray_log.c src/import/xray/xray_log.h
libtprof_a_SOURCES += src/import/xray/xray_map.c src/import/xray/xray_map.h
libtprof_a_SOURCES += src/import/xray/xray_yaml.c
