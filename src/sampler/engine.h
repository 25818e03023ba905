/* Catching threads as they run: by perf events, by ptrace stops, or by whichever suits each. */
#ifndef TPROF_SAMPLER_ENGINE_H
#define TPROF_SAMPLER_ENGINE_H

#include "sampler/caution.h"
#include "sampler/helper.h"
#include "sampler/ring.h"
#include "sampler/survey.h"

struct task;

struct engine {
    struct helper *helper;
    bool may_stop, has_perf, sees_kernel;
    bool has_stopped;
    int probe; /* while one event is open, opening others does not make the kernel patch itself */
    unsigned cpus;
    unsigned running, running_before; /* threads, in this tick so far and in the last */
    int64_t short_of_rings_at;
};

/* The engine's part of a thread. */
struct quarry {
    struct ring ring;
    enum ring_copy copy;
    bool overflowed;        /* a ring of its was too small */
    unsigned ring_samples;  /* since its period was set */
    bool in_first_period;   /* which is a short one */
    int64_t ring_used_at;   /* when it was opened or last gave a sample */
    int64_t no_ring_until;  /* after one was refused */
    int64_t too_deep_until; /* after a stack was too much for perf */
    struct caution caution;
    bool stop_pending;
    uint64_t stops;
    struct schedstat last_stop; /* the thread's counts at the last of them */
};

bool engine_open(struct engine *engine, enum engine_choice choice, struct helper *helper,
                 struct error *error);
void engine_close(struct engine *engine);

/* "perf", "ptrace" or "perf+ptrace" */
const char *engine_name(const struct engine *engine);

/* Gets ready for a thread that was found at the attach. */
void engine_prepare(struct survey *survey, struct task *task);

void engine_begin_tick(struct engine *engine);

/* For a thread that is running, or has run since the last tick. */
void engine_visit(struct survey *survey, struct task *task);

/* For a thread that was found asleep in task->call. */
void engine_note_sleep(const struct engine *engine, struct task *task);

/* Call it before the thread's old mappings are forgotten. */
void engine_note_exec(struct survey *survey, struct task *task);

void engine_take_report(struct survey *survey, struct task *task,
                        const struct tracer_report *report);

/* Call it before each settlement. */
void engine_settle(struct survey *survey, struct task *task);

bool engine_misses_kernel_time(const struct engine *engine, const struct task *task);

#endif
