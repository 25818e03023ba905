/*
 * Slices that belong to no thread, such as a request from its arrival to its answer. They overlap
 * the threads' own time, so they go into a metric of their own. A zeroed list is empty.
 */
#ifndef TPROF_IMPORT_BUILD_ASYNC_SLICES_H
#define TPROF_IMPORT_BUILD_ASYNC_SLICES_H

#include "import/io/reader.h"

#define METRIC_ASYNC "async"

struct async_event {
    int64_t time;
    int64_t pid;    /* or NO_TASK */
    uint64_t track; /* events of one process and track nest */
    frame_id frame; /* NO_INDEX ends the innermost */
    bool is_end;
};

struct async_slices {
    struct async_event *items; /* in any order of time */
    uint32_t count, capacity;
};

/*
 * Adds the samples to the profile, after those of its threads. Only a trace without other slices
 * gets these as slices, with each track as a thread. False past the limit of depth.
 */
bool async_slices_finish(struct async_slices *events, struct import *import, const char *unit);

#endif
