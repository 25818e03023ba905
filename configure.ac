AC_PREREQ([2.69])
AC_INIT([tprof], [0.2])
AC_CONFIG_SRCDIR([src/model/profile.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([build-aux/m4])
AC_CONFIG_HEADERS([config.h])
AC_REQUIRE_AUX_FILE([tap-driver.sh])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

AC_CANONICAL_HOST
AC_USE_SYSTEM_EXTENSIONS
AC_PROG_CC
AC_PROG_CXX
AC_PROG_AWK
: "${AR_FLAGS=cr}" "${ARFLAGS=cr}"
AC_SUBST([ARFLAGS])
AM_PROG_AR
AC_PROG_RANLIB
AC_SYS_LARGEFILE
m4_ifndef([PKG_PROG_PKG_CONFIG], [m4_fatal([pkg.m4 is missing: install the package pkgconf])])
PKG_PROG_PKG_CONFIG
AM_GNU_GETTEXT([external])
AM_GNU_GETTEXT_VERSION([0.19.8])

AC_ARG_ENABLE([werror],
  [AS_HELP_STRING([--enable-werror], [make compiler warnings errors])])
WARNINGS="-Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla"
AS_IF([test "$enable_werror" = yes], [WARNINGS="$WARNINGS -Werror"])
AC_SUBST([WARNINGS])

dnl TPROF_MISSING(LIBRARY, PACKAGE): note it and go on, so that one run names them all.
AC_DEFUN([TPROF_MISSING], [missing="$missing
  $1 (Debian package $2)"])

dnl TPROF_REQUIRE(MODULE, PACKAGE)
AC_DEFUN([TPROF_REQUIRE],
  [AC_MSG_CHECKING([for $1])
   PKG_CHECK_EXISTS([$1],
     [AC_MSG_RESULT([yes]); modules="$modules $1"],
     [AC_MSG_RESULT([no]); TPROF_MISSING([$1], [$2])])])

missing=
modules=
TPROF_REQUIRE([ncursesw], [libncurses-dev])
TPROF_REQUIRE([libpcre2-8], [libpcre2-dev])
TPROF_REQUIRE([libdw], [libdw-dev])
TPROF_REQUIRE([libelf], [libelf-dev])
TPROF_REQUIRE([capstone >= 4], [libcapstone-dev])
TPROF_REQUIRE([yaml-0.1], [libyaml-dev])
TPROF_REQUIRE([expat >= 2.4], [libexpat1-dev])
TPROF_REQUIRE([zlib], [zlib1g-dev])
TPROF_REQUIRE([libdeflate], [libdeflate-dev])
TPROF_REQUIRE([libzstd], [libzstd-dev])
TPROF_REQUIRE([liblzma], [liblzma-dev])
AC_CHECK_HEADER([xxhash.h], [], [TPROF_MISSING([xxhash], [libxxhash-dev])])
AC_CHECK_LIB([iberty], [cplus_demangle], [:], [TPROF_MISSING([libiberty], [libiberty-dev])])
AC_CHECK_HEADERS([libiberty/demangle.h demangle.h], [break])
AC_CHECK_HEADERS([linux/openat2.h])
AC_CHECK_FUNCS([malloc_trim])

AC_ARG_ENABLE([sampler],
  [AS_HELP_STRING([--disable-sampler], [build only the viewer (default: where the sampler cannot be built)])])
no_sampler=
have_libunwind=no
AS_CASE([$enable_sampler:$host],
  [no:*], [no_sampler="--disable-sampler was given"],
  [*:aarch64-*-linux-gnu], [],
  [*:x86_64-*-linux-gnu],
    [PKG_CHECK_EXISTS([libunwind-ptrace libunwind-generic],
       [modules="$modules libunwind-ptrace libunwind-generic"; have_libunwind=yes],
       [no_sampler="libunwind-ptrace is missing (Debian package libunwind-dev; LLVM's libunwind, which libc++-dev puts in its place, has no ptrace part)"])],
  [no_sampler="it needs x86-64 or aarch64 Linux with glibc, and this is $host"])
AS_IF([test -n "$no_sampler" && test "$enable_sampler" = yes],
  [AC_MSG_ERROR([the sampler cannot be built: $no_sampler])])
AS_IF([test -z "$no_sampler"], [AC_DEFINE([HAVE_SAMPLER], [1], [Define to build the sampler.])])
AM_CONDITIONAL([HAVE_SAMPLER], [test -z "$no_sampler"])
AS_IF([test "$have_libunwind" = yes], [AC_DEFINE([HAVE_LIBUNWIND], [1], [Define to unwind with libunwind.])])
AM_CONDITIONAL([HAVE_LIBUNWIND], [test "$have_libunwind" = yes])
AM_CONDITIONAL([HOST_AARCH64], [test "$host_cpu" = aarch64])

AS_IF([test -n "$missing"],
  [AC_MSG_ERROR([these libraries are missing; ./bootstrap build installs them:$missing])])

AC_ARG_ENABLE([standalone],
  [AS_HELP_STRING([--enable-standalone], [link one static program that needs no other file])])
AM_CONDITIONAL([STANDALONE], [test "$enable_standalone" = yes])
AS_IF([test "$enable_standalone" = yes],
  [PKG_CHECK_MODULES_STATIC([DEPS], [$modules])], [PKG_CHECK_MODULES([DEPS], [$modules])])
dnl Library headers are not ours to warn about, and AC_USE_SYSTEM_EXTENSIONS has chosen the standard.
DEPS_CFLAGS=`echo " $DEPS_CFLAGS" | sed 's/ -I/ -isystem /g; s/ -D_XOPEN_SOURCE=[[0-9]]*//'`

PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka=no])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])

AC_CONFIG_FILES([Makefile po/Makefile.in])
AC_OUTPUT

AS_IF([test "$have_cmocka" = no],
  [AC_MSG_WARN([cmocka is missing (Debian package libcmocka-dev): make check will leave out the property tests])])
AS_IF([test -n "$no_sampler"],
  [AC_MSG_WARN([building only the viewer, without the sampler: $no_sampler])])
