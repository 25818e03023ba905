#include "sampler/memory/growth.h"

#include <sys/param.h>

enum {
    FAULT_AROUND = 64 << 10, /* the bytes of a file that the kernel maps at one fault */
    /* In multiples of what a fault stands for by its period: how far it reaches, and how much it
       gets. */
    REACH = 8,
    MOST_SHARE = 4,
    NEIGHBOURS = 32,
    LONGEST_RUN = 2 * GROWTH_ADDRESS_PERIOD,
    MOST_ADOPTED = 1 << 12,
};

/* How far a thread has come to this page in one direction; zero if it has jumped. */
static int8_t run_up_to(const struct trail *trail, uint64_t page)
{
    const int64_t run = (int64_t)(page - trail->earlier), last = (int64_t)(page - trail->latest);

    return MIN(run, 0) <= last && last <= MAX(run, 0) && llabs(run) <= LONGEST_RUN ? (int8_t)run
                                                                                   : 0;
}

void growth_add(struct growth *growth, uint32_t thread, struct page_fault fault)
{
    fault.run = run_up_to(&growth->trails[thread % GROWTH_THREADS], fault.page);
    fault.order = ++growth->addresses;
    fault.is_doubted = fault.is_vague;
    ARRAY_PUSH(&growth->faults, fault);
    growth->new_faults++;
}

void growth_touch(struct growth *growth, uint32_t thread, uint64_t page)
{
    struct trail *trail = &growth->trails[thread % GROWTH_THREADS];

    *trail = (struct trail){trail->latest, page};
    *map_slot(&growth->last_touch, page) = ++growth->addresses % NO_INDEX;
}

static void forget_touches(struct growth *growth)
{
    map_free(&growth->last_touch);
    growth->new_faults = 0;
}

void growth_free(struct growth *growth)
{
    forget_touches(growth);
    ARRAY_FREE(&growth->faults);
}

static void set_pages(struct growth *growth, struct page_fault *fault, uint32_t pages,
                      const struct page_reader *reader)
{
    const int64_t change = (int64_t)pages - fault->pages;

    if (change != 0)
        reader->change(reader->context, fault->toucher, change);
    growth->pages += change;
    fault->pages = pages;
}

static int compare_faults(const void *a, const void *b, void *context)
{
    (void)context;
    return COMPARE(((const struct page_fault *)a)->page, ((const struct page_fault *)b)->page);
}

/* Among the pages from the fault's to so far from it. The very next address may be its own. */
static bool has_later_touch(const struct growth *growth, const struct page_fault *fault,
                            int distance)
{
    for (int offset = MIN(distance, 0); offset <= MAX(distance, 0); offset++) {
        const uint32_t latest = map_get(&growth->last_touch, fault->page + (uint64_t)offset);

        if (latest != NO_INDEX && (int32_t)(latest - fault->order) > 1)
            return true;
    }
    return false;
}

/* A touch on one side alone may be growth, unless its own thread had already been there. */
static bool was_touched_anew(const struct growth *growth, const struct page_fault *fault)
{
    return has_later_touch(growth, fault, -fault->run) ||
           (has_later_touch(growth, fault, -GROWTH_ADDRESS_PERIOD) &&
            has_later_touch(growth, fault, GROWTH_ADDRESS_PERIOD));
}

/* Memory that is filled in no order has every fault doubted, so one goes only if another is in
 * reach. */
static bool supersedes(const struct page_fault *fault, const struct page_fault *other)
{
    const uint64_t distance = MAX(fault->page, other->page) - MIN(fault->page, other->page);
    const bool is_later = (int32_t)(fault->order - other->order) >= 0;

    if (other->page - fault->page < fault->size)
        return is_later;
    if (other->is_doubted && !fault->is_doubted)
        return distance <= (uint64_t)REACH * (MAX(fault->period, other->period) - 1);
    return other->is_doubted && is_later && distance < fault->period;
}

static void supersede(struct growth *growth, struct page_fault *fault, struct page_fault *other,
                      const struct page_reader *reader)
{
    if (other->is_vague)
        fault->adopted += MIN(other->period + other->adopted, MOST_ADOPTED - fault->adopted);
    set_pages(growth, fault, fault->pages + other->pages, reader);
    set_pages(growth, other, 0, reader);
}

/* Leaves, in the order of their addresses, those whose own page is there and has not been touched
 * anew. */
