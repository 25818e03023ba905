/* Scheduling states, and the kinds of thing that a sleeper waits on. */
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

enum wait_kind {
    WAIT_OTHER,
    WAIT_FILE,
    WAIT_SOCKET,      /* named by its peer */
    WAIT_UNIX_SOCKET, /* named by its path */
    WAIT_LISTENER,
    WAIT_PIPE,
    WAIT_TERMINAL,
    WAIT_CHILD,
    WAIT_FILE_LOCK,
    WAIT_LOCK, /* a futex or a semaphore */
    WAIT_SLEEP,
    WAIT_POLL, /* any of several descriptors */
    WAIT_SIGNAL,
    WAIT_RUNTIME,   /* something of a language's own, such as a channel */
    WAIT_THROTTLED, /* how the waits view lists a context's `throttled` */
    WAIT_KIND_COUNT,
};

/* The spelling in JSON and recordings: "Running", "R", "R+", "S"...; NULL for STATE_UNKNOWN. */
const char *state_code(enum thread_state state);

/* The inverse of state_code; STATE_UNKNOWN for any other text. */
enum thread_state state_from_code(struct span code);

/* The translated word for the screen. */
const char *state_name(enum thread_state state);

/* The same three for a kind of wait, such as "file_lock". Unknown text is WAIT_OTHER. */
const char *wait_kind_code(enum wait_kind kind);
enum wait_kind wait_kind_from_code(struct span code);
const char *wait_kind_name(enum wait_kind kind);

#endif
