/*
 * A program or a library, with all that names its addresses. Each part is read when first needed.
 */
#ifndef TPROF_SYMBOLS_BINARY_H
#define TPROF_SYMBOLS_BINARY_H

#include "symbols/golang.h"
#include "symbols/place.h"
#include "symbols/symtab.h"

#define BINARY_NO_DEADLINE INT64_MAX

struct binary;

/* Takes the image. */
struct binary *binary_adopt(struct image *image);

/* Does not wait for debug information that is still being read. */
void binary_free(struct binary *binary);

/* Any thread may call these. The debug file is NULL unless one is on this machine. */
const struct image *binary_image(const struct binary *binary);
const struct image *binary_debug_file(struct binary *binary);
const struct symtab *binary_symbols(struct binary *binary);
const struct golang_table *binary_golang(struct binary *binary);
uint64_t binary_export(struct binary *binary, const char *name); /* zero if it has none */

/* Starts to read in the background what binary_describe will need. */
void binary_start_reading(struct binary *binary);

/* Whether the symbols and the debug file can be had quickly. If not, they are on their way. */
bool binary_has_symbols_at_hand(struct binary *binary);

/*
 * Replaces `place`, which gets at least one frame. DWARF is read in the background: if it is not
 * ready by `deadline` (see units_now), the place has only the symbol and the result is false.
 * One thread at a time may call this.
 */
bool binary_describe(struct binary *binary, uint64_t address, int64_t deadline,
                     struct place *place);

/* After binary_describe was true: why debug information that is there was not read, or NULL. */
const char *binary_problem(const struct binary *binary);

#endif
