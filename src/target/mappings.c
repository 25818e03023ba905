#include "target/mappings.h"

#include "base/span.h"
#include "symbols/ranges.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/ioctl.h>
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
    return true;
}

bool mapping_is_file(const struct mapping *mapping)
{
    const struct span path = span_of(mapping->path);

    return mapping->inode != 0 && !span_starts_with(path, "/anon_hugepage") &&
           !span_starts_with(path, "/dev/zero") && !span_find(path, "/libhugetlbfs.tmp.");
}

bool mappings_read(struct mappings *mappings, struct mappings *covered, pid_t tid)
{
    struct buffer text = {0};
    struct mapping before = {0};
    char path[32];

    snprintf(path, sizeof path, "/proc/%d/maps", tid);

    if (!buffer_load(&text, path) && !text.data)
        return false;
    for (struct span rest = buffer_span(&text), line; span_take_until(&rest, '\n', &line);) {
        struct mapping mapping = {0};
        bool is_code = false;

        text.data[span_end(line) - text.data] = '\0';
        take_mapping(&line, &mapping, &is_code);
        mapping.path = line.data;
        if (is_code)
            mappings_insert(mappings, &mapping);
        if (is_code && !mapping_is_file(&mapping) && before.end == mapping.start && before.path &&
            mapping_is_file(&before)) {
            before.end = mapping.end;
            mappings_insert(covered, &before);
        }
        before = mapping;
    }
    buffer_free(&text);
    return true;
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

void mappings_insert_all(struct mappings *mappings, const struct mappings *from)
{
    for (uint32_t i = 0; i < from->count; i++)
        mappings_insert(mappings, &from->items[i]);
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

/* The argument of PROCMAP_QUERY, which older headers lack. */
struct kernel_query {
    uint64_t size, wanted_flags, address;
    uint64_t start, end, flags, page_size, offset, inode;
    uint32_t major, minor, path_size, build_id_size;
    uint64_t path, build_id;
};

#define KERNEL_QUERY _IOWR('f', 17, struct kernel_query)
enum { KERNEL_QUERY_EXECUTABLE = 4 };

enum query_result mappings_query(struct mapping_query *query, pid_t tid, uint64_t address)
{
    char build_id[sizeof query->build_id / 2] = {0};
    struct kernel_query answer = {
        .size = sizeof answer,
        .wanted_flags = KERNEL_QUERY_EXECUTABLE,
        .address = address,
        .path_size = sizeof query->path,
        .build_id_size = sizeof build_id,
        .path = (uintptr_t)query->path,
        .build_id = (uintptr_t)build_id,
    };

    snprintf(query->path, sizeof query->path, "/proc/%d/maps", tid);

    const int descriptor = open(query->path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return QUERY_FAILED;
    query->path[0] = query->build_id[0] = '\0';

    const int cause = ioctl(descriptor, KERNEL_QUERY, &answer) == 0 ? 0 : errno;
    close(descriptor);
    if (cause != 0)
        return cause == ENOENT || cause == ESRCH ? QUERY_NO_CODE : QUERY_UNSUPPORTED;
    query->mapping = (struct mapping){answer.start,  answer.end,
                                      answer.offset, mapping_device(answer.major, answer.minor),
                                      answer.inode,  .path = query->path};
    image_format_build_id(query->build_id, (struct span){build_id, answer.build_id_size});
    return QUERY_FOUND;
}

bool mappings_has_changed(const struct mapping *mapping, pid_t tid)
{
    char link[80], path[PATH_MAX];

    if (mapping->inode == 0)
        return false;
    snprintf(link, sizeof link, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, mapping->start,
             mapping->end);

    const ssize_t length = readlink(link, path, sizeof path);
    if (length < 0)
        return errno == ENOENT;
    return !span_is((struct span){path, (size_t)length}, mapping->path);
}
