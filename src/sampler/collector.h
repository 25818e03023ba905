/* The thread that samples. It waits for nothing but its next tick. */
#ifndef TPROF_SAMPLER_COLLECTOR_H
#define TPROF_SAMPLER_COLLECTOR_H

#include "sampler/family.h"
#include "sampler/locks/reader.h"

struct collector {
    struct survey survey;
    struct family family;
    struct helper *helper;
    struct lock_watch locks;
    struct lock_reader *counts; /* NULL unless calls are counted */
    struct feed *batches; /* gets the raw profile a few times a second, and is closed at the end */
    int64_t duration;     /* zero for no limit */
    int stop;             /* becomes readable to ask for the end */
    bool target_ended;
};

/* The thread's function; its argument is the collector. */
void *collector_run(void *argument);

#endif
