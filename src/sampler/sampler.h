/* Sampling a live process and, for a launched command, its descendants. */
#ifndef TPROF_SAMPLER_SAMPLER_H
#define TPROF_SAMPLER_SAMPLER_H

#include "base/error.h"
#include "model/feed.h"

#include <sys/types.h>

enum engine_choice { ENGINE_AUTO, ENGINE_PTRACE, ENGINE_PERF };

enum { SAMPLER_MAX_FEEDS = 2, SAMPLER_MAX_RATE = 10000 };

struct lock_preload;

struct sampler_options {
    pid_t pid;            /* attach to this, unless there is a command */
    char *const *command; /* ends in NULL; it inherits the terminal, signal mask and dispositions */
    bool command_output_to_stderr; /* standard output is taken by the recording */
    enum engine_choice engine;
    unsigned rate;                      /* samples a second */
    int64_t duration;                   /* in nanoseconds; zero for no limit */
    bool count_locks;                   /* preload the counting library into the command */
    const struct lock_preload *preload; /* the sampler sets this for itself */
};

struct sampler;

/*
 * Attaches, or launches the command, and fails with cause and remedy. Call it before starting a
 * thread or changing the handling of signals: it forks.
 */
struct sampler *sampler_open(const struct sampler_options *options, struct error *error);

/*
 * Starts sampling, and only now lets a launched command run. A few times a second each feed gets
 * the metrics wall, cpu and offcpu, with times counted from now. The feeds are closed when the
 * target ends, the duration is over or sampler_stop is called.
 */
bool sampler_start(struct sampler *sampler, struct feed *const *feeds, size_t feed_count,
                   struct error *error);

/* Asks for the end, and returns at once. */
void sampler_stop(struct sampler *sampler);

/* Sends a signal to a launched command that is still running. */
void sampler_signal_command(struct sampler *sampler, int signal);

struct sampler_outcome {
    bool target_ended;
    int command_status;   /* as from waitpid; -1 unless a launched command has ended */
    struct error failure; /* why sampling ended early, if it did */
};

/* Stops, and waits for a launched command to end. False if `interruption` is readable first. */
bool sampler_await_command(struct sampler *sampler, int interruption);

/* Stops, lets go of the target and frees the sampler. A command that was never let run ends. */
void sampler_close(struct sampler *sampler, struct sampler_outcome *outcome);

#endif
