/* Whose a process's pages are, and when its faults are sampled, on simulated processes. */
#include "base/units.h"
#include "sampler/memory/churn.h"
#include "sampler/memory/growth.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#define KB INT64_C(1024)
#define MB (1024 * KB)

/* Growth */

enum { PAGES = 60000, FAULT_PERIOD = 37 };
enum stack { FIRST, SECOND, THIRD, STACKS };

struct address_space {
    struct growth growth;
    uint8_t states[PAGES]; /* enum page_state */
    int64_t pages[STACKS];
    uint64_t faults;
};

static enum page_state read_page(void *context, uint64_t page, uint64_t until)
{
    (void)until;
    return page < PAGES ? ((struct address_space *)context)->states[page] : PAGE_ABSENT;
}

static void change_pages(void *context, uint32_t toucher, int64_t pages)
{
    ((struct address_space *)context)->pages[toucher] += pages;
}

static void touch(struct address_space *space, uint64_t first, uint64_t count, enum stack stack)
{
    for (uint64_t page = first; page < first + count; page++) {
        space->states[page] = PAGE_ANONYMOUS;
        if (++space->faults % FAULT_PERIOD == 0)
            growth_add(&space->growth, 1,
                       (struct page_fault){
                           .page = page, .size = 1, .period = FAULT_PERIOD, .toucher = stack});
        if (space->faults % GROWTH_ADDRESS_PERIOD == 0)
            growth_touch(&space->growth, 1, page);
    }
}

/* The leaks take over the very addresses that a third function has just given back. */
static void pages_that_are_used_anew_go_to_their_last_toucher(void **state)
{
    struct address_space *space = memory_zeroed(1, sizeof *space);
    const struct page_reader reader = {read_page, change_pages, space, 4 * KB};
    uint64_t lowest = PAGES;

    (void)state;
    for (int round = 0; round < 500; round++) {
        touch(space, lowest -= 75, 75, FIRST);
        touch(space, lowest - 501, 501, THIRD);
        memset(&space->states[lowest - 501], PAGE_ABSENT, 501);
        touch(space, lowest -= 25, 25, SECOND);
        if (round % 20 == 19)
            growth_count(&space->growth, &reader);
    }
    assert_in_range(space->pages[FIRST], 36000, 39000);
    assert_in_range(space->pages[SECOND], 11000, 14000);
    assert_in_range(space->pages[THIRD], 0, 1500);
    growth_clear(&space->growth, &reader);
    assert_true(space->pages[FIRST] == 0 && space->pages[SECOND] == 0 && space->pages[THIRD] == 0);
    free(space);
}

/* Each piece is followed by the next at once, but only after many faults elsewhere. */
static void small_pieces_of_a_growing_heap_keep_their_shares(void **state)
{
    enum { SCRATCH = PAGES - 100 };
    struct address_space *space = memory_zeroed(1, sizeof *space);
    const struct page_reader reader = {read_page, change_pages, space, 4 * KB};

    (void)state;
    for (uint64_t top = 0; top < 48000; top += 12) {
        touch(space, top, 9, FIRST);
        touch(space, top + 9, 3, SECOND);
        touch(space, SCRATCH, 49, THIRD);
        memset(&space->states[SCRATCH], PAGE_ABSENT, 49);
        if (top % 240 == 228)
            growth_count(&space->growth, &reader);
    }
    assert_in_range(space->pages[FIRST], 35000, 37000);
    assert_in_range(space->pages[SECOND], 11000, 13000);
    growth_free(&space->growth);
    free(space);
}

/* A fault on a file maps 64 KiB, and a huge page is as large as one page of entries reaches. */
static void a_fault_counts_for_what_it_maps_with_pages_of_any_size(void **state)
{
    (void)state;
    for (uint32_t size = 4 * KB; size <= 64 * KB; size *= 4) {
        struct address_space *space = memory_zeroed(1, sizeof *space);
        const struct page_reader reader = {read_page, change_pages, space, size};
        const uint32_t huge = size / sizeof(uint64_t);

        memset(space->states, PAGE_OF_FILE, huge);
        memset(space->states + huge, PAGE_ANONYMOUS, (size_t)4 * huge);
        growth_add(&space->growth, 1, (struct page_fault){101, 1, 1, .toucher = FIRST});
        growth_add(&space->growth, 1, (struct page_fault){huge + 101, 1, 1, .toucher = SECOND});
        growth_add(&space->growth, 1,
                   (struct page_fault){(uint64_t)3 * huge, huge, 1, .toucher = THIRD});
        growth_count(&space->growth, &reader);
        assert_int_equal(space->pages[FIRST] * size, 64 * KB);
        assert_int_equal(space->pages[SECOND], 1);
        assert_int_equal(space->pages[THIRD], huge);
        growth_free(&space->growth);
        free(space);
    }
}

