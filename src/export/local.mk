libtprof_a_SOURCES += src/export/export.c src/export/export.h
libtprof_a_SOURCES += src/export/folded.c
libtprof_a_SOURCES += src/export/gzip.c src/export/gzip.h
libtprof_a_SOURCES += src/export/pprof.c
libtprof_a_SOURCES += src/export/pprof_code.c src/export/pprof_code.h
libtprof_a_SOURCES += src/export/pprof_sample.c src/export/pprof_sample.h
libtprof_a_SOURCES += src/export/pprof_writer.c src/export/pprof_writer.h
libtprof_a_SOURCES += src/export/recorder.c src/export/recorder.h
libtprof_a_SOURCES += src/export/calltree.c
libtprof_a_SOURCES += src/export/preorder.c src/export/preorder.h
libtprof_a_SOURCES += src/export/speedscope.c
libtprof_a_SOURCES += src/export/svg.c
libtprof_a_SOURCES += src/export/svg_colors.c src/export/svg_colors.h

# The SVG's script as a C string. A question mark is escaped lest it begin a trigraph.
nodist_libtprof_a_SOURCES = src/export/svg_script.c
CLEANFILES += src/export/svg_script.c
EXTRA_DIST += src/export/svg_script.js
src/export/svg_script.c: $(srcdir)/src/export/svg_script.js
	$(AM_V_GEN)$(MKDIR_P) src/export && { echo 'const char svg_script[] ='; \
	sed -e '/^ *\/\//d' -e '/^ *\/\*\*$$/d' -e '/^ *\*/d' -e 's,/\*\*.*\*/ *,,' -e '/^ *$$/d' \
		-e 's/[\\"?]/\\&/g' -e 's/.*/"&\\n"/' $(srcdir)/src/export/svg_script.js; \
	echo ';'; } >$@.new && mv $@.new $@
libtprof_a_SOURCES += src/export/trace_event.c
