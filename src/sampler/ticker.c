#include "sampler/ticker.h"

#include "base/i18n.h"

#include <sys/param.h>

#define REVIEW_INTERVAL (500 * NS_PER_MS)

/* Percentages of one core for the collector thread. */
enum { DUTY_HIGH = 50, DUTY_AIM = 40, DUTY_LOW = 25 };

enum { FEWEST_TICKS = 4 };

#define LONGEST_SKIP (20 * NS_PER_MS)
enum { MOST_SKIPPED = 2 /* ticks */, STEADY_PER_SKIP = 16 };

void ticker_init(struct ticker *ticker, unsigned rate)
{
    *ticker = (struct ticker){.wanted = rate, .rate = rate, .lowest_noted = rate};
}

static int64_t ticker_period(const struct ticker *ticker)
{
    return NS_PER_SECOND / ticker->rate;
}

/* Says so the first time, and again each time that the rate has halved. */
static void note_rate(struct ticker *ticker, unsigned rate, struct notes *notes)
{
    if (rate >= ticker->lowest_noted ||
        (ticker->lowest_noted < ticker->wanted && rate > ticker->lowest_noted / 2))
        return;
    ticker->lowest_noted = rate;
    notes_add(notes, NOTE_RATE_LOWERED,
              _("could not keep %u Hz and lowered the rate to %u Hz; the totals are still true"),
              ticker->wanted, rate);
}

/* Ticks that come late for want of a CPU thin out by themselves, and need only the note. */
static void review(struct ticker *ticker, int64_t elapsed, struct notes *notes)
{
    const int64_t duty =
        (units_clock(CLOCK_THREAD_CPUTIME_ID) - ticker->cpu_at_review) * 100 / elapsed;
    const unsigned achieved = (unsigned)MAX(1, ticker->ticks * NS_PER_SECOND / elapsed);

    ticker->slow_reviews = achieved < ticker->rate * 2 / 3 ? ticker->slow_reviews + 1 : 0;
    if (duty > DUTY_HIGH) {
        ticker->rate = (unsigned)MAX(1, ticker->rate * DUTY_AIM / duty);
        note_rate(ticker, MIN(ticker->rate, achieved), notes);
    } else if (ticker->slow_reviews > 1) {
        note_rate(ticker, achieved, notes);
    } else if (duty < DUTY_LOW) {
        ticker->rate = MIN(ticker->wanted, ticker->rate * 3 / 2 + 1);
    }
}

/* A tick takes a CPU from a target that switches often. While it only does that, some are left out.
 */
static int64_t time_to_skip(const struct collection *collection)
{
    const int64_t steady = collection->moved_at - collection->changed_at;

    if (collection->windows || collection->moved_at < collection->due)
        return 0;
    return MIN(MIN(LONGEST_SKIP, MOST_SKIPPED * collection->period), steady / STEADY_PER_SKIP);
}

void ticker_advance(struct ticker *ticker, struct collection *collection)
{
    const int64_t now = collection_now(collection);
    const int64_t elapsed = now - ticker->reviewed_at;
    /* The first tick meets every thread and file, and says nothing of the later ones. */
    const bool first = ticker->reviewed_at == 0;

    ticker->ticks++;
    if (first || (elapsed >= REVIEW_INTERVAL && elapsed >= FEWEST_TICKS * ticker_period(ticker))) {
        if (!first)
            review(ticker, elapsed, &collection->raw->notes);
        ticker->reviewed_at = now;
        ticker->cpu_at_review = units_clock(CLOCK_THREAD_CPUTIME_ID);
        ticker->ticks = 0;
    }
    collection->period = ticker_period(ticker);

    int64_t skipped = time_to_skip(collection);
    collection->due += collection_jitter(collection, ticker_period(ticker));
    if (collection->due < now)
        collection->due = now + collection_jitter(collection, ticker_period(ticker)) / 2;
    skipped = MAX(skipped, collection->idle_until - collection->due);
    ticker->ticks += (unsigned)((skipped + collection->period / 2) / collection->period);
    collection->due += skipped;
}
