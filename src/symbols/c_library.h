/* The C library, known by the name of its file. */
#ifndef TPROF_SYMBOLS_C_LIBRARY_H
#define TPROF_SYMBOLS_C_LIBRARY_H

#include "base/span.h"

static inline bool c_library_is_at(struct span path)
{
    const struct span file = span_basename(path);

    return span_starts_with(file, "libc.") || span_starts_with(file, "libc-") ||
           span_starts_with(file, "libpthread") || span_starts_with(file, "ld-musl");
}

#endif
