/* One thread's cpu-clock event, and the ring into which the kernel copies its stack. */
#ifndef TPROF_SAMPLER_RING_H
#define TPROF_SAMPLER_RING_H

#include "base/buffer.h"
#include "unwind/snapshot.h"

/* Sizes of the copy. Each is a little under a power of two, so that samples fill a ring. */
enum ring_copy { RING_COPY_16K, RING_COPY_32K, RING_COPY_64K };

struct ring_request {
    pid_t tid;
    int64_t period; /* of the thread's CPU time */
    enum ring_copy copy;
    unsigned samples; /* to have room for, if the memory can be locked */
    bool with_kernel; /* also sample while it is in the kernel */
};

/* A zeroed ring is closed. */
struct ring {
    struct perf_event_mmap_page *control;
    size_t size; /* of the records that follow the control page */
    int descriptor;
    pid_t tid;
    enum ring_copy copy;
    unsigned samples; /* that it was asked to have room for */
    uint64_t lost;
};

enum { RING_KERNEL_DEPTH = 128 };

struct ring_sample {
    struct snapshot snapshot;
    bool filled;                        /* the stack may go on past its copy */
    uint64_t kernel[RING_KERNEL_DEPTH]; /* where it was in the kernel, innermost first */
    size_t kernel_depth;
};

/* A descriptor for an idle event on tprof itself, or -1 with errno set if none is allowed. */
int ring_probe(bool with_kernel);

/* False with errno set. */
bool ring_open(struct ring *ring, const struct ring_request *request);
void ring_close(struct ring *ring);
void ring_set_period(const struct ring *ring, int64_t period);

/* The next sample, whose stack is in `room`. */
bool ring_take(struct ring *ring, struct buffer *room, struct ring_sample *sample);

static inline bool ring_is_open(const struct ring *ring)
{
    return ring->control != NULL;
}

#endif
