/*
 * The inside of the helper process: it stops a running thread, copies its registers and stack,
 * and lets go. It never blocks on tprof, so nothing that happens to tprof can freeze the target.
 */
#ifndef TPROF_SAMPLER_TRACER_H
#define TPROF_SAMPLER_TRACER_H

#include "runtime/capture.h"
#include "sampler/procfs.h"

struct tracer_request {
    int signal; /* for the command; if zero, a request to stop a thread */
    struct task_id id;
    struct capture_plan plan;
};

enum tracer_news {
    TRACER_LAUNCHED, /* `value` is the command's pid, or minus errno */
    TRACER_EXITED,   /* `value` is its status, as from waitpid */
    TRACER_MISSED,   /* the thread was not stopped; `value` is errno, or zero if it fell asleep */
    TRACER_CAUGHT,
};

/* Each request for a stop gets one. A capture follows TRACER_CAUGHT. */
struct tracer_report {
    enum tracer_news news;
    int value;
    struct task_id id;
    struct snapshot snapshot;
    struct system_call call;
    struct schedstat counters; /* during the stop */
    bool was_queued;           /* it had to wait for a CPU before it could stop */
    int64_t held;              /* for how long; zero if it was queued */
    int64_t reaped; /* at the command's end: the CPU time of all that the helper has reaped */
};

/*
 * Serves requests until their socket closes, and reaps all children. `reports` is a stream.
 * Every signal must be blocked.
 */
void tracer_serve(int requests, int reports, pid_t command);

#endif
