/* One of the kernel's records. Which fields it has depends on its event; see perf_event_open(2). */
#ifndef TPROF_IMPORT_PERF_DATA_RECORD_H
#define TPROF_IMPORT_PERF_DATA_RECORD_H

#include "import/perf_data/header.h"

/* The spans point into the record. What it lacks is zero or empty, but pid and tid are -1. */
struct record {
    uint32_t type;
    uint16_t misc;
    uint32_t event;
    int32_t pid, tid;
    uint64_t time;
    struct span body; /* unless it is a sample */

    uint64_t ip, period;
    bool lacks_period;  /* it was sampled by frequency with --no-period, and `period` is one */
    struct span counts; /* of PERF_SAMPLE_READ; see record_take_count */
    struct span chain;  /* addresses, innermost first, and marks of context */
    uint64_t abi;       /* of `registers` */
    struct span registers, stack;
};

/* False if the record is too short, or belongs to no event. The time alone is quicker. */
bool record_parse(const struct data_header *header, struct span bytes, struct record *record);
uint64_t record_time(const struct data_header *header, struct span bytes);

/* Takes the next of a sample's counts. The id is zero where the event's format has none. */
bool record_take_count(const struct perf_event_attr *attr, struct span *counts, uint64_t *id,
                       uint64_t *value);

#endif
