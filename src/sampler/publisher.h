/* The thread that names the collector's stacks, which can be slow, and passes the samples on. */
#ifndef TPROF_SAMPLER_PUBLISHER_H
#define TPROF_SAMPLER_PUBLISHER_H

#include "model/feed.h"
#include "unwind/raw_frames.h"

enum { SAMPLER_MAX_FEEDS = 2 };

struct publisher {
    struct feed *batches; /* from the collector */
    struct raw_frames *raw_frames;
    struct feed *feeds[SAMPLER_MAX_FEEDS];
    size_t feed_count;
};

/* The thread's function. It closes the feeds and returns once `batches` is closed. */
void *publisher_run(void *argument);

#endif
