/* The names of a kernel's functions, from /proc/kallsyms, a copy of it, or a vmlinux. */
#ifndef TPROF_SYMBOLS_KALLSYMS_H
#define TPROF_SYMBOLS_KALLSYMS_H

#include "symbols/image.h"

struct kallsyms_entry {
    uint64_t start;
    size_t name; /* an offset into the table's names */
};

/* A zeroed table is empty. */
struct kallsyms {
    ARRAY(struct kallsyms_entry) entries;
    struct buffer names;
    uint64_t text, stext;
};

/*
 * Adds the lines "ADDRESS TYPE NAME", and closes the descriptor, which may be -1. A kernel that
 * hides its addresses adds nothing.
 */
void kallsyms_read(struct kallsyms *table, int descriptor);

void kallsyms_add_image(struct kallsyms *table, const struct image *vmlinux);

/* The address of _text or _stext, or zero. */
uint64_t kallsyms_address(const struct kallsyms *table, const char *name);

/* The function at the address, or NULL. A compiler's copy has the name of its original. */
const char *kallsyms_find(const struct kallsyms *table, uint64_t address);

void kallsyms_free(struct kallsyms *table);

#endif
