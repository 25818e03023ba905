/*
 * Sums by group of states come from running totals. Sums
 * by cause, of which there may be any number, come from a pyramid of blocks that each list the
 * causes within them, so that a sum costs in proportion to the causes that it finds.
 */
#include "analysis/state_index.h"

#include "base/radix_sort.h"

#include <sys/param.h>

enum { BLOCK = 16, MOST_LEVELS = 8 };

/* Beside the groups of states, running totals have a place for excluded time. */
enum { GROUP_EXCLUDED = STATE_GROUP_COUNT };

struct totals {
    uint64_t of[GROUP_EXCLUDED + 1]; /* only differences are used, so they may wrap */
};

struct share {
    int64_t time;
    uint32_t cause;
};

/* Block i of a level sums up BLOCK blocks of the level below, or runs. */
struct level {
    ARRAY(struct share) shares;
    struct index_list firsts; /* by block, and one past the last */
};

struct boundary {
    int64_t time;
    uint32_t lane;
    bool opens;
};

struct state_index {
    struct state_runs layout;
    ARRAY(struct totals) totals; /* before each BLOCK runs */
    struct level levels[MOST_LEVELS];
    uint32_t *last_found; /* by lane; it changes no answer */

    /* A sum in the making: the time by cause, and the causes that have any. */
    int64_t *sums;
    struct index_list summed;
    ARRAY(struct boundary) boundaries;
};

static void add_time(int64_t *sum, int64_t time, int64_t factor)
{
    if (__builtin_mul_overflow(time, factor, &time) || __builtin_add_overflow(*sum, time, sum))
        *sum = INT64_MAX;
}

static void add_to_totals(const struct state_index *index, struct totals *totals, uint32_t cause,
                          int64_t time)
{
    const unsigned group = cause == CAUSE_EXCLUDED
                               ? GROUP_EXCLUDED
                               : state_group_of(index->layout.causes.items[cause].state);

    totals->of[group] += (uint64_t)time;
}

static void build_totals(struct state_index *index)
{
    struct totals totals = {0};

    for (uint32_t i = 0; i <= index->layout.runs.count; i++) {
        if (i % BLOCK == 0)
            ARRAY_PUSH(&index->totals, totals);
        if (i < index->layout.runs.count)
            add_to_totals(index, &totals, index->layout.runs.items[i].cause,
                          index->layout.runs.items[i].to - index->layout.runs.items[i].from);
    }
}

static void sum_share(struct state_index *index, uint32_t cause, int64_t time, int64_t factor)
{
    if (time > 0 && index->sums[cause] == 0)
        ARRAY_PUSH(&index->summed, cause);
    add_time(&index->sums[cause], time, factor);
}

/* Removes any one cause from the sum in the making. */
static struct share take_share(struct state_index *index)
{
    const uint32_t cause = index->summed.items[--index->summed.count];
    const struct share share = {index->sums[cause], cause};

    index->sums[cause] = 0;
    return share;
}

/* At height zero a block is one run. */
static void sum_block(struct state_index *index, unsigned height, uint32_t block, int64_t factor)
{
    if (height == 0) {
        const struct run_of_time *run = &index->layout.runs.items[block];
        sum_share(index, run->cause, run->to - run->from, factor);
        return;
    }

    const struct level *level = &index->levels[height - 1];
    for (uint32_t i = level->firsts.items[block]; i < level->firsts.items[block + 1]; i++)
        sum_share(index, level->shares.items[i].cause, level->shares.items[i].time, factor);
}

static void build_levels(struct state_index *index)
{
    uint32_t blocks = index->layout.runs.count / BLOCK;

    for (unsigned height = 0; blocks > 0; height++, blocks /= BLOCK) {
        struct level *level = &index->levels[height];
        ARRAY_PUSH(&level->firsts, 0);
        for (uint32_t block = 0; block < blocks; block++) {
            for (uint32_t part = 0; part < BLOCK; part++)
                sum_block(index, height, block * BLOCK + part, 1);
            while (index->summed.count > 0)
                ARRAY_PUSH(&level->shares, take_share(index));
            ARRAY_PUSH(&level->firsts, level->shares.count);
        }
    }
}

