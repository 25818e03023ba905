/* The engine that the user chose. `auto` has the timer catch a thread where that serves, and else
 * stops. */
#ifndef TPROF_SAMPLER_ENGINES_H
#define TPROF_SAMPLER_ENGINES_H

#include "sampler/options.h"
#include "sampler/ptrace/stops.h"

/* NULL if perf was chosen and is refused. */
struct engine *engines_open(enum engine_choice choice, struct collection *collection,
                            struct helper *helper, struct error *error);

#endif
