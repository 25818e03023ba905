/* Inlined functions, files and lines, from DWARF. One thread at a time may use it. */
#ifndef TPROF_SYMBOLS_DEBUG_INFO_H
#define TPROF_SYMBOLS_DEBUG_INFO_H

#include "symbols/image.h"
#include "symbols/place.h"

struct debug_info;

bool debug_info_is_in(const struct image *image);

/*
 * Slow for a large file. NULL where there is none; the image must outlast the result. Where some
 * or all of it cannot be read, *problem says why, in a few translated words.
 */
struct debug_info *debug_info_open(const struct image *image, const char **problem);
void debug_info_close(struct debug_info *info);

/* Adds to a place that holds the real function alone, and names that if it has no name. */
void debug_info_describe(struct debug_info *info, uint64_t address, struct place *place);

#endif