struct state_index *state_index_new(const struct analysis *analysis)
{
    struct state_index *index = memory_zeroed(1, sizeof *index);

    state_runs_init(&index->layout, analysis);
    index->sums = memory_zeroed(index->layout.causes.count, sizeof *index->sums);
    index->last_found = memory_zeroed(analysis->profile->threads.count, sizeof *index->last_found);
    build_totals(index);
    build_levels(index);
    return index;
}

void state_index_free(struct state_index *index)
{
    if (!index)
        return;
    for (unsigned height = 0; height < MOST_LEVELS; height++) {
        ARRAY_FREE(&index->levels[height].shares);
        ARRAY_FREE(&index->levels[height].firsts);
    }
    state_runs_free(&index->layout);
    ARRAY_FREE(&index->totals);
    ARRAY_FREE(&index->summed);
    ARRAY_FREE(&index->boundaries);
    free(index->sums);
    free(index->last_found);
    free(index);
}

struct stretch state_index_slice(const struct state_index *index, const struct slice *slice)
{
    const struct window window = index->layout.analysis->selection.window[SIDE_NOW];
    const int64_t from = MAX(slice->start, window.from);

    return (struct stretch){from, MAX(from, MIN(slice->start + slice->length, window.to)),
                            index->layout.lane_of_thread.items[slice->thread]};
}

struct stretch state_index_node(const struct state_index *index, node_id node)
{
    return index->layout.nodes.items[node];
}

static bool is_before(const struct state_index *index, uint32_t row, uint32_t lane, int64_t time)
{
    const struct run_of_time *run = &index->layout.runs.items[row];

    return run->lane < lane || (run->lane == lane && run->to <= time);
}

/*
 * The first run that is not wholly before this time on this lane. Times are mostly asked for in
 * order, so the search widens from the lane's last answer.
 */
static uint32_t find_run(const struct state_index *index, uint32_t lane, int64_t time)
{
    const uint32_t count = index->layout.runs.count;
    uint32_t low = index->last_found[lane], high = low;

    for (size_t step = 1; low > 0 && !is_before(index, low - 1, lane, time); step *= 2) {
        high = low - 1;
        low -= (uint32_t)MIN(step, low);
    }
    for (size_t step = 1; high < count && is_before(index, high, lane, time); step *= 2) {
        low = high + 1;
        high += (uint32_t)MIN(step, count - high);
    }
    while (low < high) {
        const uint32_t middle = low + (high - low) / 2;
        if (is_before(index, middle, lane, time))
            low = middle + 1;
        else
            high = middle;
    }
    return index->last_found[lane] = low;
}

/* The part of the run, if there is such a run, that lies within the stretch. */
static struct share overlap(const struct state_index *index, uint32_t row, struct stretch stretch)
{
    if (row >= index->layout.runs.count || index->layout.runs.items[row].lane != stretch.lane)
        return (struct share){0};

    const struct run_of_time *run = &index->layout.runs.items[row];
    return (struct share){MAX(0, MIN(run->to, stretch.to) - MAX(run->from, stretch.from)),
                          run->cause};
}

static struct totals totals_before(const struct state_index *index, uint32_t lane, int64_t time)
{
    const uint32_t row = find_run(index, lane, time);
    const struct share begun = overlap(index, row, (struct stretch){0, time, lane});
    struct totals totals = index->totals.items[row / BLOCK];

    for (uint32_t i = row - row % BLOCK; i < row; i++)
        add_to_totals(index, &totals, index->layout.runs.items[i].cause,
                      index->layout.runs.items[i].to - index->layout.runs.items[i].from);
    add_to_totals(index, &totals, begun.cause, begun.time);
    return totals;
}

