/* Converts the times of a Perfetto trace to its own clock, by the snapshots seen so far. */
#ifndef TPROF_IMPORT_PERFETTO_PERFETTO_CLOCKS_H
#define TPROF_IMPORT_PERFETTO_PERFETTO_CLOCKS_H

#include "base/map.h"
#include "base/span.h"

enum {
    PERFETTO_CLOCK_MONOTONIC = 3,
    PERFETTO_CLOCK_MONOTONIC_RAW = 5,
    PERFETTO_CLOCK_BOOTTIME = 6,
};

/* From `reading` on, in nanoseconds, the clock is behind the trace's by `offset`, modulo 2^64. */
struct perfetto_anchor {
    uint64_t reading, offset;
};

struct perfetto_clock {
    uint64_t unit;    /* in nanoseconds */
    uint64_t last;    /* what an incremental clock's next time is added to */
    bool incremental; /* its times are differences */
    ARRAY(struct perfetto_anchor) anchors;
};

/* Zeroed clocks have seen no snapshot. */
struct perfetto_clocks {
    uint32_t primary; /* the trace's clock; zero until a snapshot has settled it */
    ARRAY(struct perfetto_clock) rows;
    struct map row_of_key;
};

void perfetto_clocks_free(struct perfetto_clocks *clocks);

/* Reads a ClockSnapshot of this sequence. False if it is damaged. */
bool perfetto_clocks_snapshot(struct perfetto_clocks *clocks, uint32_t sequence,
                              struct span message);

/*
 * The time in the trace's clock; NO_TIME if it is out of range, or on a writer's own clock that no
 * snapshot has defined. Clock zero is the trace's. An incremental clock advances.
 */
int64_t perfetto_clocks_convert(struct perfetto_clocks *clocks, uint32_t sequence, uint32_t clock,
                                uint64_t reading);

#endif
