#include "analysis/locks.h"

#include "analysis/lock_stack.h"
#include "base/units.h"

/* What is gathered for each lock of the profile. */
struct gathered {
    int64_t sampled[SIDE_COUNT];
    struct lock_figures counted[SIDE_COUNT];
    stack_id first_stack;
    int64_t first_time;
    lock_id listed_as; /* itself, or the lock like it that gathers for both */
    uint32_t entry;
};

struct blame_key {
    lock_id lock;
    function_id waiter, holder;
};

struct builder {
    const struct analysis *analysis;
    struct lock_ranking *ranking;
    struct gathered *locks;
    struct map party_of[LOCK_SIDES];
    ARRAY(struct blame_key) blame_keys;
    struct hash_index blame_index;
    struct lock_stack stack;
};

enum lock_class lock_class_of(enum lock_kind kind)
{
    if (kind == LOCK_MUTEX || kind == LOCK_RWLOCK || kind == LOCK_SPINLOCK)
        return CLASS_CONTENTION;
    return kind == LOCK_CONDITION || kind == LOCK_JOIN ? CLASS_IDLE : CLASS_OTHER;
}

static void absorb(struct lock_party *party, const struct profile *profile, thread_id thread,
                   int64_t wait)
{
    party->mixed |=
        profile->threads.items[party->thread].name != profile->threads.items[thread].name;
    party->wait += wait;
}

/* Returns the party as this sample alone would have it. */
static struct lock_party add_party(struct builder *builder, enum lock_side side,
                                   struct lock_party party, int64_t wait)
{
    const struct analysis *analysis = builder->analysis;
    const node_id node = analysis_node(analysis, party.thread, party.stack);
    /* A stack that the query drops has no node, and gets a number beyond them. */
    const uint32_t key = node != NO_INDEX ? node : tree_size(&analysis->tree) + party.stack;
    uint32_t *row = map_slot(&builder->party_of[side], hash_pair(party.lock, key));

    if (*row == NO_INDEX) {
        *row = builder->ranking->parties[side].count;
        lock_stack_read(&builder->stack, analysis, party.thread, party.stack);
        party.own = lock_stack_function(&builder->stack, analysis->profile, builder->stack.own);
        ARRAY_PUSH(&builder->ranking->parties[side], party);
    }
    absorb(&builder->ranking->parties[side].items[*row], analysis->profile, party.thread, wait);
    party.own = builder->ranking->parties[side].items[*row].own;
    return party;
}

static void add_blame(struct builder *builder, struct lock_party waiter, struct lock_party holder,
                      int64_t wait)
{
    const struct blame_key key = {waiter.lock, waiter.own, holder.own};
    const uint32_t row = HASH_INTERN(&builder->blame_index, &builder->blame_keys, &key);

    if (row == builder->ranking->blames.count)
        ARRAY_PUSH(&builder->ranking->blames, (struct lock_blame){key.lock, {waiter, holder}, 0});

    struct lock_blame *blame = &builder->ranking->blames.items[row];
    absorb(&blame->parties[WAITERS], builder->analysis->profile, waiter.thread, wait);
    absorb(&blame->parties[HOLDERS], builder->analysis->profile, holder.thread, wait);
    blame->wait += wait;
}

static void add_sample(struct builder *builder, sample_id id)
{
    const struct analysis *analysis = builder->analysis;
    const struct sample *sample = &analysis->profile->samples.items[id];
    const struct context *context = &analysis->profile->contexts.items[sample->context];
    const lock_id listed_as = builder->locks[context->lock].listed_as;
    struct gathered *lock = &builder->locks[listed_as];

    if (listed_as == NO_LOCK || analysis_node(analysis, sample->thread, sample->stack) == NO_INDEX)
        return;

    const int64_t wait = analysis_weight(analysis, SIDE_NOW, id, analysis->wall);
    lock->sampled[SIDE_NOW] += wait;
    if (analysis->selection.compared)
        lock->sampled[SIDE_BASE] += analysis_weight(analysis, SIDE_BASE, id, analysis->wall);
    if (wait == 0)
        return;

    struct lock_party waiter = {listed_as, sample->thread, .stack = sample->stack};
    struct lock_party holder = {listed_as, context->holder, .stack = context->holder_stack};
    waiter = add_party(builder, WAITERS, waiter, wait);
    if (holder.thread != NO_THREAD)
        add_blame(builder, waiter, add_party(builder, HOLDERS, holder, wait), wait);
}

