#include "import/perfetto/perfetto_clocks.h"

#include "base/protobuf.h"
#include "model/ids.h"

enum { SNAPSHOT_CLOCK = 1, SNAPSHOT_PRIMARY = 2 };
enum { READING_CLOCK = 1, READING_TIME, READING_INCREMENTAL, READING_UNIT };

/* Each sequence has its own clocks in this range; those below it are the system's. */
enum { FIRST_OWN_CLOCK = 64, LAST_OWN_CLOCK = 127 };

struct reading {
    uint32_t clock;
    uint64_t time, unit;
    bool incremental;
};

struct snapshot {
    ARRAY(struct reading) readings;
    uint32_t primary;
};

void perfetto_clocks_free(struct perfetto_clocks *clocks)
{
    for (uint32_t row = 0; row < clocks->rows.count; row++)
        ARRAY_FREE(&clocks->rows.items[row].anchors);
    ARRAY_FREE(&clocks->rows);
    map_free(&clocks->row_of_key);
}

static uint64_t key_of(uint32_t sequence, uint32_t clock)
{
    return hash_pair(clock >= FIRST_OWN_CLOCK && clock <= LAST_OWN_CLOCK ? sequence : 0, clock);
}

static struct perfetto_clock *find_clock(const struct perfetto_clocks *clocks, uint32_t sequence,
                                         uint32_t clock)
{
    const uint32_t row = map_get(&clocks->row_of_key, key_of(sequence, clock));

    return row == NO_INDEX ? NULL : &clocks->rows.items[row];
}

/* By the last anchor at or before the reading, or else the first. */
static uint64_t apply_anchors(const struct perfetto_clock *clock, uint64_t nanoseconds)
{
    uint32_t low = 0, high = clock->anchors.count;

    while (high - low > 1) {
        const uint32_t middle = low + (high - low) / 2;
        if (clock->anchors.items[middle].reading <= nanoseconds)
            low = middle;
        else
            high = middle;
    }
    return nanoseconds + clock->anchors.items[low].offset;
}

static bool parse_reading(struct span message, struct reading *reading)
{
    struct protobuf_reader reader = protobuf_reader(message);

    *reading = (struct reading){.unit = 1};
    for (struct protobuf_field field; protobuf_next(&reader, &field);) {
        if (field.number == READING_CLOCK)
            reading->clock = (uint32_t)field.value;
        else if (field.number == READING_TIME)
            reading->time = field.value;
        else if (field.number == READING_INCREMENTAL)
            reading->incremental = field.value != 0;
        else if (field.number == READING_UNIT && field.value > 0)
            reading->unit = field.value;
    }
    return !reader.damaged;
}

static bool parse_snapshot(struct span message, struct snapshot *snapshot)
{
    struct protobuf_reader reader = protobuf_reader(message);
    struct reading reading;

    for (struct protobuf_field field; protobuf_next(&reader, &field);) {
        if (field.number == SNAPSHOT_PRIMARY)
            snapshot->primary = (uint32_t)field.value;
        if (field.number != SNAPSHOT_CLOCK)
            continue;
        if (!parse_reading(field.bytes, &reading))
            return false;
        ARRAY_PUSH(&snapshot->readings, reading);
    }
    return !reader.damaged;
}

/* The snapshot's moment in the trace's clock, by the reading that tells it best. */
static uint64_t moment_of(const struct perfetto_clocks *clocks, uint32_t sequence,
                          const struct snapshot *snapshot)
{
    enum { ANY = 1, OF_THE_SYSTEM, RELATED } best = 0;
    uint64_t moment = 0;

    for (uint32_t i = 0; i < snapshot->readings.count; i++) {
        const struct reading *reading = &snapshot->readings.items[i];
        const struct perfetto_clock *clock = find_clock(clocks, sequence, reading->clock);
        const uint64_t nanoseconds = reading->time * reading->unit;
        const unsigned worth = reading->clock >= FIRST_OWN_CLOCK ? ANY
                               : clock                           ? RELATED
                                                                 : OF_THE_SYSTEM;
        if (reading->clock == clocks->primary)
            return nanoseconds;
        if (worth > best) {
            best = worth;
            moment = clock ? apply_anchors(clock, nanoseconds) : nanoseconds;
        }
    }
    return moment;
}

static void add_anchor(struct perfetto_clocks *clocks, uint32_t sequence,
                       const struct reading *reading, uint64_t moment)
{
    uint32_t *row = map_slot(&clocks->row_of_key, key_of(sequence, reading->clock));
    const uint64_t nanoseconds = reading->time * reading->unit;

    if (*row == NO_INDEX) {
        *row = clocks->rows.count;
        ARRAY_PUSH(&clocks->rows, (struct perfetto_clock){0});
    }

    struct perfetto_clock *clock = &clocks->rows.items[*row];
    clock->unit = reading->unit;
    clock->last = reading->time;
    clock->incremental = reading->incremental;
    while (clock->anchors.count > 0 && ARRAY_LAST(&clock->anchors).reading >= nanoseconds)
        clock->anchors.count--;
    ARRAY_PUSH(&clock->anchors, (struct perfetto_anchor){nanoseconds, moment - nanoseconds});
}

bool perfetto_clocks_snapshot(struct perfetto_clocks *clocks, uint32_t sequence,
                              struct span message)
{
    struct snapshot snapshot = {0};
    const bool whole = parse_snapshot(message, &snapshot);

    if (whole) {
        if (clocks->primary == 0)
            clocks->primary = snapshot.primary ? snapshot.primary : PERFETTO_CLOCK_BOOTTIME;

        const uint64_t moment = moment_of(clocks, sequence, &snapshot);
        for (uint32_t i = 0; i < snapshot.readings.count; i++)
            add_anchor(clocks, sequence, &snapshot.readings.items[i], moment);
    }
    ARRAY_FREE(&snapshot.readings);
    return whole;
}

int64_t perfetto_clocks_convert(struct perfetto_clocks *clocks, uint32_t sequence, uint32_t clock,
                                uint64_t reading)
{
    struct perfetto_clock *known =
        clock == 0 || clock == clocks->primary ? NULL : find_clock(clocks, sequence, clock);
    uint64_t time = reading;

    if (known) {
        known->last = known->incremental ? known->last + reading : reading;
        time = apply_anchors(known, known->last * known->unit);
    } else if (clock >= FIRST_OWN_CLOCK && clock != clocks->primary) {
        return NO_TIME;
    }
    return time < INT64_MAX ? (int64_t)time : NO_TIME;
}
