/* How sampling ends: the wait for a launched command, the exit status and the signals. */
#ifndef TPROF_CLI_SAMPLING_END_H
#define TPROF_CLI_SAMPLING_END_H

#include "cli/run.h"

struct feed;
struct sampler;

/* Stops the sampler, and has `take` empty its feed. That returns false once it has had the last. */
void sampling_end_drain(struct sampler *sampler, const struct feed *feed,
                        bool (*take)(void *context), void *context);

/* Waits for the launched command, and passes signals on to it. */
void sampling_end_await_command(struct run_state *run, struct sampler *sampler);

/* Closes the sampler, which may be NULL, and gives the run its outcome. */
void sampling_end_close(struct run_state *run, struct sampler *sampler);

#endif
