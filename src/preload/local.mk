# The library runs inside other programs, so it takes neither CFLAGS nor LDFLAGS: a sanitizer's
# runtime cannot be preloaded. Automake would add them to a program; hence the rule of its own.
PRELOAD_C = src/preload/modules.c src/preload/tally.c src/preload/wrappers.c
PRELOAD_OTHERS = src/preload/counters.h src/preload/modules.h src/preload/tally.h \
	src/preload/versions.map
EXTRA_DIST += $(PRELOAD_C) $(PRELOAD_OTHERS)

if HAVE_SAMPLER
preloaddir = $(pkglibexecdir)
preload_DATA = libtprof-locks.so
CLEANFILES += libtprof-locks.so

libtprof-locks.so: $(PRELOAD_C) $(PRELOAD_OTHERS)
	$(AM_V_CCLD)$(CC) -std=c11 -D_GNU_SOURCE -I$(top_srcdir)/src $(WARNINGS) -O2 -g -pthread \
		-fPIC -fvisibility=hidden -fno-delete-null-pointer-checks -shared -Wl,-z,now \
		-Wl,--version-script=$(top_srcdir)/src/preload/versions.map -o $@ \
		$(top_srcdir)/src/preload/modules.c $(top_srcdir)/src/preload/tally.c \
		$(top_srcdir)/src/preload/wrappers.c -ldl
endif
