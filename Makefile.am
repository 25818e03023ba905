# One makefile builds everything; each folder lists its own files in local.mk.
ACLOCAL_AMFLAGS = -I build-aux/m4
SUBDIRS = . po
AM_MAKEFLAGS = --no-print-directory

AM_CPPFLAGS = -include config.h -I$(top_srcdir)/src -I$(top_srcdir)/tests $(DEPS_CFLAGS) \
	-DLOCALEDIR='"$(localedir)"' -DPKGLIBEXECDIR='"$(pkglibexecdir)"'
AM_CFLAGS = -std=c11 -pthread $(WARNINGS)
TPROF_LIBS = libtprof.a $(DEPS_LIBS) -liberty -lm $(LIBINTL)

# Everything but the command line, for tprof, the property tests and the fuzzers to link.
noinst_LIBRARIES = libtprof.a
libtprof_a_SOURCES =

bin_PROGRAMS =
pkglibexec_PROGRAMS =
noinst_PROGRAMS =
check_PROGRAMS =
EXTRA_PROGRAMS =
TESTS =
EXTRA_DIST = bootstrap build-aux/debian build-aux/unpack-debs.sh doc po/refresh
CLEANFILES = $(EXTRA_PROGRAMS)

include src/base/local.mk
include src/model/local.mk
include src/symbols/local.mk
include src/arch/local.mk
include src/target/local.mk
include src/unwind/local.mk
include src/runtime/local.mk
include src/import/local.mk
include src/sampler/local.mk
include src/preload/local.mk
include src/analysis/local.mk
include src/views/local.mk
include src/report/local.mk
include src/export/local.mk
include src/flight/local.mk
include src/tui/local.mk
include src/cli/local.mk
include src/standalone/local.mk
include src/completion/local.mk
include src/demo/local.mk
include tests/local.mk

man_MANS = doc/tprof.1
doc_DATA = NEWS README

install-data-local:
	$(MKDIR_P) '$(DESTDIR)$(docdir)'
	$(INSTALL_DATA) $(srcdir)/doc/*.md '$(DESTDIR)$(docdir)'

uninstall-local:
	for page in $(srcdir)/doc/*.md; do rm -f '$(DESTDIR)$(docdir)'/"$${page##*/}"; done

uninstall-hook:
	rmdir '$(DESTDIR)$(docdir)' '$(DESTDIR)$(pkglibexecdir)' 2>/dev/null || :

# Folders are distributed whole, with whatever was built in them.
dist-hook:
	cd $(distdir) && rm -f $(CLEANFILES)
