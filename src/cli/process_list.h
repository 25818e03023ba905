/* The live list of processes that plain `tprof` opens, the busiest first. */
#ifndef TPROF_CLI_PROCESS_LIST_H
#define TPROF_CLI_PROCESS_LIST_H

#include "base/error.h"
#include "sampler/tasks/selection.h"
#include "views/draw/display.h"

/* Adds the user's choice to the selection, which stays as it was if they leave without one. */
bool process_list_choose(struct display display, struct process_selection *selection,
                         struct error *error);

#endif
