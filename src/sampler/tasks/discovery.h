/*
 * Finding the processes and threads to sample. The kernel hands out ids in turn, so each tick tries
 * those that are new since the last. A scan of /proc now and then finds whatever that missed.
 */
#ifndef TPROF_SAMPLER_TASKS_DISCOVERY_H
#define TPROF_SAMPLER_TASKS_DISCOVERY_H

#include "base/error.h"
#include "sampler/tasks/process_set.h"
#include "sampler/tasks/selection.h"

struct discovery;

/* Borrows the selection. `helper`, like tprof itself, is never admitted. */
struct discovery *discovery_new(const struct process_selection *selection, pid_t helper,
                                struct error *error);
void discovery_free(struct discovery *discovery);

/* Whether a process of this name matches the selection's name at that index. */
bool discovery_name_matches(const struct discovery *discovery, uint32_t index, const char *name);

/* Admits all that is selected now. */
void discovery_begin(struct discovery *discovery, struct collection *collection,
                     struct process_set *set);

/* Call it in each tick. With `thorough` it scans. */
void discovery_update(struct discovery *discovery, struct collection *collection,
                      struct process_set *set, bool thorough);

#endif
