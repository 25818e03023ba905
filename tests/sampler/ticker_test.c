/* When the next tick is due. */
#include "sampler/ticker.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

/* Far enough ahead that no tick is late. */
#define NOW (1000 * NS_PER_SECOND)

/* Asserts the time from a tick to the next, in milliseconds, whatever its jitter. */
static void assert_gap(struct collection collection, unsigned rate, int64_t gap)
{
    const int64_t jitter = NS_PER_SECOND / rate / 4;
    struct ticker ticker;

    collection.began = units_now();
    collection.due = NOW;
    ticker_init(&ticker, rate);
    ticker_advance(&ticker, &collection);
    assert_in_range(collection.due - NOW, gap * NS_PER_MS - jitter, gap * NS_PER_MS + jitter);
}

static struct collection steady_for(int64_t time)
{
    return (struct collection){.moved_at = NOW, .changed_at = NOW - time};
}

static void ticks_thin_out_by_degrees_while_a_target_only_switches(void **state)
{
    (void)state;
    assert_gap(steady_for(0), 100, 10);
    assert_gap(steady_for(160 * NS_PER_MS), 100, 20);
    assert_gap(steady_for(NS_PER_SECOND), 100, 30);
    assert_gap(steady_for(NS_PER_SECOND), 1000, 3);
    assert_gap(steady_for(NS_PER_SECOND), 20, 70);
}

static void an_open_window_is_closed_in_time(void **state)
{
    struct collection collection = steady_for(NS_PER_SECOND);

    (void)state;
    collection.windows = 1;
    assert_gap(collection, 100, 10);
}

static void sleepers_have_every_tick_unless_they_rest(void **state)
{
    struct collection collection = steady_for(NS_PER_SECOND);

    (void)state;
    collection.moved_at -= 10 * NS_PER_MS;
    assert_gap(collection, 100, 10);
    collection.idle_until = NOW + 150 * NS_PER_MS;
    assert_gap(collection, 100, 150);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ticks_thin_out_by_degrees_while_a_target_only_switches),
        cmocka_unit_test(an_open_window_is_closed_in_time),
        cmocka_unit_test(sleepers_have_every_tick_unless_they_rest),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
