#include "views/chart/lane.h"

#include "base/radix_sort.h"
#include "base/sort.h"
#include "base/units.h"

#include <sys/param.h>

enum { MOST_CALLS = 8000000, INTERVALS_WITHOUT_ORDER = 8 };
enum { PIECES_AHEAD = 16, BRANCHES_AHEAD = 4 };

/* A sample, on its way to a stretch of time that is its alone. */
struct piece {
    int64_t from, to, weight;
    node_id node;
    bool is_exact; /* a trace gave its ends, so a gap after it is real */
};

struct pieces {
    struct piece *items;
    uint32_t count, capacity;
};

void lanes_init(struct lanes *lanes, const struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    const struct tree *tree = &analysis->tree;

    *lanes = (struct lanes){.span = selection_span(&analysis->selection, profile)};
    if (profile->origin.rate)
        lanes->resolution = INTERVALS_WITHOUT_ORDER * (profile->clock_hz / profile->origin.rate);
    threads_init(&lanes->threads, analysis);
    lanes->level = memory_zeroed(tree_size(tree), sizeof *lanes->level);
    lanes->level[TRIE_ROOT] = NO_INDEX;
    for (node_id node = 1; node < tree_size(tree); node++)
        lanes->level[node] = lanes->level[tree_parent(tree, node)] +
                             (profile->frames.items[tree_frame(tree, node)].kind != FRAME_THREAD);
    if (profile->slices.count == 0)
        return;
    lanes->first_slice = memory_zeroed(profile->threads.count, sizeof(slice_id));
    lanes->next_slice = memory_zeroed(profile->slices.count, sizeof(slice_id));
    for (thread_id thread = 0; thread < profile->threads.count; thread++)
        lanes->first_slice[thread] = NO_INDEX;
    for (slice_id id = profile->slices.count; id-- > 0;) {
        const struct slice *slice = &profile->slices.items[id];
        if (slice->length == 0 || analysis_slice_node(analysis, slice) == NO_INDEX)
            continue;
        lanes->next_slice[id] = lanes->first_slice[slice->thread];
        lanes->first_slice[slice->thread] = id;
    }
}

void lanes_free(struct lanes *lanes)
{
    threads_free(&lanes->threads);
    free(lanes->level);
    free(lanes->first_slice);
    free(lanes->next_slice);
    *lanes = (struct lanes){0};
}

static bool has_slices(const struct lanes *lanes, thread_id thread)
{
    return lanes->first_slice && lanes->first_slice[thread] != NO_INDEX;
}

bool lanes_have_calls(const struct lanes *lanes, thread_id thread)
{
    const struct sample *samples = lanes->threads.analysis->profile->samples.items;

    for (sample_id id = lanes->threads.summaries[thread].first; id != NO_INDEX;
         id = lanes->threads.next[id])
        if (samples[id].stack != EMPTY_STACK && samples[id].start != NO_TIME)
            return true;
    return has_slices(lanes, thread);
}

