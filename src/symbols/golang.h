/* The table of functions that the runtime of Go 1.18 and later reads. Stripping leaves it. */
#ifndef TPROF_SYMBOLS_GOLANG_H
#define TPROF_SYMBOLS_GOLANG_H

#include "symbols/image.h"

/* A zeroed table is empty. */
struct golang_table {
    struct buffer bytes;
    uint64_t text; /* the address that functions are counted from */
};

struct golang_function {
    const char *name;
    uint64_t start, end;
    uint32_t frame_size; /* at the address, without the return address */
    bool is_outermost;
    bool switches_stack;
};

void golang_load(struct golang_table *table, const struct image *image);
void golang_free(struct golang_table *table);

bool golang_find(const struct golang_table *table, uint64_t address, struct golang_function *found);

#endif
