/* The stubs through which a module calls other modules. They have no symbols. */
#ifndef TPROF_SYMBOLS_PLT_H
#define TPROF_SYMBOLS_PLT_H

#include "base/array.h"

#include <gelf.h>

struct plt_stub {
    uint64_t start, size;
    const char *callee; /* lasts as long as the libelf handle; NULL if there is a resolver */
    uint64_t resolver;  /* the function that chooses the callee when the program starts */
};

struct plt_stubs {
    struct plt_stub *items;
    uint32_t count, capacity;
};

/* Appends the stubs of a file, if tprof knows its processor. */
void plt_list(Elf *elf, struct plt_stubs *stubs);

#endif
