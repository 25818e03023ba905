libtprof_a_SOURCES += src/symbols/demangle.c src/symbols/demangle.h
libtprof_a_SOURCES += src/symbols/image.c src/symbols/image.h
libtprof_a_SOURCES += src/symbols/plt.c src/symbols/plt.h
libtprof_a_SOURCES += src/symbols/ranges.h
libtprof_a_SOURCES += src/symbols/symtab.c src/symbols/symtab.h
