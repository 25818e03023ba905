/* Live processes as the source. */
#ifndef TPROF_CLI_SAMPLING_H
#define TPROF_CLI_SAMPLING_H

#include "cli/run.h"

/* Fills the profile or the recording until sampling ends. Unless it launches, it shows it live. */
bool sampling_run(struct run_state *run);

#endif