static void add_counts(struct builder *builder)
{
    const struct selection *selection = &builder->analysis->selection;
    const struct lock_tables *locks = &builder->analysis->profile->locks;

    for (uint32_t row = 0; row < locks->counts.count; row++) {
        const struct lock_count *count = &locks->counts.items[row];
        struct gathered *lock = &builder->locks[builder->locks[count->lock].listed_as];
        for (enum side side = 0; side <= (selection->compared ? SIDE_BASE : SIDE_NOW); side++)
            if (selection->threads[side][count->thread])
                locks_add_figures(&lock->counted[side], &count->figures);
    }
}

static int64_t best_wait(const struct builder *builder, const struct gathered *lock, enum side side)
{
    return lock->counted[side].wait && !builder->ranking->narrowed ? lock->counted[side].wait
                                                                   : lock->sampled[side];
}

static string_id first_waited_in(struct builder *builder, lock_id lock)
{
    const struct profile *profile = builder->analysis->profile;
    struct lock_stack *stack = &builder->stack;

    if (builder->locks[lock].first_stack == EMPTY_STACK)
        return profile->locks.rows.items[lock].caller;
    lock_stack_read_whole(stack, builder->analysis, builder->locks[lock].first_stack);
    return profile->functions.items[lock_stack_function(stack, profile, stack->own)].name;
}

/* Addresses differ from run to run, so a comparison goes by name, or else by the place of use. */
static uint64_t likeness(const struct lock *lock, string_id place)
{
    return lock->name != EMPTY_STRING ? hash_pair(lock->kind, lock->name)
                                      : hash_pair(LOCK_KIND_COUNT + lock->kind, place);
}

static void find_first_waits(struct builder *builder)
{
    const struct profile *profile = builder->analysis->profile;

    for (sample_id id = 0; id < profile->samples.count; id++) {
        const struct sample *sample = &profile->samples.items[id];
        struct gathered *lock = &builder->locks[profile->contexts.items[sample->context].lock];
        if (lock->first_stack == EMPTY_STACK || sample->start < lock->first_time) {
            lock->first_stack = sample->stack;
            lock->first_time = sample->start;
        }
    }
}

/* Between files, locks that are alike cannot be paired one by one, so they share an entry. */
static void join_alike(struct builder *builder)
{
    const struct profile *profile = builder->analysis->profile;
    const struct selection *selection = &builder->analysis->selection;
    struct map first_alike = {0};

    for (lock_id id = 1; id < profile->locks.rows.count; id++) {
        const struct lock *lock = &profile->locks.rows.items[id];
        builder->locks[id].listed_as = id;
        if (!selection->compared || selection->base_is_scope)
            continue;

        const string_id place = first_waited_in(builder, id);
        uint32_t *first = map_slot(&first_alike, likeness(lock, place));
        if (*first == NO_INDEX)
            *first = id;
        if (lock->name != EMPTY_STRING || place != EMPTY_STRING)
            builder->locks[id].listed_as = *first;
    }
    map_free(&first_alike);
}

/* Adds the locks that are there now, or else those that only the base has. */
static void add_entries(struct builder *builder, bool present, struct map *alike)
{
    const struct profile *profile = builder->analysis->profile;
    struct lock_ranking *ranking = builder->ranking;

    for (lock_id id = 1; id < profile->locks.rows.count; id++) {
        const struct gathered *lock = &builder->locks[id];
        struct lock_entry entry = {.lock = id,
                                   .wait = best_wait(builder, lock, SIDE_NOW),
                                   .base = best_wait(builder, lock, SIDE_BASE),
                                   .sampled = lock->sampled[SIDE_NOW],
                                   .counted = lock->counted[SIDE_NOW]};
        if (present != (entry.wait || entry.counted.calls) || (!present && !entry.base))
            continue;
        entry.first_waited_in = first_waited_in(builder, id);
        units_add(&ranking->totals[lock_class_of(profile->locks.rows.items[id].kind)], entry.wait);

        uint32_t *twin =
            map_slot(alike, likeness(&profile->locks.rows.items[id], entry.first_waited_in));
        if (!present && *twin != NO_INDEX) {
            units_add(&ranking->entries.items[*twin].base, entry.base);
            continue;
        }
        if (*twin == NO_INDEX || ranking->entries.items[*twin].wait < entry.wait)
            *twin = ranking->entries.count;
        ARRAY_PUSH(&ranking->entries, entry);
    }
}