static bool keep_current(struct growth *growth, const struct page_reader *reader)
{
    struct page_fault *faults = growth->faults.items;
    uint32_t kept = 0;
    bool is_readable = true;

    ARRAY_SORT(&growth->faults, compare_faults, NULL);
    for (uint32_t i = 0; i < growth->faults.count; i++) {
        struct page_fault fault = faults[i];
        const enum page_state state = reader->read(reader->context, fault.page, fault.page + 1);

        fault.is_doubted |= was_touched_anew(growth, &fault);
        fault.is_beside_touch = has_later_touch(growth, &fault, -GROWTH_ADDRESS_PERIOD) ||
                                has_later_touch(growth, &fault, GROWTH_ADDRESS_PERIOD);
        is_readable = is_readable && state != PAGE_UNREADABLE;
        if (is_readable && state == PAGE_ABSENT) {
            set_pages(growth, &fault, 0, reader);
            continue;
        }
        if (kept && supersedes(&faults[kept - 1], &fault)) {
            supersede(growth, &faults[kept - 1], &fault, reader);
            continue;
        }
        while (kept && supersedes(&fault, &faults[kept - 1]))
            supersede(growth, &fault, &faults[--kept], reader);
        faults[kept++] = fault;
    }
    growth->faults.count = kept;
    return is_readable;
}

/* The pages between two faults are divided by the faults' sizes, since a huge one reaches farther.
 */
static uint64_t boundary(const struct page_fault *below, const struct page_fault *above)
{
    const uint64_t start = MIN(above->page, below->page + below->size);

    return start + (above->page - start) * below->size / ((uint64_t)below->size + above->size);
}

/* False if the pages cannot be read. */
static bool count_around(const struct growth *growth, uint32_t index,
                         const struct page_reader *reader, uint32_t *pages)
{
    const struct page_fault *fault = &growth->faults.items[index];
    const enum page_state own = reader->read(reader->context, fault->page, fault->page + 1);
    const uint64_t size =
        own == PAGE_OF_FILE ? MAX(fault->size, FAULT_AROUND / reader->page_size) : fault->size;
    const uint64_t others = ((uint64_t)fault->period + fault->adopted - 1) * size;
    const uint64_t first = fault->page / size * size;
    const uint64_t from =
        MAX(first - MIN(first, REACH * others), index ? boundary(fault - 1, fault) : 0);
    const uint64_t until =
        MIN(first + size + REACH * others,
            index + 1 < growth->faults.count ? boundary(fault, fault + 1) : UINT64_MAX);
    const uint64_t most = MIN(size + MOST_SHARE * others, UINT32_MAX);

    *pages = 0;
    for (uint64_t page = from; page < until && *pages < most && own != PAGE_ABSENT; page++) {
        const enum page_state state = reader->read(reader->context, page, until);

        if (state == PAGE_UNREADABLE)
            return false;
        *pages += state == own;
    }
    return true;
}

/*
 * The period changes with the rate of faults, so where stacks take turns, the one that is sampled
 * more densely would get more than its own. Neighbours therefore share their pages by their
 * periods.
 */
static uint32_t count_neighbours(const struct growth *growth, uint32_t first)
{
    const struct page_fault *faults = &growth->faults.items[first];
    uint32_t count = 1;

    while (count < NEIGHBOURS && first + count < growth->faults.count && faults[count].size == 1 &&
           faults[0].size == 1 && faults[count].is_doubted == faults[0].is_doubted &&
           faults[count].page - faults[count - 1].page <= (uint64_t)REACH * faults[count].period)
        count++;
    return count;
}

/* False if the pages cannot be read. */
static bool count_together(struct growth *growth, uint32_t first, uint32_t count,
                           const struct page_reader *reader)
{
    struct page_fault *faults = &growth->faults.items[first];
    uint64_t pages = 0, periods = 0;

    for (uint32_t i = 0, own; i < count; i++) {
        if (!count_around(growth, first + i, reader, &own))
            return false;
        pages += own;
        periods += faults[i].period;
    }
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t share = pages * faults[i].period / periods;

        set_pages(growth, &faults[i], (uint32_t)share, reader);
        pages -= share;
        periods -= faults[i].period;
    }
    return true;
}

void growth_count(struct growth *growth, const struct page_reader *reader)
{
    bool is_readable = keep_current(growth, reader);

    forget_touches(growth);
    for (uint32_t first = 0, count; is_readable && first < growth->faults.count; first += count) {
        count = count_neighbours(growth, first);
        is_readable = count_together(growth, first, count, reader);
    }
}

bool growth_has_spell(const struct growth *growth, uint32_t spell)
{
    for (uint32_t i = 0; i < growth->faults.count; i++)
        if (growth->faults.items[i].spell == spell && growth->faults.items[i].pages)
            return true;
    return false;
}

void growth_drop_spell(struct growth *growth, uint32_t spell, const struct page_reader *reader)
{
    uint32_t kept = 0;

    for (uint32_t i = 0; i < growth->faults.count; i++) {
        if (growth->faults.items[i].spell == spell || growth->faults.items[i].is_beside_touch)
            set_pages(growth, &growth->faults.items[i], 0, reader);
        else
            growth->faults.items[kept++] = growth->faults.items[i];
    }
    growth->faults.count = kept;
}

void growth_clear(struct growth *growth, const struct page_reader *reader)
{
    for (uint32_t i = 0; i < growth->faults.count; i++)
        set_pages(growth, &growth->faults.items[i], 0, reader);
    growth_free(growth);
}
