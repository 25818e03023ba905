/*
 * The stacks that samples' locations make. Locations are listed innermost first, so most lists end
 * like an earlier one, and hashing that end is much quicker than following it frame by frame.
 */
#ifndef TPROF_IMPORT_PPROF_STACKS_H
#define TPROF_IMPORT_PPROF_STACKS_H

#include "import/pprof/tables.h"

/* The end of a list, known only by the 64-bit hash of its bytes. */
struct pprof_callers {
    uint64_t hash;
    stack_id stack;
    uint32_t depth; /* zero in a free slot */
};

struct pprof_mark {
    uint64_t hash; /* of the list from here on */
    size_t offset;
};

struct pprof_marks {
    struct pprof_mark *items; /* from the list's end on */
    uint32_t count, capacity;
    struct span list;
};

enum { PPROF_LISTS_AHEAD = 16 };

/* Set `tables` and zero the rest. */
struct pprof_stacks {
    struct pprof_tables *tables;
    struct pprof_callers *slots; /* a cache, which may forget */
    size_t slot_count, stored;

    struct pprof_marks marks[PPROF_LISTS_AHEAD]; /* of the lists that come next, in a ring */
    uint32_t next;
    ARRAY(uint64_t) locations;
};

/*
 * The stack of packed location ids. False if they are damaged. It gives up once found->depth is
 * past `most_depth`.
 */
bool pprof_stacks_find(struct pprof_stacks *stacks, struct span packed, uint32_t most_depth,
                       struct pprof_callers *found);

/* Fetches what the next lists will need. Their bytes must stay as they are from now on. */
void pprof_stacks_look_ahead(struct pprof_stacks *stacks,
                             const struct span lists[PPROF_LISTS_AHEAD]);

void pprof_stacks_free(struct pprof_stacks *stacks);

#endif