static int compare_entries(const void *left, const void *right, void *context)
{
    const struct lock *locks = ((const struct profile *)context)->locks.rows.items;
    const struct lock_entry *a = left, *b = right;
    const int orders[] = {
        COMPARE(lock_class_of(locks[a->lock].kind), lock_class_of(locks[b->lock].kind)),
        COMPARE(b->wait, a->wait),
        COMPARE(b->base, a->base),
        COMPARE(b->counted.calls, a->counted.calls),
        COMPARE(locks[a->lock].address, locks[b->lock].address),
    };

    for (size_t i = 0; i < COUNT_OF(orders); i++)
        if (orders[i])
            return orders[i];
    return COMPARE(a->lock, b->lock);
}

static int compare_parties(const void *left, const void *right, void *context)
{
    const struct lock_party *a = left, *b = right;

    (void)context;
    if (a->lock != b->lock)
        return COMPARE(a->lock, b->lock);
    return a->wait != b->wait ? COMPARE(b->wait, a->wait) : COMPARE(a->stack, b->stack);
}

/* Either party of a blame has its lock and its wait. */
static int compare_blames(const void *left, const void *right, void *context)
{
    const struct lock_blame *a = left, *b = right;

    return compare_parties(&a->parties[HOLDERS], &b->parties[HOLDERS], context);
}

static void extend(struct lock_range *range, uint32_t row)
{
    if (range->count++ == 0)
        range->first = row;
}

static void put_in_order(struct builder *builder)
{
    struct lock_ranking *ranking = builder->ranking;
    struct lock_entry *entries = ranking->entries.items;

    ARRAY_SORT(&ranking->entries, compare_entries, builder->analysis->profile);
    for (uint32_t row = 0; row < ranking->entries.count; row++)
        builder->locks[entries[row].lock].entry = row;
    for (enum lock_side side = 0; side < LOCK_SIDES; side++) {
        ARRAY_SORT(&ranking->parties[side], compare_parties, NULL);
        for (uint32_t row = 0; row < ranking->parties[side].count; row++) {
            const lock_id lock = ranking->parties[side].items[row].lock;
            extend(&entries[builder->locks[lock].entry].parties[side], row);
        }
    }
    ARRAY_SORT(&ranking->blames, compare_blames, NULL);
    for (uint32_t row = 0; row < ranking->blames.count; row++)
        extend(&entries[builder->locks[ranking->blames.items[row].lock].entry].blames, row);
}

void lock_ranking_init(struct lock_ranking *ranking, const struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    struct builder builder = {
        .analysis = analysis,
        .ranking = ranking,
        .locks = memory_zeroed(profile->locks.rows.count, sizeof *builder.locks),
        .stack.interests = memory_zeroed(profile->frames.count, 1),
    };
    struct map alike = {0};

    *ranking = (struct lock_ranking){.narrowed = query_cuts_threads(analysis->query)};
    find_first_waits(&builder);
    join_alike(&builder);
    for (sample_id id = 0; id < profile->samples.count; id++)
        add_sample(&builder, id);
    add_counts(&builder);
    add_entries(&builder, true, &alike);
    add_entries(&builder, false, &alike);
    put_in_order(&builder);

    map_free(&alike);
    free(builder.locks);
    map_free(&builder.party_of[WAITERS]);
    map_free(&builder.party_of[HOLDERS]);
    ARRAY_FREE(&builder.blame_keys);
    hash_free(&builder.blame_index);
    ARRAY_FREE(&builder.stack.frames);
    free(builder.stack.interests);
}

void lock_ranking_free(struct lock_ranking *ranking)
{
    ARRAY_FREE(&ranking->entries);
    ARRAY_FREE(&ranking->parties[WAITERS]);
    ARRAY_FREE(&ranking->parties[HOLDERS]);
    ARRAY_FREE(&ranking->blames);
}
