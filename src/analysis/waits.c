#include "analysis/waits.h"

#include "analysis/locks.h"
#include "analysis/state_times.h"

#include <sys/param.h>

struct builder {
    struct waits *waits;
    bool *idle_of_wait; /* by wait of the profile */
    struct map entry_of_key, waiter_of_key, threads_seen;
};

static bool is_idle_by_habit(enum wait_kind kind)
{
    return kind == WAIT_SLEEP || kind == WAIT_CHILD || kind == WAIT_PIPE;
}

/*
 * By wait, whether it is idle. For some kinds the sampler can only judge by a thread's habits, and
 * changes its mind as it learns them; there, most of an object's time decides for all of it.
 */
static bool *judge_idleness(const struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    int64_t *times = memory_zeroed(profile->waits.count, sizeof *times);
    bool *idle = memory_zeroed(profile->waits.count, sizeof *idle);
    struct map first_of_object = {0};

    for (sample_id id = 0; id < profile->samples.count; id++)
        times[profile->contexts.items[profile->samples.items[id].context].wait] +=
            MAX(profile_weight(profile, id, analysis->wall), 0);
    for (wait_id id = 0; id < profile->waits.count; id++) {
        const struct wait *wait = &profile->waits.items[id];
        uint32_t *twin = map_slot(&first_of_object, hash_pair(wait->kind, wait->name));
        idle[id] = wait->idle;
        if (*twin != NO_INDEX && is_idle_by_habit(wait->kind))
            idle[id] = idle[*twin] = times[id] > times[*twin] ? wait->idle : !wait->idle;
        *twin = id;
    }
    map_free(&first_of_object);
    free(times);
    return idle;
}

/* False if the context names nothing. A lock that tprof knows says more than its futex. */
static bool describe(const struct builder *builder, const struct context *context,
                     struct wait_entry *entry)
{
    const struct profile *profile = builder->waits->analysis->profile;
    const struct lock *lock = &profile->locks.rows.items[context->lock];

    *entry = (struct wait_entry){.what = profile->waits.items[context->wait]};
    entry->what.idle = builder->idle_of_wait[context->wait];
    if (context->throttled)
        entry->what = (struct wait){.kind = WAIT_THROTTLED};
    else if (context->lock != NO_LOCK)
        *entry = (struct wait_entry){
            .what = {WAIT_LOCK, lock->name,
                     entry->what.idle || lock_class_of(lock->kind) == CLASS_IDLE},
            .lock = context->lock};
    return context->throttled || context->lock != NO_LOCK || context->wait != NO_WAIT;
}

static uint32_t entry_for(struct builder *builder, const struct wait_entry *entry)
{
    const bool by_address = entry->lock != NO_LOCK && entry->what.name == EMPTY_STRING;
    const uint32_t sort = (entry->what.kind * 2 + entry->what.idle) * 2 + by_address;
    uint32_t *row = map_slot(&builder->entry_of_key,
                             hash_pair(sort, by_address ? entry->lock : entry->what.name));

    if (*row == NO_INDEX) {
        *row = builder->waits->entries.count;
        ARRAY_PUSH(&builder->waits->entries, *entry);
    }
    return *row;
}

static void add_waiter(struct builder *builder, struct waiter waiter)
{
    struct waits *waits = builder->waits;
    const struct thread *threads = waits->analysis->profile->threads.items;
    uint32_t *seen = map_slot(&builder->threads_seen, hash_pair(waiter.entry, waiter.thread));
    uint32_t *row = map_slot(&builder->waiter_of_key, hash_pair(waiter.entry, waiter.node));

    waits->entries.items[waiter.entry].wait += waiter.wait;
    waits->entries.items[waiter.entry].threads += *seen == NO_INDEX;
    *seen = true;
    if (*row == NO_INDEX) {
        *row = waits->waiters.count;
        ARRAY_PUSH(&waits->waiters, waiter);
        return;
    }

    struct waiter *known = &waits->waiters.items[*row];
    known->wait += waiter.wait;
    known->mixed |= threads[known->thread].name != threads[waiter.thread].name;
}

