/*
 * The library is built against one glibc, but is loaded into every descendant of the command, with
 * whatever C library that has. A missing symbol or version would keep such a program from starting.
 * So it asks only for versions that glibc 2.17 has (see unversioned.c too), and looks up the rest.
 */
#ifndef TPROF_PRELOAD_LIBC_H
#define TPROF_PRELOAD_LIBC_H

#include <dlfcn.h>

/* What only some C libraries have is looked up by name. NULL if it is missing. */
static inline void *libc_find(const char *name)
{
    void *found = dlsym(RTLD_DEFAULT, name);

    dlerror(); /* the program must not find our error there */
    return found;
}

#endif
