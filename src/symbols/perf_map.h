/* The names of code made at run time, from the lines "START SIZE NAME" of /tmp/perf-PID.map. */
#ifndef TPROF_SYMBOLS_PERF_MAP_H
#define TPROF_SYMBOLS_PERF_MAP_H

#include "base/buffer.h"
#include "base/map.h"

#include <sys/types.h>

struct perf_map_entry {
    uint64_t start, size;
    size_t name;    /* an offset into the map's names */
    uint32_t older; /* the entry before it in its cell, or NO_INDEX */
};

/*
 * A zeroed map is empty. An entry is filed by its start in a grid whose cells are the next power
 * of two above its size, so a search looks at two cells of each grid.
 */
struct perf_map {
    ARRAY(struct perf_map_entry) entries;
    struct buffer names;
    struct map newest_in_cell;
    uint64_t grids; /* a bit for each in use */
    off_t offset;   /* the end of the last whole line */
    uint64_t bytes_read;
    ino_t inode;
    char last_line[32]; /* its end, by which a file that was written anew is told */
};

/*
 * Reads what was added to the file since the last call, or all of a file that is new. Holes are
 * skipped, and no more than 1 GiB is read of one file.
 */
void perf_map_update(struct perf_map *map, int descriptor);

/* The latest name for the address, or NULL. It lasts until the next update. */
const char *perf_map_find(const struct perf_map *map, uint64_t address);

void perf_map_free(struct perf_map *map);

#endif
