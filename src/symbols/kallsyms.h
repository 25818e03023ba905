/* The names of the running kernel's functions, from /proc/kallsyms. */
#ifndef TPROF_SYMBOLS_KALLSYMS_H
#define TPROF_SYMBOLS_KALLSYMS_H

#include "base/array.h"
#include "base/buffer.h"

struct kallsyms_entry {
    uint64_t start;
    size_t name; /* an offset into the table's names */
};

/* A zeroed table is empty. */
struct kallsyms {
    ARRAY(struct kallsyms_entry) entries;
    struct buffer names;
};

/* Adds the lines "ADDRESS TYPE NAME". A kernel that hides its addresses adds nothing. */
void kallsyms_parse(struct kallsyms *table, struct span text);

/* The function at the address, or NULL. */
const char *kallsyms_find(const struct kallsyms *table, uint64_t address);

void kallsyms_free(struct kallsyms *table);

#endif
