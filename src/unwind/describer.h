/*
 * Finds the names and lines of native frames on a thread of its own, ahead of the namer. It takes
 * them in batches, so nothing is shared while one runs. A zeroed describer is idle.
 */
#ifndef TPROF_UNWIND_DESCRIBER_H
#define TPROF_UNWIND_DESCRIBER_H

#include "symbols/binary.h"

#include <pthread.h>
#include <stdatomic.h>

struct description {
    struct binary *binary;
    uint64_t address;
    uint32_t row;
    struct place place;
};

struct descriptions {
    struct description *items;
    uint32_t count, capacity;
};

struct describer {
    struct descriptions waiting, batch; /* the thread has the batch until it is joined */
    pthread_t thread;
    bool has_thread;
    atomic_bool is_done;
    ARRAY(struct place) places; /* by row; empty where there is none */
};

/* Starts to load the file, and perhaps to describe the frames that are waiting. */
void describer_add(struct describer *describer, uint32_t row, struct binary *binary,
                   uint64_t address);

/*
 * Replaces `place` as binary_describe would, if the row has been described. Either way the thread
 * has ended, so that the caller may use binary_describe itself.
 */
bool describer_take(struct describer *describer, uint32_t row, struct place *place);

void describer_free(struct describer *describer);

#endif
