/*
 * Finds a line's semicolons or a block's line feeds, 64 bytes at a time. They are so close together
 * that a call of memchr for each takes longer than the search.
 */
#ifndef TPROF_IMPORT_IO_SEPARATORS_H
#define TPROF_IMPORT_IO_SEPARATORS_H

#include "arch/vector.h"
#include "base/span.h"

enum { SEPARATORS_BLOCK = 64 };

/* Set `text` and zero the rest. */
struct separators {
    struct span text;
    size_t searched; /* up to the end of the present block */
    uint64_t found;  /* a bit for each of that block's which is yet to be given */
};

static inline uint64_t separators_in_block(const char *block, uint8_t separator)
{
    uint64_t found = 0;

#pragma GCC unroll 4
    for (size_t at = 0; at < SEPARATORS_BLOCK; at += VECTOR_BYTES)
        found |= (uint64_t)vector_bits((byte_vector)(vector_load(block + at) == separator)) << at;
    return found;
}

/* Where the next one is, or the text's length. */
static inline __attribute__((always_inline)) size_t separators_next(struct separators *search,
                                                                    uint8_t separator)
{
    for (; search->found == 0; search->searched += SEPARATORS_BLOCK) {
        const struct span rest = span_skip(search->text, search->searched);

        if (rest.length == 0)
            return search->text.length;
        if (rest.length >= SEPARATORS_BLOCK) {
            search->found = separators_in_block(rest.data, separator);
        } else if (search->text.length >= SEPARATORS_BLOCK) {
            search->found = separators_in_block(span_end(rest) - SEPARATORS_BLOCK, separator) >>
                            (SEPARATORS_BLOCK - rest.length);
        } else {
            char padded[SEPARATORS_BLOCK] = {0};
            search->found = separators_in_block(memcpy(padded, rest.data, rest.length), separator);
        }
    }

    const size_t at = search->searched - SEPARATORS_BLOCK + (size_t)__builtin_ctzll(search->found);
    search->found &= search->found - 1;
    return at;
}

#endif
