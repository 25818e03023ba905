/* The names of an XRay log's function ids, from the program or from `llvm-xray extract`. */
#ifndef TPROF_IMPORT_XRAY_XRAY_MAP_H
#define TPROF_IMPORT_XRAY_XRAY_MAP_H

#include "import/io/reader.h"

struct xray_map;

/* The options' map, or an empty one. NULL, with the error, if it cannot be read. */
struct xray_map *xray_map_open(struct import *import);
void xray_map_free(struct xray_map *map);

/* The function's frame, named by the map, or else by `fallback`, or else "#ID". */
frame_id xray_map_frame(struct xray_map *map, uint32_t function, struct span fallback);

#endif
