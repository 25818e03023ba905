/* Scheduling states. */
#ifndef TPROF_MODEL_STATE_H
#define TPROF_MODEL_STATE_H

#include "base/span.h"

enum thread_state {
    STATE_UNKNOWN,
    STATE_RUNNING,
    STATE_RUNNABLE,
    STATE_PREEMPTED,
    STATE_SLEEPING,
    STATE_UNINTERRUPTIBLE,
    STATE_KILLABLE,
    STATE_IDLE,
    STATE_STOPPED,
    STATE_TRACED,
    STATE_PARKED,
    STATE_WAKING,
    STATE_DEAD,
    STATE_TASK_DEAD,
    STATE_ZOMBIE,
    STATE_COUNT,
};

enum io_wait { IO_WAIT_UNKNOWN, IO_WAIT_NO, IO_WAIT_YES };

/* The spelling in JSON and recordings: "Running", "R", "R+", "S"...; NULL for STATE_UNKNOWN. */
const char *state_code(enum thread_state state);

/* The inverse of state_code; STATE_UNKNOWN for any other text. */
enum thread_state state_from_code(struct span code);

/* The translated word for the screen. */
const char *state_name(enum thread_state state);

#endif
