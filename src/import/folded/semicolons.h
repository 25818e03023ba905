/*
 * Finds a line's semicolons, 64 bytes at a time. They are so close together that a call of memchr
 * for each takes longer than the search.
 */
#ifndef TPROF_IMPORT_FOLDED_SEMICOLONS_H
#define TPROF_IMPORT_FOLDED_SEMICOLONS_H

#include "base/span.h"

enum { SEMICOLONS_BLOCK = 64 };

/* Set `text` and zero the rest. */
struct semicolons {
    struct span text;
    size_t searched; /* up to the end of the present block */
    uint64_t found;  /* a bit for each of that block's which is yet to be given */
};

static inline uint64_t semicolons_in_block(const char *block)
{
    typedef uint8_t bytes __attribute__((vector_size(16)));
    typedef uint64_t halves __attribute__((vector_size(16)));
    const bytes bits = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    const uint64_t ones = UINT64_C(0x0101010101010101); /* sums a word's bytes in its highest */
    uint64_t found = 0;

#pragma GCC unroll 4
    for (size_t at = 0; at < SEMICOLONS_BLOCK; at += sizeof(bytes)) {
        bytes part;
        memcpy(&part, block + at, sizeof part);

        const halves marks = (halves)((bytes)(part == ';') & bits);
        found |= (marks[0] * ones >> 56 | marks[1] * ones >> 56 << 8) << at;
    }
    return found;
}

/* Where the next one is, or the text's length. */
static inline size_t semicolons_next(struct semicolons *search)
{
    for (; search->found == 0; search->searched += SEMICOLONS_BLOCK) {
        const struct span rest = span_skip(search->text, search->searched);

        if (rest.length == 0)
            return search->text.length;
        if (rest.length >= SEMICOLONS_BLOCK) {
            search->found = semicolons_in_block(rest.data);
        } else {
            char padded[SEMICOLONS_BLOCK] = {0};
            search->found = semicolons_in_block(memcpy(padded, rest.data, rest.length));
        }
    }

    const size_t at = search->searched - SEMICOLONS_BLOCK + (size_t)__builtin_ctzll(search->found);
    search->found &= search->found - 1;
    return at;
}

#endif
