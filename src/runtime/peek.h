/* Small reads of a runtime's numbers and strings. Both the target and tprof are little-endian. */
#ifndef TPROF_RUNTIME_PEEK_H
#define TPROF_RUNTIME_PEEK_H

#include "base/buffer.h"
#include "target/remote.h"

/* The unsigned number of at most eight bytes at the address; zero if it cannot be read. */
uint64_t peek(const struct remote *remote, uint64_t address, size_t size);

static inline uint64_t peek_word(const struct remote *remote, uint64_t address)
{
    return peek(remote, address, sizeof(uint64_t));
}

/* The same out of a copy; zero if it lies outside. */
uint64_t peek_copy(struct span copy, uint64_t offset, size_t size);

/* Appends `size` bytes, which the caller has bounded, or else nothing. */
bool peek_bytes(const struct remote *remote, uint64_t address, size_t size, struct buffer *out);

/* Copies a C string, cut to fit. It is empty if it cannot be read. */
void peek_string(const struct remote *remote, uint64_t address, char *text, size_t size);

/* Appends, as UTF-8, characters of one byte (Latin-1), two (UTF-16) or four. */
void peek_decode(struct span units, size_t width, struct buffer *out);

#endif
