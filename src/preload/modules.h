/* Tells tprof which file an address belongs to, so that it has a name after the process is gone. */
#ifndef TPROF_PRELOAD_MODULES_H
#define TPROF_PRELOAD_MODULES_H

#include "preload/counters.h"

void modules_init(void);

/* Module zero for the heap and the stacks. It takes no lock, and leaves errno alone. */
struct counted_place modules_locate(struct counters *counters, uint64_t address);

#endif