/* The count saw the pages of a toucher whose samples were still on their way. */
static void pages_go_to_their_last_toucher_even_after_the_end(void **state)
{
    struct address_space *space = memory_zeroed(1, sizeof *space);
    const struct page_reader reader = {read_page, change_pages, space, 4 * KB};

    (void)state;
    touch(space, 0, 1000, FIRST);
    growth_count(&space->growth, &reader);
    touch(space, 0, 1000, SECOND);
    memset(space->states, PAGE_UNREADABLE, PAGES);
    growth_count(&space->growth, &reader);
    assert_true(space->pages[FIRST] == 0 && space->pages[SECOND] == 1000);
    growth_free(&space->growth);
    free(space);
}

static void the_faults_of_one_spell_can_be_dropped(void **state)
{
    struct address_space *space = memory_zeroed(1, sizeof *space);
    const struct page_reader reader = {read_page, change_pages, space, 4 * KB};

    (void)state;
    memset(space->states, PAGE_ANONYMOUS, 2);
    for (uint32_t i = 0; i < STACKS; i++)
        growth_add(&space->growth, 1, (struct page_fault){i, 1, 1, .toucher = i, .spell = i});
    growth_count(&space->growth, &reader);
    assert_true(growth_has_spell(&space->growth, FIRST));
    assert_false(growth_has_spell(&space->growth, THIRD));
    growth_drop_spell(&space->growth, FIRST, &reader);
    assert_false(growth_has_spell(&space->growth, FIRST));
    assert_true(space->pages[FIRST] == 0 && space->pages[SECOND] == 1 && space->growth.pages == 1);
    growth_free(&space->growth);
    free(space);
}

/* The first page of a buffer is there at every count, and has later touches on one side only. */
static void an_old_fault_at_the_edge_of_a_spells_pages_is_dropped_too(void **state)
{
    struct address_space *space = memory_zeroed(1, sizeof *space);
    const struct page_reader reader = {read_page, change_pages, space, 4 * KB};

    (void)state;
    memset(space->states, PAGE_ANONYMOUS, 4);
    space->states[5000] = PAGE_ANONYMOUS;
    growth_add(&space->growth, 1, (struct page_fault){0, 1, 100, .toucher = FIRST});
    growth_add(&space->growth, 1, (struct page_fault){5000, 1, 1, .toucher = SECOND});
    for (uint64_t page = 3; page < 500; page += GROWTH_ADDRESS_PERIOD)
        growth_touch(&space->growth, 1, page);
    growth_count(&space->growth, &reader);
    assert_int_equal(space->pages[FIRST], 4);
    growth_drop_spell(&space->growth, 3, &reader);
    assert_true(space->pages[FIRST] == 0 && space->pages[SECOND] == 1);
    growth_free(&space->growth);
    free(space);
}

/* Churn */

enum { TICKS_PER_SECOND = 100, FAULTS_PER_SAMPLE = 128, SPELLS = 1000 };

/* It fills a buffer and gives it back, again and again. Amounts are pages a second. */
struct habit {
    int64_t rate, buffer;
    int64_t leak, replacement; /* of pages that it keeps; the latter frees as many old ones */
};

struct program {
    struct churn churn;
    int64_t ticks, faults, leaked, kept;
    int64_t kept_in[SPELLS]; /* how many of a spell's samples have lasted */
};

struct missed {
    int64_t faults, kept; /* in pauses */
};

static bool has_lasted(void *context, uint32_t spell)
{
    return ((const struct program *)context)->kept_in[spell] > 0;
}

static struct missed live(struct program *program, struct habit habit, int64_t seconds)
{
    struct missed missed = {0};

