/*
 * Turns entries and exits that each thread gives in order into slices and samples, as they come.
 * Events in any order need timeline.h, which has to hold the whole trace.
 */
#ifndef TPROF_IMPORT_BUILD_CALL_STREAM_H
#define TPROF_IMPORT_BUILD_CALL_STREAM_H

#include "import/io/reader.h"

struct call_stream;

enum call_stream_output {
    CALLS_WEIGHTS, /* the distance between events is a weight and no time */
    CALLS_SAMPLES,
    CALLS_SLICES, /* and samples */
};

struct call_stream *call_stream_new(struct import *import, metric_id metric,
                                    enum call_stream_output output);
void call_stream_free(struct call_stream *calls);

/* Gives the number by which the thread goes here: 0 for the first, and so on. */
uint32_t call_stream_add_thread(struct call_stream *calls, thread_id id);

/* Times are never negative. Where one steps back, no time passes until it has caught up. */
void call_stream_enter(struct call_stream *calls, uint32_t number, int64_t time, frame_id frame);
void call_stream_exit(struct call_stream *calls, uint32_t number, int64_t time, frame_id frame);

/* Lets time pass for the thread's open calls, which otherwise end with its last event. */
void call_stream_extend(struct call_stream *calls, uint32_t number, int64_t time);

/* False past the limit of depth. */
bool call_stream_finish(struct call_stream *calls);

#endif
