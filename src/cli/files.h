/* Files and pipes as the source, and as the base of a comparison. */
#ifndef TPROF_CLI_FILES_H
#define TPROF_CLI_FILES_H

#include "cli/run.h"

/* Notes who owns the inputs and who may read them. Fails if the output would destroy one. */
bool files_examine(struct run_state *run);

bool files_load_base(struct run_state *run);

/* Fills the profile. The screen opens early on a pipe that turns out to be live. */
bool files_load(struct run_state *run);

#endif
