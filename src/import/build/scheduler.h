/* What the scheduler's events mean, whichever format they came in. */
#ifndef TPROF_IMPORT_BUILD_SCHEDULER_H
#define TPROF_IMPORT_BUILD_SCHEDULER_H

#include "import/build/sched_log.h"
#include "import/io/reader.h"

/* A prev_state as the kernel prints it, such as "S", "R+" or "D|K". */
enum thread_state scheduler_state_of_letters(struct span letters);

/* A raw prev_state. Linux 4.14 changed its bits. */
enum thread_state scheduler_state_of_bits(uint64_t bits, bool before_4_14);

/*
 * Turns the tasks' events, which it uses up, into the profile's threads, samples and slices.
 * `unit` and the result are as for a timeline.
 */
bool scheduler_replay(struct import *import, struct sched_log *sched, const char *unit);

#endif