uint32_t call_list_find(const struct call_list *calls, int64_t time)
{
    uint32_t low = 0, high = calls->count;

    while (low < high) {
        const uint32_t middle = low + (high - low) / 2;
        if (calls->items[middle].to <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct call_list *level_of(struct lane *lane, const struct lanes *lanes, node_id node)
{
    if (lanes->level[node] >= lane->levels.count)
        ARRAY_EXTEND(&lane->levels, (size_t)lanes->level[node] + 1);
    return &lane->levels.items[lanes->level[node]];
}

static void add_call(struct call_list *calls, struct lanes *lanes, struct call call)
{
    ARRAY_PUSH(calls, call);
    lanes->calls++;
}

/* Adds a call that is later than the others, perhaps in place of the last. */
static void append_call(struct call_list *calls, struct lanes *lanes, struct call call)
{
    if (lanes->is_thinned && calls->count > 1 &&
        call.from - calls->items[calls->count - 2].to < lanes->grain)
        ARRAY_LAST(calls) = call;
    else
        add_call(calls, lanes, call);
}

static void thin_out(struct lane *lane, struct lanes *lanes)
{
    lanes->is_thinned = true;
    for (uint32_t level = 0; level < lane->levels.count; level++) {
        struct call_list *calls = &lane->levels.items[level];
        const uint32_t count = calls->count;

        lanes->calls -= count;
        calls->count = 0;
        for (uint32_t i = 0; i < count; i++)
            append_call(calls, lanes, calls->items[i]);
    }
}

static int by_start(const void *left, const void *right, void *context)
{
    const struct call *a = left, *b = right;

    (void)context;
    return a->from != b->from ? COMPARE(a->from, b->from) : COMPARE(b->to, a->to);
}

/* Folded recursion brings nested slices to one level, where the outer one stands for them. */
static void add_slices(struct lane *lane, struct lanes *lanes)
{
    const struct analysis *analysis = lanes->threads.analysis;

    for (slice_id id = lanes->first_slice[lane->thread]; id != NO_INDEX;
         id = lanes->next_slice[id]) {
        const struct slice *slice = &analysis->profile->slices.items[id];
        const struct call call = {MAX(slice->start, lanes->span.from),
                                  MIN(slice->start + slice->length, lanes->span.to),
                                  analysis_slice_node(analysis, slice), false};
        if (call.from < call.to)
            add_call(level_of(lane, lanes, call.node), lanes, call);
    }
    for (uint32_t level = 0; level < lane->levels.count; level++) {
        struct call_list *calls = &lane->levels.items[level];
        uint32_t kept = 0;
        ARRAY_SORT(calls, by_start, NULL);
        for (uint32_t i = 0; i < calls->count; i++) {
            struct call call = calls->items[i];
            call.from = kept ? MAX(call.from, calls->items[kept - 1].to) : call.from;
            if (call.from < call.to)
                calls->items[kept++] = call;
        }
        calls->count = kept;
    }
}

static int by_time(const void *left, const void *right, void *context)
{
    const struct piece *a = left, *b = right;

    (void)context;
    if (a->from != b->from)
        return COMPARE(a->from, b->from);
    return a->to != b->to ? COMPARE(b->to, a->to) : COMPARE(a->node, b->node);
}

static int by_node(const void *left, const void *right, void *context)
{
    (void)context;
    return COMPARE(((const struct piece *)left)->node, ((const struct piece *)right)->node);
}

static struct sort_key value_of(const void *item, unsigned key, const void *context)
{
    (void)key;
    (void)context;
    return sort_ascending(*(const int64_t *)item);
}

/* Pieces mostly come in order, but for those of one start. */
static void sort_pieces(struct pieces *pieces)
{
    struct piece *const last = pieces->items + pieces->count;

    SORT_BY_TIME(pieces);
    for (struct piece *begin = pieces->items, *end; begin < last; begin = end) {
        for (end = begin + 1; end < last && end->from == begin->from;)
            end++;
        array_sort(begin, (size_t)(end - begin), sizeof *begin, by_time, NULL);
    }
}

static void list_pieces(const struct lanes *lanes, thread_id thread, struct pieces *pieces)
{
    const struct analysis *analysis = lanes->threads.analysis;

    for (sample_id id = lanes->threads.summaries[thread].first; id != NO_INDEX;
         id = lanes->threads.next[id]) {
        const struct sample *sample = &analysis->profile->samples.items[id];
        const int64_t weight = profile_weight(analysis->profile, id, analysis->wall);
        if (sample->start != NO_TIME && weight > 0)
            ARRAY_PUSH(pieces, (struct piece){sample->start, sample->start + sample->length, weight,
                                              sample->stack == EMPTY_STACK
                                                  ? TRIE_ROOT
                                                  : analysis_node(analysis, thread, sample->stack),
                                              sample->length && !sample->observations &&
                                                  !analysis->profile->origin.sampled});
    }
    if (pieces->count > 0)
        sort_pieces(pieces);

    /* One observation is a sample for each state that the thread was in. */
    uint32_t kept = 0;
    for (uint32_t i = 0; i < pieces->count; i++) {
        if (kept && by_time(&pieces->items[kept - 1], &pieces->items[i], NULL) == 0)
            pieces->items[kept - 1].weight += pieces->items[i].weight;
        else
            pieces->items[kept++] = pieces->items[i];
    }
    pieces->count = kept;
}

/* The median time from one sample to the next; zero for fewer than two. */
static int64_t usual_interval(const struct pieces *pieces)
{
    ARRAY(int64_t) gaps = {0};

    for (uint32_t i = 1; i < pieces->count; i++)
        if (pieces->items[i].from > pieces->items[i - 1].from)
            ARRAY_PUSH(&gaps, pieces->items[i].from - pieces->items[i - 1].from);
    RADIX_SORT(&gaps, &(struct sort_order){value_of, .key_count = 1});

    const int64_t median = gaps.count ? gaps.items[(gaps.count - 1) / 2] : 0;
    ARRAY_FREE(&gaps);
    return median;
}

/*
 * A sample without a length lasts its weight if that is a time, and else the usual interval. A gap
 * shorter than that, or than `longest_gap`, is the sampler's jitter, and is closed.
 */
static void give_lengths(struct pieces *pieces, bool weighs_time, int64_t longest_gap)
{
    const int64_t usual = MAX(1, usual_interval(pieces));
    struct piece *furthest = pieces->items;

    for (uint32_t i = 0; i < pieces->count; i++) {
        struct piece *piece = &pieces->items[i];
        const int64_t next = i + 1 < pieces->count ? piece[1].from : OPEN_END;
        const int64_t interval = weighs_time ? MIN(piece->weight, usual) : usual;
        if (piece->to == piece->from)
            piece->to += MIN(weighs_time ? piece->weight : usual, next - piece->from);
        if (piece->to >= furthest->to)
            furthest = piece;
        if (!furthest->is_exact && next != OPEN_END && next > furthest->to &&
            next - furthest->to < MAX(interval, longest_gap))
            furthest->to = next;
    }
}

/* Continues the calls that end where the piece begins, as far as its stack has them. */
static void add_piece(struct lane *lane, struct lanes *lanes, node_id node, struct window time)
{
    const struct tree *tree = &lanes->threads.analysis->tree;

    time = (struct window){MAX(time.from, lanes->span.from), MIN(time.to, lanes->span.to)};
    for (; time.from < time.to && lanes->level[node] != NO_INDEX; node = tree_parent(tree, node)) {
        struct call_list *calls = level_of(lane, lanes, node);
        if (calls->count && ARRAY_LAST(calls).node == node && ARRAY_LAST(calls).to == time.from)
            ARRAY_LAST(calls).to = time.to;
        else
            append_call(calls, lanes, (struct call){time.from, time.to, node, false});
    }
}

/* Merged samples of one stack have far less weight than length, with other stacks in between. */
static bool is_merged(const struct lanes *lanes, const struct piece *piece, const struct piece *end,
                      bool weighs_time)
{
    const int64_t length = piece->to - piece->from;

    if (length <= lanes->resolution)
        return false;
    return weighs_time ? piece->weight < length - length / 4
                       : piece + 1 < end && piece[1].from < piece->to;
}

static void divide_by_weight(struct piece *pieces, uint32_t count, struct window time)
{
    int64_t sum = 0, so_far = 0;

    array_sort(pieces, count, sizeof *pieces, by_node, NULL);
    for (uint32_t i = 0; i < count; i++)
        sum += pieces[i].weight;
    for (uint32_t i = 0; i < count; i++) {
        pieces[i].from = time.from + units_scale(time.to - time.from, so_far, sum);
        so_far += pieces[i].weight;
        pieces[i].to = time.from + units_scale(time.to - time.from, so_far, sum);
    }
}

/* Samples of one and the same time, and all that lie within merged ones, divide that time. */
static void divide_shared_time(struct lane *lane, const struct lanes *lanes, struct pieces *pieces,
                               bool weighs_time)
{
    struct piece *const last = pieces->items + pieces->count;

    for (struct piece *begin = pieces->items, *end; begin < last; begin = end) {
        const bool merged = is_merged(lanes, begin, last, weighs_time);
        struct window time = {begin->from, begin->to};
        for (end = begin + 1; end < last; end++) {
            if (merged && end->from < time.to && is_merged(lanes, end, last, weighs_time))
                time.to = MAX(time.to, end->to);
            else if (merged ? end->to > time.to : end->from != time.from || end->to != time.to)
                break;
        }
        divide_by_weight(begin, (uint32_t)(end - begin), time);
        time.from = lane->merged.count ? MAX(time.from, ARRAY_LAST(&lane->merged).to) : time.from;
        if (merged && time.from < time.to &&
            (begin->node != end[-1].node || (end < last && end->from < time.to)))
            ARRAY_PUSH(&lane->merged, (struct call){time.from, time.to, TRIE_ROOT, true});
    }
    sort_pieces(pieces);
}

/* The way to the root waits for memory at each branch, so a few pieces take each step together. */
static void prefetch_callers(const struct lanes *lanes, const struct piece *pieces, uint32_t count)
{
    const struct trie *shape = lanes->threads.analysis->tree.shape;
    node_id nodes[PIECES_AHEAD];

    for (uint32_t i = 0; i < count; i++)
        nodes[i] = pieces[i].node;
    for (int step = 0; step < BRANCHES_AHEAD; step++) {
        for (uint32_t i = 0; i < count; i++) {
            memory_prefetch(&shape->nodes.items[nodes[i]]);
            memory_prefetch(&lanes->level[nodes[i]]);
        }
        for (uint32_t i = 0; i < count; i++) {
            while (shape->nodes.items[nodes[i]].parent + 1 == nodes[i])
                nodes[i]--;
            nodes[i] = shape->nodes.items[nodes[i]].parent;
        }
    }
}

/* A sample that lies within another interrupts it; two that overlap meet halfway. */
static void add_pieces(struct lane *lane, struct lanes *lanes, const struct pieces *pieces)
{
    struct pieces open = {0};
    int64_t done = 0;

    for (uint32_t i = 0; i <= pieces->count && lanes->calls < MOST_CALLS; i++) {
        const struct piece next =
            i < pieces->count ? pieces->items[i] : (struct piece){.from = OPEN_END, .to = OPEN_END};
        if (i % PIECES_AHEAD == 0)
            prefetch_callers(lanes, pieces->items + i, MIN(PIECES_AHEAD, pieces->count - i));
        for (; open.count; open.count--) {
            const struct piece top = ARRAY_LAST(&open);
            const int64_t until = top.to <= next.from ? top.to
                                  : top.to >= next.to ? next.from
                                                      : next.from + (top.to - next.from) / 2;
            add_piece(lane, lanes, top.node, (struct window){done, until});
            done = MAX(done, until);
            if (top.to > next.from)
                break;
        }
        done = MAX(done, next.from);
        ARRAY_PUSH(&open, next);
        if (lanes->calls >= MOST_CALLS && lanes->grain > 0 && !lanes->is_thinned)
            thin_out(lane, lanes);
    }
    ARRAY_FREE(&open);
}

static bool is_within(const struct call_list *stretches, int64_t time)
{
    const uint32_t next = call_list_find(stretches, time);

    return next < stretches->count && stretches->items[next].from < time;
}

static void mark_merged(struct lane *lane)
{
    for (uint32_t level = 0; lane->merged.count && level < lane->levels.count; level++) {
        for (uint32_t i = 0; i < lane->levels.items[level].count; i++) {
            struct call *call = &lane->levels.items[level].items[i];
            call->merged =
                is_within(&lane->merged, call->from) || is_within(&lane->merged, call->to);
        }
    }
}

static void add_samples(struct lane *lane, struct lanes *lanes)
{
    const struct analysis *analysis = lanes->threads.analysis;
    const struct profile *profile = analysis->profile;
    const bool weighs_time =
        profile->clock_hz == NS_PER_SECOND &&
        span_is(profile_span(profile, profile->metrics.items[analysis->wall].unit),
                UNIT_NANOSECONDS);
    struct pieces pieces = {0};

    list_pieces(lanes, lane->thread, &pieces);
    if (pieces.count == 0)
        return;
    divide_shared_time(lane, lanes, &pieces, weighs_time);
    /* tprof samples a thread in every state, so a gap is only the luck of the draw. */
    give_lengths(&pieces, weighs_time,
                 profile->origin.sampled && !query_drops_stacks(analysis->query)
                     ? OPEN_END
                     : lanes->resolution / 2);
    add_pieces(lane, lanes, &pieces);
    mark_merged(lane);
    ARRAY_FREE(&pieces);
}

bool lane_init(struct lane *lane, struct lanes *lanes, thread_id thread)
{
    *lane = (struct lane){.thread = thread};
    if (has_slices(lanes, thread)) {
        add_slices(lane, lanes);
        return true;
    }
    add_samples(lane, lanes);
    return lanes->calls < MOST_CALLS;
}

void lane_free(struct lane *lane)
{
    for (uint32_t level = 0; level < lane->levels.count; level++)
        ARRAY_FREE(&lane->levels.items[level]);
    ARRAY_FREE(&lane->levels);
    ARRAY_FREE(&lane->merged);
}
