/*
 * Looking at one thread: its counters and its state go into its ledger, and from there to samples.
 */
#ifndef TPROF_SAMPLER_TASKS_LOOK_H
#define TPROF_SAMPLER_TASKS_LOOK_H

#include "sampler/tasks/task.h"

/* Takes the counters of a thread that was there before sampling began, to count from. */
void look_take_baseline(struct collection *collection, struct task *task);

void look_close_files(const struct task *task);

/* Brings the thread's state and counters up to date, and lets the engine sample it. */
void look_at(struct collection *collection, struct task *task);

/* From now on, counts a sleeper's time under this context. */
void look_set_context(struct task *task, context_id context);

void look_rename(struct collection *collection, struct task *task, const char *name);

/* The thread's process now runs another program. */
void look_note_exec(struct task *task);

/* Turns the time since the last settlement into samples. One that has ended must be `final`. */
void look_settle(struct collection *collection, struct task *task, bool final);

#endif
