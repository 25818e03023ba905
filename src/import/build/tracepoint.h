/* The scheduler's tracepoints and trace markers as text, from the kernel, trace-cmd or perf. */
#ifndef TPROF_IMPORT_BUILD_TRACEPOINT_H
#define TPROF_IMPORT_BUILD_TRACEPOINT_H

#include "import/build/sched_log.h"

struct tracepoint {
    int64_t time;
    uint64_t cpu;
    int64_t tid;        /* of the task that was running */
    struct span event;  /* without its system: "sched_switch" */
    struct span fields; /* what follows the event's colon */
    stack_id stack;     /* EMPTY_STACK where none was recorded */
};

/* Adds what the event means, which is often nothing. False if its fields are damaged. */
bool tracepoint_add(struct sched_log *sched, const struct tracepoint *point);

#endif