void state_index_add_times(const struct state_index *index, struct stretch stretch,
                           struct state_times *times)
{
    const struct totals before = totals_before(index, stretch.lane, stretch.from);
    const struct totals after = totals_before(index, stretch.lane, stretch.to);
    int64_t unknown = stretch.to - stretch.from, room = INT64_MAX - state_times_sum(times);

    for (unsigned group = 0; group <= GROUP_EXCLUDED; group++)
        unknown -= (int64_t)(after.of[group] - before.of[group]);
    for (enum state_group group = 0; group < STATE_GROUP_COUNT; group++) {
        const int64_t time =
            group == STATES_UNKNOWN ? unknown : (int64_t)(after.of[group] - before.of[group]);
        times->of[group] += MIN(time, room);
        room -= MIN(time, room);
    }
}

static void sum_runs(struct state_index *index, uint32_t first, uint32_t end, int64_t factor)
{
    for (unsigned height = 0; first < end; height++, first /= BLOCK, end /= BLOCK) {
        while (first < end && first % BLOCK != 0)
            sum_block(index, height, first++, factor);
        while (first < end && end % BLOCK != 0)
            sum_block(index, height, --end, factor);
    }
}

static void sum_stretch(struct state_index *index, struct stretch stretch, int64_t factor)
{
    const uint32_t first = find_run(index, stretch.lane, stretch.from);
    const uint32_t last = find_run(index, stretch.lane, stretch.to);
    const struct share head = overlap(index, first, stretch), tail = overlap(index, last, stretch);
    struct state_times times = {0};

    sum_share(index, head.cause, head.time, factor);
    if (last > first) {
        sum_runs(index, first + 1, last, factor);
        sum_share(index, tail.cause, tail.time, factor);
    }
    state_index_add_times(index, stretch, &times);
    sum_share(index, CAUSE_UNKNOWN, times.of[STATES_UNKNOWN], factor);
}

static struct sort_key boundary_key(const void *item, unsigned key, const void *context)
{
    const struct boundary *boundary = item;

    (void)context;
    return sort_ascending(key == 0 ? boundary->lane : boundary->time);
}

/* Goes over each time once, however many stretches cover it. */
static void sum_stretches(struct state_index *index, const struct stretch *stretches,
                          uint32_t count)
{
    int64_t open = 0;

    index->boundaries.count = 0;
    for (const struct stretch *stretch = stretches; stretch < stretches + count; stretch++) {
        ARRAY_PUSH(&index->boundaries, (struct boundary){stretch->from, stretch->lane, true});
        ARRAY_PUSH(&index->boundaries, (struct boundary){stretch->to, stretch->lane, false});
    }
    RADIX_SORT(&index->boundaries, &(struct sort_order){boundary_key, 2, NULL});
    for (uint32_t i = 0; i + 1 < index->boundaries.count; i++) {
        const struct boundary *here = &index->boundaries.items[i];
        open += here->opens ? 1 : -1;
        if (open > 0 && here[1].time > here->time)
            sum_stretch(index, (struct stretch){here->time, here[1].time, here->lane}, open);
    }
}

static int compare_portions(const void *left, const void *right, void *context)
{
    const struct portion *a = left, *b = right;

    (void)context;
    if (a->time != b->time)
        return COMPARE(b->time, a->time);
    if (a->state != b->state)
        return COMPARE(a->state, b->state);
    return a->io_wait != b->io_wait ? COMPARE(a->io_wait, b->io_wait)
                                    : COMPARE(a->blocked_function, b->blocked_function);
}

void state_index_break_down(struct state_index *index, const struct stretch *stretches,
                            uint32_t count, struct breakdown *breakdown)
{
    sum_stretches(index, stretches, count);
    breakdown->count = 0;
    while (index->summed.count > 0) {
        const struct share share = take_share(index);
        const struct cause *cause = &index->layout.causes.items[share.cause];
        if (share.cause != CAUSE_EXCLUDED)
            ARRAY_PUSH(breakdown, (struct portion){share.time, cause->state, cause->io_wait,
                                                   cause->blocked_function});
    }
    ARRAY_SORT(breakdown, compare_portions, NULL);
}
