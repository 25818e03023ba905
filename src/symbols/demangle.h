/* From a linker's name for a function to the programmer's. */
#ifndef TPROF_SYMBOLS_DEMANGLE_H
#define TPROF_SYMBOLS_DEMANGLE_H

#include "base/buffer.h"

/* Whether the name looks like one of C++ or of either Rust scheme. */
bool demangle_applies(struct span symbol);

/*
 * Appends the name demangled, or as it is. A symbol version ("@@GLIBC_2.17") and the marks of a
 * compiler's copies (".cold", ".isra.0") are dropped; "@plt" stays.
 */
void demangle(struct buffer *out, struct span symbol);

/*
 * The same cut for a name of any language, which may be demangled already. A bare ".cold" stays,
 * because Go's "main.cold" is a function.
 */
struct span demangle_original(struct span name);

#endif
