if STANDALONE
tprof_SOURCES += src/standalone/standalone.c
nodist_tprof_SOURCES = src/standalone/terminals.c
CLEANFILES += src/standalone/terminals.c
tprof_LDFLAGS = -static-pie -Wl,--gc-sections,--wrap=dlopen,--wrap=newterm,--wrap=setlocale

# The first is the default, and each comes before those whose names begin its own.
TERMINALS = xterm-256color xterm tmux-256color tmux screen-256color screen linux vt220 vt100 dumb

src/standalone/terminals.c: Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && { echo 'const char *const standalone_terminals[][2] = {'; \
	for type in $(TERMINALS); do \
		description=`infocmp -0 -q -x -Q2 $$type` || exit; echo "{\"$$type\", \"$$description\"},"; \
	done; echo '{0}};'; } >$@.new && mv $@.new $@
endif
