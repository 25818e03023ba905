/*
 * The inside of the helper process: it stops a running thread, copies its registers and stack,
 * and lets go. It never blocks on tprof, so nothing that happens to tprof can freeze the target.
 */
#ifndef TPROF_SAMPLER_PTRACE_TRACER_H
#define TPROF_SAMPLER_PTRACE_TRACER_H

#include "arch/host.h"
#include "runtime/capture.h"
#include "sampler/proc/procfs.h"
#include "sampler/ptrace/preempt.h"

struct tracer_request {
    int signal; /* for the command; if zero, a request to stop a thread */
    struct task_id id;
    bool preempts; /* the helper is to take the thread's CPU first; see preempt.h */
    int cpu;
    struct capture_plan plan;
};

enum tracer_news {
    TRACER_LAUNCHED, /* `value` is the command's pid, or minus errno */
    TRACER_EXITED,   /* `value` is its status, as from waitpid */
    TRACER_MISSED,   /* the thread was not stopped; `value` is errno, or zero if it fell asleep */
    TRACER_FILTERED, /* nor was it here, since its seccomp filter makes a stop unsafe */
    TRACER_CAUGHT,
    TRACER_UNMOVED, /* it is still at the transfer in which it was last caught */
};

/* Each request for a stop gets one. That of a thread that was caught is followed by its capture. */
struct tracer_report {
    enum tracer_news news;
    int value;
    struct task_id id;
    size_t capture_size;
    int64_t time;         /* by units_now */
    int64_t call;         /* the number of the system call that it was in, or negative */
    bool was_interrupted; /* that call had not ended by itself */
    enum fault_sign fault;
    struct schedstat counters;    /* during the stop */
    int64_t queued;               /* how long it had to wait for a CPU before it could stop */
    int64_t ran;                  /* and how long it ran, at most */
    struct preemption preemption; /* if that was asked for */
    int64_t held;                 /* for how long; zero if it was queued */
    int64_t reaped; /* at the command's end: the CPU time of all that the helper has reaped */
};

/*
 * Serves requests and reaps all children, until the socket of requests has closed and every thread
 * is released. `reports` is a stream. Every signal must be blocked.
 */
void tracer_serve(int requests, int reports, pid_t command);

#endif
