/* The quick ways of sorting, walking and formatting, against the plain ones. */
#include "base/radix_sort.h"
#include "base/text.h"
#include "base/trie_order.h"
#include "base/units.h"
#include "lib/random.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { ROUNDS = 200, LONGEST_NAME = 26 };

struct row {
    int64_t number;
    double real;
    char name[LONGEST_NAME + 1];
    uint32_t place; /* before the sort */
};

static struct sort_key key_of(const void *item, unsigned key, const void *context)
{
    const struct row *row = item;

    (void)context;
    if (key == 1)
        return sort_text(span_of(row->name));
    return key == 0 ? sort_descending_real(row->real) : sort_ascending(row->number);
}

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct row *a = left, *b = right;

    (void)context;
    if (a->real != b->real)
        return COMPARE(b->real, a->real);
    if (strcmp(a->name, b->name) != 0)
        return strcmp(a->name, b->name);
    return a->number != b->number ? COMPARE(a->number, b->number) : COMPARE(a->place, b->place);
}

/* With little variety, most rows tie in most keys. */
static struct row random_row(uint64_t *seed, uint32_t variety, uint32_t place)
{
    static const double reals[] = {0.0, -0.0, 1, -1, 0.5, 1e300, -1e300, 5e-324, INFINITY};
    static const int64_t numbers[] = {0, -1, 1, INT64_MAX, INT64_MIN};
    struct row row = {.place = place};
    const uint32_t real = random_below(seed, variety), number = random_below(seed, variety);

    row.real = real < COUNT_OF(reals) ? reals[real] : real / 7.0;
    row.number = number < COUNT_OF(numbers) ? numbers[number] : (int64_t)*seed;
    for (uint32_t i = random_below(seed, LONGEST_NAME + 1); i-- > 0;)
        row.name[i] = (char)(random_below(seed, 20) ? 'a' : 1 + random_below(seed, 255));
    return row;
}

static void a_radix_sort_is_a_stable_sort_by_each_key_in_turn(void **state)
{
    (void)state;
    for (uint64_t round = 0, seed = 1; round < ROUNDS; round++) {
        const uint32_t count = random_below(&seed, 2U << round % 13);
        const uint32_t wanted = round % 3 ? count : random_below(&seed, count);
        const uint32_t variety = 1U << random_below(&seed, 12);
        ARRAY(struct row) rows = {0}, expected = {0};

        for (uint32_t i = 0; i < count; i++) {
            ARRAY_PUSH(&rows, random_row(&seed, variety, i));
            ARRAY_PUSH(&expected, rows.items[i]);
        }
        RADIX_SORT_FIRST(&rows, wanted, &(struct sort_order){key_of, 3, NULL});
        ARRAY_SORT(&expected, compare_rows, NULL);
        if (wanted < count)
            array_sort(rows.items + wanted, count - wanted, sizeof *rows.items, compare_rows, NULL);
        for (uint32_t i = 0; i < count; i++)
            assert_int_equal(rows.items[i].place, expected.items[i].place);
        ARRAY_FREE(&rows);
        ARRAY_FREE(&expected);
    }
}

/* The first child of `parent` after the node `after`, by index; or TRIE_ROOT. */
static uint32_t next_child(const struct trie *trie, uint32_t parent, uint32_t after)
{
    for (uint32_t node = after + 1; node < trie->nodes.count; node++)
        if (trie->nodes.items[node].parent == parent)
            return node;
    return TRIE_ROOT;
}

static void a_trie_is_ordered_depth_first_and_by_index(void **state)
{
    (void)state;
    for (uint64_t round = 0, seed = 1; round < ROUNDS; round++) {
        struct trie trie;
        uint32_t node = TRIE_ROOT, depth = 0, visited = 0;

        trie_init(&trie);
        for (uint32_t key = 0; key < 2 * round; key++)
            trie_child(
                &trie,
                random_below(&seed, 1 + (uint32_t)round % 9) ? key : random_below(&seed, key), key);
        for (struct trie_order order = trie_order_begin(&trie); trie_order_next(&order);) {
            uint32_t next = next_child(&trie, node, node);
            for (depth++; next == TRIE_ROOT && node != TRIE_ROOT; depth--) {
                next = next_child(&trie, trie.nodes.items[node].parent, node);
                node = trie.nodes.items[node].parent;
            }
            node = next;
            visited++;
            assert_int_equal(order.node, node);
            assert_int_equal(order.depth, depth);
        }
        assert_int_equal(visited, trie.nodes.count - 1);
        trie_free(&trie);
    }
}

static void fixed_figures_are_rounded_as_by_printf(void **state)
{
    static const double divisors[] = {1, 8, 20, 200, 2000, 3, 1e-9, -20};

    (void)state;
    for (uint64_t round = 0, seed = 1; round < 100000; round++) {
        const double value = random_below(&seed, 1U << round % 31) / divisors[round % 8];
        const unsigned decimals = random_below(&seed, 10);
        char expected[64];

        snprintf(expected, sizeof expected, "%.*fms", (int)decimals, value);
        assert_string_equal(units_fixed(value, decimals, "ms").text, expected);
    }
}

static void a_byte_that_is_not_plain_is_found_at_any_place(void **state)
{
    (void)state;
    for (size_t place = 0; place < LONGEST_NAME; place++) {
        for (int byte = 0; byte < 256; byte++) {
            char text[LONGEST_NAME];

            memset(text, place % 2 ? ' ' : '~', sizeof text);
            text[place] = (char)byte;
            assert_int_equal(text_is_plain((struct span){text, sizeof text}),
                             byte >= ' ' && byte <= '~');
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_radix_sort_is_a_stable_sort_by_each_key_in_turn),
        cmocka_unit_test(a_trie_is_ordered_depth_first_and_by_index),
        cmocka_unit_test(fixed_figures_are_rounded_as_by_printf),
        cmocka_unit_test(a_byte_that_is_not_plain_is_found_at_any_place),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
