/*
 * The perf engine: the kernel copies a thread's registers and stack at a timer that runs while the
 * thread does. A thread's events are inherited by all that it starts, however briefly they live.
 */
#ifndef TPROF_SAMPLER_PERF_TIMER_H
#define TPROF_SAMPLER_PERF_TIMER_H

#include "sampler/tasks/engine.h"
#include "sampler/tasks/task.h"

/* NULL, with errno set, if perf events are refused. With `has_fallback`, stops make up for it. */
struct engine *timer_open(struct collection *collection, bool has_fallback);

/* Whether it also samples a thread that is in the kernel, as it does for root. */
bool timer_sees_kernel(const struct engine *engine);

/* In place of `visit`, for a thread that is caught in another way. */
void timer_pass_over(struct engine *engine, struct task *task);

#endif
