/* Whether a process can be sampled, and if not, the cause and the remedy. */
#ifndef TPROF_SAMPLER_ACCESS_H
#define TPROF_SAMPLER_ACCESS_H

#include "base/error.h"

#include <sys/types.h>

/* Whether /proc is that of tprof's own pid namespace, and tells the time that threads run. */
bool access_check_system(struct error *error);

bool access_check_ptrace(struct error *error);

/* Whether a command that tprof starts may be traced. */
bool access_check_launch(struct error *error);

/* With `may_stop`, a process that has a tracer already is refused too. */
bool access_check_process(pid_t pid, bool may_stop, struct error *error);

#endif
