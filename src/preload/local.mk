# The library runs inside other programs, so it takes neither CFLAGS nor LDFLAGS: a sanitizer's
# runtime cannot be preloaded. Automake would add them to a program; hence the rule of its own.
PRELOAD_C = src/preload/modules.c src/preload/tally.c src/preload/wrappers.c
PRELOAD_OTHERS = src/preload/counters.h src/preload/libc.h src/preload/modules.h \
	src/preload/tally.h src/preload/unversioned.c src/preload/versions.map
EXTRA_DIST += $(PRELOAD_C) $(PRELOAD_OTHERS)

PRELOAD_FLAGS_aarch64 = -DHAS_OLD_CONDITIONS=0

if HAVE_SAMPLER
preloaddir = $(pkglibexecdir)
preload_DATA = libtprof-locks.so
CLEANFILES += libtprof-locks.so unversioned.so

unversioned.so: src/preload/unversioned.c
	$(AM_V_CCLD)$(CC) -fPIC -shared -nostdlib -Wl,-soname,libdl.so.2 -o $@ \
		$(top_srcdir)/src/preload/unversioned.c

libtprof-locks.so: $(PRELOAD_C) $(PRELOAD_OTHERS) unversioned.so
	$(AM_V_CCLD)$(CC) -std=c11 -D_GNU_SOURCE -I$(top_srcdir)/src $(WARNINGS) -O2 -g -pthread \
		$(PRELOAD_FLAGS_@host_cpu@) \
		-fPIC -fvisibility=hidden -fno-delete-null-pointer-checks -shared -Wl,-z,now \
		-Wl,--version-script=$(top_srcdir)/src/preload/versions.map -o $@ \
		$(top_srcdir)/src/preload/modules.c $(top_srcdir)/src/preload/tally.c \
		$(top_srcdir)/src/preload/wrappers.c \
		-Wl,--no-as-needed ./unversioned.so -l:libpthread.so.0
endif
