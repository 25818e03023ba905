/*
 * The helper process, as tprof sees it. It makes the ptrace calls, and is the parent of a launched
 * command and of that command's orphans. A thread whose transfer it is finishing depends on it, so
 * it shares no terminal, group or name with tprof, and ends only when it has let go of all.
 */
#ifndef TPROF_SAMPLER_PTRACE_HELPER_H
#define TPROF_SAMPLER_PTRACE_HELPER_H

#include "base/error.h"
#include "sampler/ptrace/tracer.h"

struct helper {
    pid_t pid;
    pid_t command;      /* zero without one */
    int command_status; /* -1 until it has ended */
    int64_t reaped;     /* from then on, the CPU time of all that the helper had reaped */
    bool lost;          /* the helper has died */
    int requests, reports, gate;
    struct buffer inbox;
    size_t taken;
};

/* Runs in the helper, and returns as fork does. The command is to wait on the socket `gate`. */
typedef pid_t (*helper_launcher)(const void *context, int gate);

/* Forks the helper, which forks the command if there is a launcher. */
bool helper_start(struct helper *helper, helper_launcher launch, const void *context,
                  struct error *error);
void helper_end(struct helper *helper);

/* Never waits, and may be called from any thread. False if the helper is too far behind. */
bool helper_ask(const struct helper *helper, const struct tracer_request *request);

/* The next report on a stop, if a whole one has come. Its capture lasts until the next call. */
bool helper_take(struct helper *helper, struct tracer_report *report, struct span *capture);

/* Whether a part of a report has come, so that the rest is worth waiting for. */
static inline bool helper_is_reporting(const struct helper *helper)
{
    return helper->inbox.length > helper->taken;
}

/* False if `interruption` became readable first. */
bool helper_await_command(struct helper *helper, int interruption);

#endif
