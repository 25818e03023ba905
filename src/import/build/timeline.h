/*
 * Turns a trace's calls, given in any order, and its scheduling states into slices and samples.
 * Each thread's time is cut at every change of stack or state.
 */
#ifndef TPROF_IMPORT_BUILD_TIMELINE_H
#define TPROF_IMPORT_BUILD_TIMELINE_H

#include "import/io/reader.h"

struct timeline;

/* `unit` is UNIT_NANOSECONDS or UNIT_TICKS. Times may be negative; they are then all shifted. */
struct timeline *timeline_new(struct import *import, const char *unit);
void timeline_free(struct timeline *timeline);

/* Events of one thread with one time count in the order given. */
void timeline_enter(struct timeline *timeline, thread_id thread, int64_t time, frame_id frame);

/*
 * Ends calls as open_calls.h says. A call that never ends lasts, in the samples, until its thread's
 * last event, but makes no slice.
 */
void timeline_exit(struct timeline *timeline, thread_id thread, int64_t time, frame_id frame);

/*
 * A call whose length is known; it nests among the others by its times. Of two with one start the
 * longer, or else the first given, is the caller. It is cut where it would outlast its caller.
 */
void timeline_call(struct timeline *timeline, thread_id thread, int64_t start, int64_t length,
                   frame_id frame);

/* The same, but a call that it would outlast ends where it starts, unless that is the outermost. */
void timeline_overriding_call(struct timeline *timeline, thread_id thread, int64_t start,
                              int64_t length, frame_id frame);

/*
 * The thread is in this context's state until its next one; NO_CONTEXT is unknown. A thread's
 * states must come in order of time. Its last has no end, and is left out. Time in a known state
 * outside any call goes on `stack`, which is EMPTY_STACK unless the source sampled one.
 */
void timeline_state(struct timeline *timeline, thread_id thread, int64_t time, context_id context,
                    stack_id stack);

/*
 * Finishes one thread early, to free its events. That rules out a shift, so it is only for
 * sources without negative times. False as for timeline_finish.
 */
bool timeline_flush(struct timeline *timeline, thread_id thread);

/*
 * Adds the samples and slices to the profile, with the metric wall, and with cpu and offcpu too
 * where states were given. False, with the import's error set, past a limit.
 */
bool timeline_finish(struct timeline *timeline);

#endif
