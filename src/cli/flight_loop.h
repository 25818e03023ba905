/* Live processes as the source of the flight recorder, for `tprof record --keep`. */
#ifndef TPROF_CLI_FLIGHT_LOOP_H
#define TPROF_CLI_FLIGHT_LOOP_H

#include "cli/run.h"

/* Writes a file for each event and each SIGUSR1, until sampling ends. */
bool flight_loop_run(struct run_state *run);

#endif
