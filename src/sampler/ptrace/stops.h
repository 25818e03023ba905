/* The ptrace engine: at each tick the helper stops the threads that are running, for one copy. */
#ifndef TPROF_SAMPLER_PTRACE_STOPS_H
#define TPROF_SAMPLER_PTRACE_STOPS_H

#include "sampler/ptrace/helper.h"
#include "sampler/tasks/collection.h"
#include "sampler/tasks/engine.h"

/* Borrows the helper. Its `collect` also takes the news of a launched command's end. */
struct engine *stops_open(struct collection *collection, struct helper *helper);

bool stops_were_made(const struct engine *engine);

#endif
