/*
 * The rings into which the kernel writes samples and news of forks, execs and mappings: one for
 * each CPU, shared by the events of all threads, and read in the order of time.
 */
#ifndef TPROF_SAMPLER_PERF_RING_H
#define TPROF_SAMPLER_PERF_RING_H

#include "base/array.h"
#include "base/buffer.h"
#include "sampler/tasks/engine.h"

#include <linux/perf_event.h>

struct ring {
    int cpu;
    int descriptor; /* of an event on tprof itself, which only holds the ring */
    struct perf_event_mmap_page *control;
    uint64_t tail;
};

/* Zeroed rings are closed. */
struct rings {
    ARRAY(struct ring) list;
    size_t size; /* of each one's records */
    struct buffer wrapped;
};

/* What every event that writes to a ring starts from. It counts nothing. */
struct perf_event_attr ring_attributes(void);

/* A descriptor, or -1 with errno set. */
int ring_open_event(const struct perf_event_attr *attributes, pid_t tid, int cpu);

/* They are as large as may be locked in memory. False with errno set. */
bool rings_open(struct rings *rings, size_t largest);
void rings_close(struct rings *rings);
void rings_list_waits(const struct rings *rings, struct engine_waits *waits);

/* Whether a record of this size would be lost. The kernel tells of that only with its next one. */
bool rings_lack_room(const struct rings *rings, size_t size);

struct ring_record {
    uint32_t type;
    uint16_t misc;
    uint32_t ring; /* its place in the list */
    int64_t time;  /* by units_now */
    struct span body;
};

/* The oldest record, unless it is later than `until`. It lasts until the next call. */
bool rings_take(struct rings *rings, int64_t until, struct ring_record *record);

/* Only the last one taken. */
void rings_put_back(struct rings *rings, const struct ring_record *record);

#endif
