/*
 * What a perf recording says of itself: its events, and the machine that made it. A file has this
 * in sections around its records; a stream from `perf record -o -` has it in its first records.
 */
#ifndef TPROF_IMPORT_PERF_DATA_HEADER_H
#define TPROF_IMPORT_PERF_DATA_HEADER_H

#include "base/map.h"
#include "symbols/image.h"

#include <linux/perf_event.h>

/* The records that perf adds to the kernel's, and those that older headers lack. */
enum {
    RECORD_KSYMBOL = 17,
    RECORD_CALLCHAIN_DEFERRED = 22,
    RECORD_ATTR = 64, /* the first of perf's own */
    RECORD_TRACING_DATA = 66,
    RECORD_BUILD_ID = 67,
    RECORD_FINISHED_ROUND = 68,
    RECORD_AUXTRACE_INFO = 70,
    RECORD_EVENT_UPDATE = 78,
    RECORD_FEATURE = 80,
    RECORD_COMPRESSED = 81,
    RECORD_COMPRESSED2 = 83,
};

enum { BUILD_ID_BYTES = 20 };

#define OFF_CPU_EVENT "offcpu-time"

/* Whether a record is about a virtual machine, by its header's `misc`. */
static inline bool misc_is_of_guest(uint16_t misc)
{
    const unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;

    return mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER;
}

/* The magic number and the header's size are all the header that a stream has. */
enum { STREAM_HEADER_BYTES = 16 };

/* Fields that are taken off the front, little-endian. Past the end they are zero or empty. */
struct fields {
    struct span rest;
    bool is_short;
};

static inline struct span fields_take(struct fields *fields, uint64_t size)
{
    const struct span taken = span_head(fields->rest, size);

    fields->is_short |= taken.length < size;
    fields->rest = span_skip(fields->rest, size);
    return taken;
}

static inline uint64_t fields_number(struct fields *fields, size_t size)
{
    const struct span bytes = fields_take(fields, size);
    uint64_t number = 0;

    if (bytes.length == size)
        memcpy(&number, bytes.data, size);
    return number;
}

static inline uint32_t fields_32(struct fields *fields)
{
    return (uint32_t)fields_number(fields, sizeof(uint32_t));
}

static inline uint64_t fields_64(struct fields *fields)
{
    return fields_number(fields, sizeof(uint64_t));
}

/* So many 64-bit words. */
static inline struct span fields_words(struct fields *fields, uint64_t count)
{
    return fields_take(fields, count > UINT32_MAX ? UINT64_MAX : count * sizeof(uint64_t));
}

/* The text before the padding. */
static inline struct span fields_text(struct span padded)
{
    return (struct span){padded.data, padded.length ? strnlen(padded.data, padded.length) : 0};
}

struct data_event {
    struct perf_event_attr attr;
    char *name; /* NULL until the header is finished */
};

struct perf_build_id {
    char *path;
    char id[IMAGE_BUILD_ID_TEXT];
};

/* A zeroed header is empty. */
struct data_header {
    ARRAY(struct data_event) events;
    struct map event_of_id;
    ARRAY(struct perf_build_id) build_ids;
    struct hash_index build_id_index;
    char *arch, *release; /* as uname gives them; NULL where unknown */

    uint64_t data_offset;
    uint64_t data_size; /* zero if perf was killed, or for a stream */
    bool is_folder;     /* of perf record --threads: more records are in the files beside it */
    bool has_auxtrace;
    bool lacks_features; /* the file ends before them */
};

/* Reads a file's header. False if it is damaged. */
bool data_header_read(struct data_header *header, int descriptor);

/* Takes what one of perf's own records says. */
void data_header_add(struct data_header *header, uint32_t type, uint16_t misc, struct span body);

/* Names the events that have no name. */
void data_header_finish(struct data_header *header);

/* The build id of the file at this path, in hexadecimal, or an empty string. */
const char *data_header_build_id(const struct data_header *header, struct span path);

void data_header_free(struct data_header *header);

#endif
