/*
 * Turns entries and exits that each thread gives in order into slices and samples, as they come.
 * It mends them by the rules of timeline.h, which has to hold a whole trace to put it in order.
 */
#ifndef TPROF_IMPORT_BUILD_CALLS_H
#define TPROF_IMPORT_BUILD_CALLS_H

#include "import/io/reader.h"

struct calls;

/* Unless the metric is one of time, the distance between events is a weight and no more. */
struct calls *calls_new(struct import *import, metric_id metric, bool is_time);
void calls_free(struct calls *calls);

/* Gives the number by which the thread goes here: 0 for the first, and so on. */
uint32_t calls_add_thread(struct calls *calls, thread_id thread);

/* Times are never negative. Where one steps back, no time passes until it has caught up. */
void calls_enter(struct calls *calls, uint32_t number, int64_t time, frame_id frame);
void calls_exit(struct calls *calls, uint32_t number, int64_t time, frame_id frame);

/* Lets time pass for the thread's open calls, which otherwise end with its last event. */
void calls_extend(struct calls *calls, uint32_t number, int64_t time);

/* False past the limit of depth. */
bool calls_finish(struct calls *calls);

#endif
