/*
 * Copying what a snapshot needs out of a thread. A plan is plain data and its result is one run
 * of bytes, so both can pass between tprof and a process forked from it.
 */
#ifndef TPROF_RUNTIME_CAPTURE_H
#define TPROF_RUNTIME_CAPTURE_H

#include "runtime/runtime.h"
#include "unwind/stack_copy.h"

/* A zeroed plan copies the stack alone. */
struct capture_plan {
    struct stack_copy stack;
    uint32_t runtime; /* its row in the table plus one, or zero */
    struct runtime_plan parameters;
};

/* Appends the tid, the registers, the copies of the stack and the runtime's bytes. */
void capture_take(const struct capture_plan *plan, const struct remote *remote,
                  const struct registers *registers, struct buffer *bytes);

/*
 * Takes one capture off the front, and points the snapshot into it. False if it is not all there.
 */
bool capture_parse(struct span *bytes, struct snapshot *snapshot);

/* For a snapshot that has its stack, as from perf: captures the runtime's part into `room` now. */
void capture_late(const struct capture_plan *plan, struct snapshot *snapshot, struct buffer *room);

#endif
