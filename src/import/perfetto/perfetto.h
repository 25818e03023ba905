/* What the parts of the Perfetto reader share. The schema is in Perfetto's protos/perfetto/trace.
 */
#ifndef TPROF_IMPORT_PERFETTO_PERFETTO_H
#define TPROF_IMPORT_PERFETTO_PERFETTO_H

#include "base/protobuf.h"
#include "import/build/tasks.h"
#include "import/io/reader.h"
#include "import/perfetto/clocks.h"

/* What earlier packets of one writer have set up for its later ones. */
struct perfetto_sequence {
    uint32_t id;
    bool intact; /* nothing was lost since the writer last started afresh */
    uint32_t losses;
    struct map event_names, kernel_symbols; /* interned ids to strings */
    uint32_t default_clock;
    uint64_t default_track;
    /* Before tracks and clocks, a sequence was a thread and counted microseconds. */
    int64_t tid;
    uint64_t microseconds;
};

struct perfetto_packet {
    struct perfetto_sequence *sequence;
    int64_t time; /* in the trace's clock, or NO_TIME */
};

/* A row of track events. Its events wait in a task of their own until its owner is known. */
struct perfetto_track {
    uint64_t parent;
    int64_t pid, tid;
    string_id name;
    task_id task; /* NO_INDEX while it has no events */
    bool has_parent;
};

struct perfetto {
    struct import *import;
    struct tasks tasks;
    struct perfetto_clocks clocks;
    bool damaged; /* some part of the current packet */

    struct map losses_of_cpu; /* its sequence's, at its last bundle */
    ARRAY(struct span) compact_names;
    bool before_linux_4_14;

    ARRAY(struct perfetto_track) tracks;
    struct map track_of_uuid;
};

/* The fields of a message with numbers below this are all that most messages are read for. */
enum { PERFETTO_FEW_FIELDS = 24 };

/* The last value of each of a message's first fields; those that it lacks are zero or empty. */
struct perfetto_fields {
    uint32_t present;
    uint64_t value[PERFETTO_FEW_FIELDS];
    struct span bytes[PERFETTO_FEW_FIELDS];
};

/* As protobuf_next, but damage is marked in `trace`. */
static inline bool perfetto_next(struct perfetto *trace, struct protobuf_reader *reader,
                                 struct protobuf_field *field)
{
    const bool found = protobuf_next(reader, field);

    trace->damaged |= reader->damaged;
    return found;
}

static inline void perfetto_fields(struct perfetto *trace, struct span message,
                                   struct perfetto_fields *fields)
{
    struct protobuf_reader reader = protobuf_reader(message);

    fields->present = 0;
    for (struct protobuf_field field; perfetto_next(trace, &reader, &field);) {
        if (field.number >= PERFETTO_FEW_FIELDS)
            continue;
        fields->present |= 1U << field.number;
        fields->value[field.number] = field.value;
        fields->bytes[field.number] = field.bytes;
    }
}

static inline bool perfetto_has(const struct perfetto_fields *fields, unsigned number)
{
    return fields->present >> number & 1;
}

static inline uint64_t perfetto_number(const struct perfetto_fields *fields, unsigned number)
{
    return perfetto_has(fields, number) ? fields->value[number] : 0;
}

static inline struct span perfetto_bytes(const struct perfetto_fields *fields, unsigned number)
{
    return perfetto_has(fields, number) ? fields->bytes[number] : span_of("");
}

/* A pid or a tid; NO_TASK where it is missing. */
static inline int64_t perfetto_task(const struct perfetto_fields *fields, unsigned number)
{
    const int64_t id = (int64_t)perfetto_number(fields, number);

    return perfetto_has(fields, number) && id >= 0 ? id : NO_TASK;
}

/* The first value of a repeated string or message, or nothing. */
static inline struct span perfetto_first(struct span message, unsigned number)
{
    struct protobuf_reader reader = protobuf_reader(message);

    for (struct protobuf_field field; protobuf_next(&reader, &field);)
        if (field.number == number)
            return field.bytes;
    return span_of("");
}

/* Each of these reads the data of one kind of packet. */
typedef void perfetto_reader(struct perfetto *trace, const struct perfetto_packet *packet,
                             struct span message);

/* perfetto_kernel.c */
perfetto_reader perfetto_read_bundle, perfetto_read_process_tree, perfetto_read_system_info;

/* perfetto_tracks.c */
perfetto_reader perfetto_read_track_event, perfetto_read_track, perfetto_read_thread,
    perfetto_read_process;

/* Gives the tracks' events to the threads that they belong to. */
void perfetto_assign_tracks(struct perfetto *trace);

#endif
