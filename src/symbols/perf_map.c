#include "symbols/perf_map.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BLOCK_SIZE = 1 << 16, FINEST_GRID = 8, COARSEST_GRID = 40, MAX_BYTES = 1 << 30 };

static uint64_t cell_key(unsigned grid, uint64_t cell)
{
    return cell << FINEST_GRID | grid;
}

static bool take_hex(struct span *line, uint64_t *value)
{
    *line = span_trim_start(*line);
    span_take_prefix(line, "0x");
    return span_take_unsigned(line, 16, value) && line->length > 0 && is_blank(line->data[0]);
}

static void add_line(struct perf_map *map, struct span line)
{
    struct perf_map_entry entry = {.name = map->names.length};
    unsigned grid = FINEST_GRID;
    const char *hole = span_find_last(line, '\0');

    line = span_trim(hole ? span_between(hole + 1, span_end(line)) : line);
    if (!take_hex(&line, &entry.start) || !take_hex(&line, &entry.size) ||
        entry.size >> COARSEST_GRID)
        return;
    while (entry.size >> grid)
        grid++;

    uint32_t *newest = map_slot(&map->newest_in_cell, cell_key(grid, entry.start >> grid));
    entry.older = *newest;
    *newest = map->entries.count;
    ARRAY_PUSH(&map->entries, entry);
    buffer_add(&map->names, span_trim_start(line));
    buffer_add_byte(&map->names, '\0');
    map->grids |= UINT64_C(1) << grid;
}

/* False when no whole line is left. A line longer than a block is cut there. */
static bool read_block(struct perf_map *map, int descriptor)
{
    char block[BLOCK_SIZE];
    const off_t data = lseek(descriptor, map->offset, SEEK_DATA);

    if (data < 0 && errno == ENXIO)
        return false;
    if (data > map->offset)
        map->offset = data;

    const ssize_t count = pread(descriptor, block, sizeof block, map->offset);
    struct span rest = {block, count > 0 ? (size_t)count : 0}, line;

    while (span_take_until(&rest, '\n', &line))
        add_line(map, line);
    if (rest.length == sizeof block) {
        add_line(map, rest);
        rest = span_skip(rest, rest.length);
    }
    map->offset += rest.data - block;
    map->bytes_read += (size_t)(rest.data - block);
    return rest.data > block;
}

static void read_last_line(const struct perf_map *map, int descriptor, char *room)
{
    const size_t size = sizeof map->last_line;

    if (pread(descriptor, room, size, map->offset - (off_t)size) != (ssize_t)size)
        memset(room, 0, size);
}

void perf_map_update(struct perf_map *map, int descriptor)
{
    char last_line[sizeof map->last_line];
    struct stat status;

    if (fstat(descriptor, &status) != 0)
        return;
    read_last_line(map, descriptor, last_line);
    if (status.st_ino != map->inode || status.st_size < map->offset ||
        memcmp(last_line, map->last_line, sizeof last_line) != 0)
        perf_map_free(map);
    map->inode = status.st_ino;
    if (map->offset == status.st_size)
        return;
    while (map->offset < status.st_size && map->bytes_read < MAX_BYTES &&
           read_block(map, descriptor))
        continue;
    read_last_line(map, descriptor, map->last_line);
}

/* The newest entry in the cell that covers the address, plus one, if that is above `best`. */
static uint32_t search_cell(const struct perf_map *map, uint64_t key, uint64_t address,
                            uint32_t best)
{
    for (uint32_t at = map_get(&map->newest_in_cell, key); at != NO_INDEX && at >= best;) {
        const struct perf_map_entry *entry = &map->entries.items[at];

        if (address - entry->start < entry->size)
            return at + 1;
        at = entry->older;
    }
    return best;
}

const char *perf_map_find(const struct perf_map *map, uint64_t address)
{
    uint32_t best = 0;

    for (unsigned grid = FINEST_GRID; grid <= COARSEST_GRID; grid++) {
        if (!(map->grids >> grid & 1))
            continue;
        best = search_cell(map, cell_key(grid, address >> grid), address, best);
        best = search_cell(map, cell_key(grid, (address >> grid) - 1), address, best);
    }
    return best > 0 ? map->names.data + map->entries.items[best - 1].name : NULL;
}

void perf_map_free(struct perf_map *map)
{
    ARRAY_FREE(&map->entries);
    buffer_free(&map->names);
    map_free(&map->newest_in_cell);
    *map = (struct perf_map){0};
}