    for (int64_t i = 0; i < seconds * TICKS_PER_SECOND; i++) {
        const int64_t faults = habit.rate / TICKS_PER_SECOND + program->ticks * 97 % 31;
        const int64_t kept = (habit.leak + habit.replacement) / TICKS_PER_SECOND;

        assert_true(program->churn.spell < SPELLS);
        if (program->churn.phase == CHURN_PAUSE) {
            missed.faults += faults;
            missed.kept += kept;
        } else {
            program->kept_in[program->churn.spell] +=
                (program->kept % FAULTS_PER_SAMPLE + kept) / FAULTS_PER_SAMPLE;
        }
        program->kept += kept;
        program->leaked += habit.leak / TICKS_PER_SECOND;
        program->faults += faults;
        churn_update(&program->churn,
                     &(struct churn_tick){
                         ++program->ticks * NS_PER_SECOND / TICKS_PER_SECOND, faults,
                         50 * MB + (program->leaked + program->faults % habit.buffer) * 4 * KB,
                         has_lasted, program, false});
    }
    return missed;
}

static void fast_churn_is_seldom_sampled_whatever_its_buffer(void **state)
{
    (void)state;
    for (int64_t buffer = 1; buffer < 300000; buffer *= 3) {
        struct program program = {0};
        const struct missed missed = live(&program, (struct habit){500000, buffer, 0, 0}, 60);

        assert_in_range(100 * missed.faults / program.faults, 90, 99);
    }
}

static void slow_faults_growth_and_replacement_are_sampled_throughout(void **state)
{
    static const struct habit habits[] = {
        {10000, 100, 0, 0}, {500000, 1, 500000, 0}, {500000, 500, 5000, 0}, {500000, 1, 0, 500000}};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(habits); i++)
        assert_int_equal(live(&(struct program){0}, habits[i], 20).faults, 0);
}

static void a_leak_that_begins_in_a_pause_ends_it(void **state)
{
    (void)state;
    for (int64_t leak = 200; leak < 100000; leak *= 2) {
        struct program program = {0};

        live(&program, (struct habit){500000, 700, 0, 0}, 2);
        assert_int_equal(program.churn.phase, CHURN_PAUSE);

        const struct missed missed = live(&program, (struct habit){500000, 700, leak, 0}, 100);
        assert_in_range(100 * missed.kept / program.kept, 0, 5);
    }
}

static void a_pause_ends_with_the_churn(void **state)
{
    struct program program = {0};

    (void)state;
    live(&program, (struct habit){500000, 1, 0, 0}, 1);
    assert_int_equal(program.churn.phase, CHURN_PAUSE);
    live(&program, (struct habit){0, 1, 0, 0}, 1);
    assert_int_not_equal(program.churn.phase, CHURN_PAUSE);
}

static void a_new_process_ends_a_pause(void **state)
{
    struct program program = {0};

    (void)state;
    live(&program, (struct habit){500000, 1, 0, 0}, 1);
    assert_int_equal(program.churn.phase, CHURN_PAUSE);
    churn_update(&program.churn,
                 &(struct churn_tick){NS_PER_SECOND, 5000, 50 * MB, has_lasted, &program, true});
    assert_int_not_equal(program.churn.phase, CHURN_PAUSE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pages_that_are_used_anew_go_to_their_last_toucher),
        cmocka_unit_test(small_pieces_of_a_growing_heap_keep_their_shares),
        cmocka_unit_test(a_fault_counts_for_what_it_maps_with_pages_of_any_size),
        cmocka_unit_test(pages_go_to_their_last_toucher_even_after_the_end),
        cmocka_unit_test(the_faults_of_one_spell_can_be_dropped),
        cmocka_unit_test(an_old_fault_at_the_edge_of_a_spells_pages_is_dropped_too),
        cmocka_unit_test(fast_churn_is_seldom_sampled_whatever_its_buffer),
        cmocka_unit_test(slow_faults_growth_and_replacement_are_sampled_throughout),
        cmocka_unit_test(a_leak_that_begins_in_a_pause_ends_it),
        cmocka_unit_test(a_pause_ends_with_the_churn),
        cmocka_unit_test(a_new_process_ends_a_pause),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
