/*
 * What the parts of the Perfetto reader share. The schema is in Perfetto's protos/perfetto/trace.
 */
#ifndef TPROF_IMPORT_PERFETTO_PERFETTO_TRACE_H
#define TPROF_IMPORT_PERFETTO_PERFETTO_TRACE_H

#include "base/protobuf.h"
#include "import/build/sched_log.h"
#include "import/io/reader.h"
#include "import/perfetto/perfetto_clocks.h"

/* What a sequence has interned for its samples. Each maps an id to a row of the samples' tables. */
struct perfetto_callstacks {
    struct map function_names, path_parts, source_paths; /* to strings */
    struct map mappings, frames, callstacks;
};

/* A frame that may get its names only from the end of the trace. */
struct perfetto_frame {
    uint64_t address; /* within its module */
    string_id path, name, file;
    uint32_t line;
};

/* What is at an address: a run of `lines`, the innermost first. */
struct perfetto_symbol {
    uint32_t first, count;
};

struct perfetto_sample {
    int64_t time;
    sched_task_id task;
    uint32_t callstack;
    string_id timebase;
};

struct perfetto_samples {
    ARRAY(struct perfetto_frame) frames, lines;
    ARRAY(struct perfetto_symbol) symbols;
    ARRAY(struct perfetto_frame) addresses; /* of the symbols, with only a path and an address */
    struct hash_index address_index;
    struct trie callstacks; /* keys are frames */
    ARRAY(struct perfetto_sample) rows;
};

/* What earlier packets of one writer have set up for its later ones. */
struct perfetto_sequence {
    uint32_t id;
    bool intact; /* nothing was lost since the writer last started afresh */
    uint32_t losses;
    struct map event_names, kernel_symbols; /* interned ids to strings */
    struct perfetto_callstacks callstacks;
    string_id timebase; /* what its samples count */
    uint32_t default_clock;
    uint64_t default_track;
    /* Before tracks and clocks, a sequence was a thread and counted microseconds. */
    uint32_t thread_track; /* a row of the tracks, or NO_INDEX */
    uint64_t microseconds;
};

struct perfetto_packet {
    struct perfetto_sequence *sequence;
    int64_t time;   /* in the trace's clock, or NO_TIME */
    int64_t writer; /* the pid of its process as the kernel knows it, or NO_TASK */
};

/* A row of track events. Its events wait in a task of their own until its owner is known. */
struct perfetto_track {
    uint64_t parent;
    int64_t pid, tid; /* as its writer knows them, perhaps within a pid namespace */
    int64_t writer;
    string_id name, thread_name, process_name;
    sched_task_id task; /* NO_INDEX while it has no events */
    bool has_parent;
};

struct perfetto {
    struct import *import;
    struct sched_log sched;
    struct perfetto_clocks clocks;
    bool damaged; /* some part of the current packet */

    struct map losses_of_cpu; /* its sequence's, at its last bundle */
    ARRAY(struct span) compact_names;
    bool before_linux_4_14;

    ARRAY(struct perfetto_track) tracks;
    bool has_calls; /* some slice came with its length */
    struct map track_of_uuid, track_of_thread;
    /* By the kernel's pid, the process's own; by that pid and a thread's own tid, the kernel's. */
    struct map own_pid, kernel_tid;

    struct perfetto_samples samples;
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

#endif
