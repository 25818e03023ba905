/* How much of a thread's stack to copy, as learnt from unwinding the last copies. */
#ifndef TPROF_SAMPLER_REACH_H
#define TPROF_SAMPLER_REACH_H

#include "base/buffer.h"
#include "sampler/unwind.h"

/* A zeroed reach is the one to start with. */
struct reach {
    uint64_t root;  /* where the stack ended last; zero if that is not known */
    uint64_t other; /* where it went on below a handler on sigaltstack; zero if it never did */
    unsigned growth;
};

/* Appends both copies to `bytes` and points the snapshot, which has its registers, at them. */
void reach_copy(const struct reach *reach, struct snapshot *snapshot, struct buffer *bytes);

/* True if the stack was cut short, but the next copy will go further. */
bool reach_learn(struct reach *reach, const struct snapshot *snapshot,
                 const struct unwound *unwound);

#endif
