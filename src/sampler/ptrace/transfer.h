/*
 * Finishing a system call that a stop cut short. The kernel takes a stop for a signal, so a large
 * write returns with only a part done. The thread then makes the same call for the rest, in steps,
 * and in the end gets its own registers back, with the sum.
 */
#ifndef TPROF_SAMPLER_PTRACE_TRANSFER_H
#define TPROF_SAMPLER_PTRACE_TRANSFER_H

#include "sampler/proc/procfs.h"

/* What a descriptor is open on, as far as that decides how a call on it ends. */
enum medium {
    MEDIUM_OTHER,
    MEDIUM_MEMORY, /* /dev/zero, /dev/urandom and their like */
    MEDIUM_TERMINAL,
    MEDIUM_PIPE,
    MEDIUM_TCP,
    MEDIUM_STREAM,   /* another stream socket */
    MEDIUM_DATAGRAM, /* any other socket */
};

struct transfer {
    struct task_id id;
    const struct transfer_shape *shape;
    struct system_call call; /* the program's own */
    enum medium medium;
    uint64_t inode;
    uint64_t done;        /* bytes, messages or events */
    uint64_t step;        /* how many the latest step asked for */
    uint64_t header;      /* the address of the message header that it was given, or zero */
    bool expects_control; /* descriptors or credentials may come with the bytes */
    uint64_t peeked;      /* bytes that are known to come without them */
};

/* Whether a call with this number and result is worth giving to transfer_begin. */
bool transfer_is_possible(int64_t number, int64_t result);

/* True if the call, which returned `result`, would have gone on but for the stop. */
bool transfer_begin(struct transfer *transfer, struct task_id id, const struct system_call *call,
                    int64_t result);

/* Sets the call for the next step, which may need a few words below the stack. False at the end. */
bool transfer_plan_step(struct transfer *transfer, struct system_call *step);

/* Takes a step's result. False if the kernel itself has ended the call there. */
bool transfer_take_step(struct transfer *transfer, int64_t result);

/* The signal that a step which failed so has raised although the whole call would not, or zero. */
int transfer_extra_signal(const struct transfer *transfer, int64_t result);

/* Whether that failure took an error from a socket, which the whole call would have left there. */
bool transfer_took_error(const struct transfer *transfer, int64_t result);

/* False once its descriptor has been closed, perhaps by another thread. */
bool transfer_has_its_file(const struct transfer *transfer);

/* Whether `call` reads or writes the transfer's descriptor. */
bool transfer_is_continued_by(const struct transfer *transfer, const struct system_call *call);

/* Whether the result says that a signal, or a stop, interrupted the call. */
bool transfer_is_interruption(int64_t result);

#endif
