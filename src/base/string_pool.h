/* Interned strings. Each is valid UTF-8, ends in a NUL and never moves; string 0 is empty. */
#ifndef TPROF_BASE_STRING_POOL_H
#define TPROF_BASE_STRING_POOL_H

#include "base/hash.h"
#include "base/span.h"

typedef uint32_t string_id;

#define EMPTY_STRING 0U

struct string_pool {
    ARRAY(struct span) strings;
    struct hash_index index;
    ARRAY(char *) blocks;
    char *room; /* the unused end of the newest block */
    size_t room_left;
};

void string_pool_init(struct string_pool *pool);
void string_pool_free(struct string_pool *pool);

/* Bytes that are not UTF-8, and NULs, become U+FFFD. */
string_id string_pool_add(struct string_pool *pool, struct span bytes);

/* The string's id, or NO_INDEX. */
string_id string_pool_find(const struct string_pool *pool, struct span text);

#endif
