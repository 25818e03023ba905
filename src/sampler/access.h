/* Whether a process can be sampled, and if not, the cause and the remedy. */
#ifndef TPROF_SAMPLER_ACCESS_H
#define TPROF_SAMPLER_ACCESS_H

#include "base/error.h"

#include <sys/types.h>

/* Whether this system tells the time that threads run, and allows ptrace if that is needed. */
bool access_check_system(bool needs_ptrace, struct error *error);

/* With `may_stop`, a process that has a tracer already is refused too. */
bool access_check_process(pid_t pid, bool may_stop, struct error *error);

#endif
