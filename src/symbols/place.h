/* What an address is in the source: a function, and the calls inlined into it there. */
#ifndef TPROF_SYMBOLS_PLACE_H
#define TPROF_SYMBOLS_PLACE_H

#include "base/array.h"

struct place_frame {
    char *name;       /* demangled; NULL where unknown */
    char *file;       /* NULL where unknown */
    char *defined_in; /* the file of the function itself; NULL where unknown */
    uint32_t line;
};

/* The real function comes first. A zeroed place is empty. */
struct place {
    struct place_frame *items;
    uint32_t count, capacity;
};

static inline void place_free(struct place *place)
{
    for (uint32_t i = 0; i < place->count; i++) {
        free(place->items[i].name);
        free(place->items[i].file);
        free(place->items[i].defined_in);
    }
    ARRAY_FREE(place);
}

#endif
