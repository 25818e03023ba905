/*
 * Before 3.11 a code object has only its bare name, such as "run". "Worker.run" is in the function
 * made from it, or follows it among the constants of the code that makes that function. Both are
 * sought from the module's globals.
 */
#ifndef TPROF_RUNTIME_CPYTHON_QUALIFIED_NAMES_H
#define TPROF_RUNTIME_CPYTHON_QUALIFIED_NAMES_H

#include "base/map.h"
#include "runtime/cpython/objects.h"

/* A zeroed one is empty. */
struct qualified_names {
    ARRAY(uint64_t) owners; /* functions and code objects */
    struct map owner_of_code;
    struct map searches; /* how many each module has had, by its globals */
};

void qualified_names_free(struct qualified_names *names);

/* Replaces the code's bare `name`, if a qualified one is found. */
void qualified_names_find(struct qualified_names *names, const struct python_heap *heap,
                          uint64_t globals, uint64_t code, struct buffer *name);

#endif
