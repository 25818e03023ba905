EXTRA_DIST += src/standalone/embed.sh

if STANDALONE
tprof_SOURCES += src/standalone/standalone.c
nodist_tprof_SOURCES = src/standalone/embedded.c
CLEANFILES += src/standalone/embedded.c
tprof_LDFLAGS = -static -Wl,--gc-sections \
	-Wl,--wrap=dlopen,--wrap=newterm,--wrap=setlocale,--wrap=__open_nocancel

src/standalone/embedded.c: src/standalone/embed.sh
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(SHELL) $(srcdir)/src/standalone/embed.sh >$@.new && mv $@.new $@
endif
