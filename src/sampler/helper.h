/*
 * The helper process, as tprof sees it. It makes the ptrace calls, and is the parent of a launched
 * command and of that command's orphans. It has no terminal, and ends when tprof has.
 */
#ifndef TPROF_SAMPLER_HELPER_H
#define TPROF_SAMPLER_HELPER_H

#include "sampler/sampler.h"
#include "sampler/tracer.h"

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

/* Forks the helper, which forks the command if there is one. */
bool helper_start(struct helper *helper, const struct sampler_options *options,
                  struct error *error);
void helper_end(struct helper *helper);

/* Never waits, and may be called from any thread. False if the helper is too far behind. */
bool helper_ask(const struct helper *helper, const struct tracer_request *request);

/* The next report on a stop, if a whole one has come. Its copies last until the next call. */
bool helper_take(struct helper *helper, struct tracer_report *report);

/* Whether a part of a report has come, so that the rest is worth waiting for. */
static inline bool helper_is_reporting(const struct helper *helper)
{
    return helper->inbox.length > helper->taken;
}

/* False if `interruption` became readable first. */
bool helper_await_command(struct helper *helper, int interruption);

#endif
