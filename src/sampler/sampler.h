/* Sampling live processes: those that are selected or launched, and their descendants. */
#ifndef TPROF_SAMPLER_SAMPLER_H
#define TPROF_SAMPLER_SAMPLER_H

#include "base/error.h"
#include "model/feed.h"
#include "sampler/options.h"

struct sampler;

/*
 * Attaches, or launches the command, and fails with cause and remedy. Call it before starting a
 * thread or changing the handling of signals: it forks.
 */
struct sampler *sampler_open(const struct sampler_options *options, struct error *error);

/*
 * Starts sampling, and only now lets a launched command run. A few times a second each feed gets
 * (at most two) the metrics wall, cpu and offcpu, with times counted from now. The feeds are closed
 * when the target ends, the duration is over or sampler_stop is called.
 */
bool sampler_start(struct sampler *sampler, struct feed *const *feeds, size_t feed_count,
                   struct error *error);

/* Asks for the end, and returns at once. */
void sampler_stop(struct sampler *sampler);

/* From now on, as with the option `memory`. Where that fails, a note says why. */
void sampler_add_memory(struct sampler *sampler);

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
