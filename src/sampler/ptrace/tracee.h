/*
 * One thread from its seizure to its release, and what is done at each of its stops so that the
 * program cannot tell: a call that the stop interrupted is restarted, one that it cut short is
 * finished, and an exec that it kept from gaining privileges is made again.
 */
#ifndef TPROF_SAMPLER_PTRACE_TRACEE_H
#define TPROF_SAMPLER_PTRACE_TRACEE_H

#include "arch/host.h"
#include "sampler/ptrace/transfer.h"

enum tracee_phase {
    TRACEE_INTERRUPTED,  /* its stop is yet to come */
    TRACEE_BEFORE_QUERY, /* from here to TRACEE_IN_STEP the registers are not the program's own */
    TRACEE_IN_QUERY,
    TRACEE_BEFORE_REPEAT, /* of a call that failed with EINTR, and that the kernel has forgotten */
    TRACEE_BEFORE_STEP,
    TRACEE_IN_STEP,
    TRACEE_BEFORE_NEXT_CALL, /* the next call on the socket is owed the error that a step took */
    TRACEE_IN_NEXT_CALL,
    TRACEE_IN_OTHER_CALL,
    TRACEE_BEFORE_SIGNAL, /* which a step raised, and which is dropped */
};

struct tracee {
    struct task_id id;
    enum tracee_phase phase;
    struct stopped_thread own; /* as the program is to find it */
    uint64_t first_argument;   /* of the call that it last entered */
    struct transfer transfer;
    int64_t error; /* zero once it is no longer owed */
    int extra_signal;
    bool repeats_exec; /* since its release; a stop that met the exec again would undo that */
};

/* False with errno set. */
bool tracee_seize(struct task_id id);

/* Asks a seized thread to stop. False if none has this id. */
bool tracee_interrupt(pid_t tid);

/*
 * If the stop is the one inside an exec, has the thread stop again at the end of that, and returns
 * the id that it had before. Otherwise zero.
 */
pid_t tracee_pass_exec(pid_t tid, int status);

/*
 * Deals with a stop, whose status is as waitid gives it, and lets the thread go on. `thread` is
 * NULL unless the phase is TRACEE_INTERRUPTED and the thread runs 64-bit code. True once it has
 * been released.
 */
bool tracee_resume(struct tracee *tracee, int status, const struct stopped_thread *thread);

/* Stops waiting for a call that may never come. Another stop follows. */
void tracee_give_up(struct tracee *tracee);

static inline bool tracee_is_in_transfer(const struct tracee *tracee)
{
    return tracee->phase == TRACEE_BEFORE_STEP || tracee->phase == TRACEE_IN_STEP;
}

#endif
