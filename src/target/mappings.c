#include "target/mappings.h"

#include "base/span.h"
#include "symbols/ranges.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

/* Takes a number and the one byte after it. */
static bool take_field(struct span *line, unsigned base, uint64_t *value)
{
    const bool taken = span_take_unsigned(line, base, value);

    *line = span_skip(*line, 1);
    return taken;
}

/* Takes "START-END PERMISSIONS OFFSET MAJOR:MINOR INODE", which leaves the path. */
static bool take_mapping(struct span *line, struct mapping *mapping, bool *is_code)
{
    struct span permissions;
    uint64_t major, minor;

    if (!take_field(line, 16, &mapping->start) || !take_field(line, 16, &mapping->end) ||
        !span_take_until(line, ' ', &permissions) || !take_field(line, 16, &mapping->offset) ||
        !take_field(line, 16, &major) || !take_field(line, 16, &minor) ||
        !take_field(line, 10, &mapping->inode))
        return false;
    mapping->device = mapping_device(major, minor);
    *is_code = span_find(permissions, "x") != NULL;
    *line = span_trim_start(*line);
    span_take_suffix(line, "\n");
    return true;
}

void mappings_read(struct mappings *mappings, pid_t tid)
{
    char *path = memory_format("/proc/%d/maps", tid), *text = NULL;
    FILE *file = fopen(path, "re");
    struct mapping first = {0}; /* of the latest file */
    size_t capacity = 0;

    while (file && getline(&text, &capacity, file) > 0) {
        struct span line = span_of(text);
        struct mapping mapping = {0};
        bool is_code;

        if (!take_mapping(&line, &mapping, &is_code))
            continue;
        if (mapping.inode != 0 && (mapping.inode != first.inode || mapping.device != first.device))
            first = mapping;
        if (!is_code)
            continue;
        mapping.header = mapping.inode != 0 && first.offset == 0 ? first.start : 0;
        mapping.path = memory_format("%.*s", SPAN_ARGS(line));
        ARRAY_PUSH(mappings, mapping);
    }
    if (file)
        fclose(file);
    free(text);
    free(path);
}

/* The part of a mapping between two addresses inside it, with a path of its own. */
static struct mapping part_of(const struct mapping *mapping, uint64_t start, uint64_t end)
{
    struct mapping part = *mapping;

    part.start = start;
    part.end = end;
    part.offset += start - mapping->start;
    part.path = memory_string(mapping->path);
    return part;
}

void mappings_insert(struct mappings *mappings, const struct mapping *mapping)
{
    if (mapping->start >= mapping->end)
        return;

    /* Those from `first` up to `last` overlap it, and make way for up to three parts. */
    const struct mapping *below = mappings_find(mappings, mapping->start);
    const struct mapping *above = mappings_find(mappings, mapping->end - 1);
    const uint32_t first = RANGES_UP_TO(mappings, mapping->start) - (below != NULL);
    const uint32_t last = RANGES_UP_TO(mappings, mapping->end - 1);
    struct mapping parts[3];
    uint32_t count = 0;

    if (below && below->start < mapping->start)
        parts[count++] = part_of(below, below->start, mapping->start);
    parts[count++] = part_of(mapping, mapping->start, mapping->end);
    if (above && above->end > mapping->end)
        parts[count++] = part_of(above, mapping->end, above->end);
    for (uint32_t i = first; i < last; i++)
        free((char *)mappings->items[i].path);
    ARRAY_RESERVE(mappings, (size_t)mappings->count + count);
    memmove(&mappings->items[first + count], &mappings->items[last],
            (mappings->count - last) * sizeof *parts);
    memcpy(&mappings->items[first], parts, count * sizeof *parts);
    mappings->count += count - (last - first);
}

void mappings_free(struct mappings *mappings)
{
    for (uint32_t i = 0; i < mappings->count; i++)
        free((char *)mappings->items[i].path);
    ARRAY_FREE(mappings);
}

struct mapping *mappings_find(const struct mappings *mappings, uint64_t address)
{
    const uint32_t count = RANGES_UP_TO(mappings, address);

    if (count == 0 || address >= mappings->items[count - 1].end)
        return NULL;
    return &mappings->items[count - 1];
}

bool mappings_has_changed(const struct mapping *mapping, pid_t tid)
{
    char link[80], path[PATH_MAX];

    snprintf(link, sizeof link, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, mapping->start,
             mapping->end);

    const ssize_t length = readlink(link, path, sizeof path);
    if (length < 0)
        return errno == ENOENT;
    return !span_is((struct span){path, (size_t)length}, mapping->path);
}