static void add_sample(struct builder *builder, sample_id id)
{
    struct waits *waits = builder->waits;
    const struct analysis *analysis = waits->analysis;
    const struct sample *sample = &analysis->profile->samples.items[id];
    const struct context *context = &analysis->profile->contexts.items[sample->context];
    const int64_t time = analysis_weight(analysis, SIDE_NOW, id, analysis->wall);
    const int64_t base =
        analysis->selection.compared ? analysis_weight(analysis, SIDE_BASE, id, analysis->wall) : 0;
    const node_id node =
        time || base ? analysis_node(analysis, sample->thread, sample->stack) : NO_INDEX;
    struct wait_entry entry;

    if (node == NO_INDEX)
        return;

    const bool is_named = describe(builder, context, &entry);
    const enum state_group group = state_group_of(context->state);
    *(entry.what.idle ? &waits->idle : &waits->working) += time;
    if (!is_named) {
        waits->unexplained += group == STATES_SLEEPING || group == STATES_DISK ? time : 0;
        return;
    }

    const uint32_t row = entry_for(builder, &entry);
    waits->entries.items[row].base += base;
    if (time)
        add_waiter(builder, (struct waiter){row, node, sample->thread, sample->stack, false, time});
}

static int compare_waiters(const void *left, const void *right, void *context)
{
    const struct waiter *a = left, *b = right;

    (void)context;
    if (a->entry != b->entry)
        return COMPARE(a->entry, b->entry);
    return a->wait != b->wait ? COMPARE(b->wait, a->wait) : COMPARE(a->node, b->node);
}

static int compare_entries(const void *left, const void *right, void *context)
{
    const struct wait_entry *a = left, *b = right;

    (void)context;
    if (a->what.idle != b->what.idle)
        return COMPARE(a->what.idle, b->what.idle);
    if (a->wait != b->wait)
        return COMPARE(b->wait, a->wait);
    return a->base != b->base ? COMPARE(b->base, a->base)
                              : COMPARE(a->first_waiter, b->first_waiter);
}

static void put_in_order(struct waits *waits)
{
    ARRAY_SORT(&waits->waiters, compare_waiters, NULL);
    for (uint32_t row = waits->waiters.count; row-- > 0;) {
        struct wait_entry *entry = &waits->entries.items[waits->waiters.items[row].entry];
        entry->first_waiter = row;
        entry->waiter_count++;
    }
    ARRAY_SORT(&waits->entries, compare_entries, NULL);
    for (uint32_t row = 0; row < waits->entries.count; row++)
        for (uint32_t i = 0; i < waits->entries.items[row].waiter_count; i++)
            waits->waiters.items[waits->entries.items[row].first_waiter + i].entry = row;
}

void waits_init(struct waits *waits, const struct analysis *analysis)
{
    struct builder builder = {.waits = waits, .idle_of_wait = judge_idleness(analysis)};

    *waits = (struct waits){.analysis = analysis};
    for (sample_id id = 0; id < analysis->profile->samples.count; id++)
        add_sample(&builder, id);
    put_in_order(waits);
    free(builder.idle_of_wait);
    map_free(&builder.entry_of_key);
    map_free(&builder.waiter_of_key);
    map_free(&builder.threads_seen);
}

void waits_free(struct waits *waits)
{
    ARRAY_FREE(&waits->entries);
    ARRAY_FREE(&waits->waiters);
}

/* A parent's index is below its children's. */
static bool is_at_or_below(const struct tree *tree, node_id node, node_id ancestor)
{
    while (node > ancestor)
        node = tree_parent(tree, node);
    return node == ancestor;
}

uint32_t waits_longest_below(const struct waits *waits, node_id node, int64_t *time)
{
    uint32_t longest = NO_INDEX;

    *time = 0;
    for (uint32_t row = 0; row < waits->entries.count; row++) {
        const struct wait_entry *entry = &waits->entries.items[row];
        int64_t sum = 0;
        for (uint32_t i = 0; entry->wait > *time && i < entry->waiter_count; i++) {
            const struct waiter *waiter = &waits->waiters.items[entry->first_waiter + i];
            sum += is_at_or_below(&waits->analysis->tree, waiter->node, node) ? waiter->wait : 0;
        }
        if (sum > *time) {
            *time = sum;
            longest = row;
        }
    }
    return longest;
}
