/* The ptrace engine: at each tick the helper stops the threads that are running, for one copy. */
#ifndef TPROF_SAMPLER_PTRACE_STOPS_H
#define TPROF_SAMPLER_PTRACE_STOPS_H

#include "sampler/ptrace/helper.h"
#include "sampler/tasks/collection.h"
#include "sampler/tasks/engine.h"

/*
 * Its `collect` also learns of a launched command's end. `news` is an engine that tells of execs
 * and mappings, which is brought up to the time of each stop first; or NULL.
 */
struct engine *stops_open(struct collection *collection, struct helper *helper,
                          struct engine *news);

bool stops_were_made(const struct engine *engine);

#endif
