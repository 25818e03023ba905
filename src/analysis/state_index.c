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
    uint32_t near;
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

static bool is_before(const struct state_index *index, uint32_t row, uint32_t lane, int64_t time)
{
    const struct run_of_time *run = &index->layout.runs.items[row];

    return run->lane < lane || (run->lane == lane && run->to <= time);
}

/* The first run that is not wholly before this time on this lane. The search widens from `near`. */
static uint32_t find_run(const struct state_index *index, uint32_t near, uint32_t lane,
                         int64_t time)
{
    const uint32_t count = index->layout.runs.count;
    uint32_t low = near, high = near;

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
    return low;
}

/* Stretches are mostly asked for in the order of their lane. */
static struct stretch locate(const struct state_index *index, struct stretch stretch)
{
    uint32_t *last_found = &index->last_found[stretch.lane];

    stretch.near = *last_found = find_run(index, *last_found, stretch.lane, stretch.from);
    return stretch;
}

struct stretch state_index_slice(const struct state_index *index, const struct slice *slice)
{
    const struct window window = index->layout.analysis->selection.window[SIDE_NOW];
    const int64_t from = MAX(slice->start, window.from);
    const int64_t to = MAX(from, MIN(slice->start + slice->length, window.to));

    return locate(index, (struct stretch){
                             from, to, .lane = index->layout.lane_of_thread.items[slice->thread]});
}

struct stretch state_index_node(const struct state_index *index, node_id node)
{
    return locate(index, index->layout.nodes.items[node]);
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

/* Adds the runs [first, end): whole blocks by their running totals, and the others one by one. */
static void add_runs(const struct state_index *index, struct totals *totals, uint32_t first,
                     uint32_t end)
{
    while (first < end) {
        if (first % BLOCK != 0 || end - first < BLOCK) {
            const struct run_of_time *run = &index->layout.runs.items[first++];
            add_to_totals(index, totals, run->cause, run->to - run->from);
            continue;
        }
        for (unsigned group = 0; group <= GROUP_EXCLUDED; group++)
            totals->of[group] += index->totals.items[end / BLOCK].of[group] -
                                 index->totals.items[first / BLOCK].of[group];
        first = end - end % BLOCK;
    }
}

/* A stretch as its parts of two runs, and the whole runs [first, end) between them. */
struct parts {
    struct share head, tail;
    uint32_t first, end;
};

static struct parts parts_of(const struct state_index *index, struct stretch stretch)
{
    const uint32_t first = find_run(index, stretch.near, stretch.lane, stretch.from);
    const uint32_t last = find_run(index, first, stretch.lane, stretch.to);

    if (last == first)
        return (struct parts){.head = overlap(index, first, stretch)};
    return (struct parts){overlap(index, first, stretch), overlap(index, last, stretch), first + 1,
                          last};
}

/* The time of `length` that the parts leave is unknown. */
static struct totals totals_of(const struct state_index *index, struct parts parts, int64_t length)
{
    struct totals totals = {0};

    add_to_totals(index, &totals, parts.head.cause, parts.head.time);
    add_runs(index, &totals, parts.first, parts.end);
    add_to_totals(index, &totals, parts.tail.cause, parts.tail.time);
    for (unsigned group = 0; group <= GROUP_EXCLUDED; group++)
        length -= (int64_t)totals.of[group];
    totals.of[STATES_UNKNOWN] = (uint64_t)length;
    return totals;
}

void state_index_add_times(const struct state_index *index, struct stretch stretch,
                           struct state_times *times)
{
    const struct totals totals =
        totals_of(index, parts_of(index, stretch), stretch.to - stretch.from);
    int64_t room = INT64_MAX - state_times_sum(times);

    for (enum state_group group = 0; group < STATE_GROUP_COUNT; group++) {
        const int64_t time = MIN((int64_t)totals.of[group], room);
        times->of[group] += time;
        room -= time;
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
    const struct parts parts = parts_of(index, stretch);
    const struct totals totals = totals_of(index, parts, stretch.to - stretch.from);

    sum_share(index, parts.head.cause, parts.head.time, factor);
    sum_runs(index, parts.first, parts.end, factor);
    sum_share(index, parts.tail.cause, parts.tail.time, factor);
    sum_share(index, CAUSE_UNKNOWN, (int64_t)totals.of[STATES_UNKNOWN], factor);
}

static struct sort_key boundary_key(const void *item, unsigned key, const void *context)
{
    const struct boundary *boundary = item;

    (void)context;
    return sort_ascending(key == 0 ? boundary->lane : boundary->time);
}

/* The runs that a short stretch is likely to need. */
static void prefetch_runs(const struct state_index *index, uint32_t near)
{
    enum { RUNS = 8 };

    for (uint32_t row = near - MIN(near, 1); row < MIN(near + RUNS, index->layout.runs.count);
         row += 2)
        memory_prefetch(&index->layout.runs.items[row]);
}

/* Goes over each time once, however many stretches cover it. */
static void sum_stretches(struct state_index *index, const struct stretch *stretches,
                          uint32_t count)
{
    enum { BOUNDARIES_AHEAD = 16 };
    int64_t open = 0;

    index->boundaries.count = 0;
    for (const struct stretch *stretch = stretches; stretch < stretches + count; stretch++) {
        ARRAY_PUSH(&index->boundaries,
                   (struct boundary){stretch->from, stretch->lane, stretch->near, true});
        ARRAY_PUSH(&index->boundaries,
                   (struct boundary){stretch->to, stretch->lane, stretch->near, false});
    }
    RADIX_SORT(&index->boundaries, &(struct sort_order){boundary_key, 2, NULL});
    for (uint32_t i = 0; i + 1 < index->boundaries.count; i++) {
        const struct boundary *here = &index->boundaries.items[i];
        if (index->boundaries.count - i > BOUNDARIES_AHEAD)
            prefetch_runs(index, here[BOUNDARIES_AHEAD].near);
        open += here->opens ? 1 : -1;
        if (open > 0 && here[1].time > here->time)
            sum_stretch(index, (struct stretch){here->time, here[1].time, here->lane, here->near},
                        open);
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
