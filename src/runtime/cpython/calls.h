/*
 * From a copy of a thread's frames to its Python stack.
 *
 * The chain of a thread that stood still is simply believed. That of a running thread may be torn,
 * and to try again would favour slow functions. So its chunks are read from the oldest frame up,
 * and the stack ends before the first frame that is unsound or has returned.
 */
#ifndef TPROF_RUNTIME_CPYTHON_CALLS_H
#define TPROF_RUNTIME_CPYTHON_CALLS_H

#include "runtime/cpython/code.h"

struct python_call {
    struct python_frame frame;
    struct python_position position; /* without code for an entry frame, or if it is unreadable */
};

struct python_calls {
    struct python_call *items; /* outermost first */
    uint32_t count, capacity;
    uint64_t cframe; /* as in struct python_copy */
    bool is_whole;   /* or else outer calls are missing */
    bool is_exact;   /* they are those of the moment of the snapshot */
    bool is_damaged; /* the thread stood still, and yet some frame makes no sense */
};

/* Replaces `calls`. There are none unless some frame makes sense. */
void python_calls_read(struct python_calls *calls, struct python_codes *codes,
                       const struct python_copy *copy, bool was_running);

/*
 * Makes calls that were read late end at the position which the snapshot shows. Those are kept that
 * lead to its function, or to one that has been seen to call it.
 */
void python_calls_rewind(struct python_calls *calls, const struct python_position *position);

/* Whether a traceback would show it. */
bool python_call_is_shown(const struct python_call *call);

#endif
