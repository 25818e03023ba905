#include "sampler/memory/churn.h"

#include "base/units.h"

#include <sys/param.h>

#define SHORTEST_SPELL (60 * NS_PER_MS)
#define LONGEST_SPELL (4 * NS_PER_SECOND)

enum {
    FAST_RATE = 20000, /* faults a second, below which sampling all the time costs little */
    FEWEST_TICKS = 6,  /* of a spell */
    PAUSE_SPELLS = 48,
    LEAST_MARGIN = 1 << 20,
};

static void start_over(struct churn *churn, int64_t now, int64_t length)
{
    *churn = (struct churn){
        .spell = churn->spell + 1, .length = MIN(length, LONGEST_SPELL), .began = now};
}

/* The ticks will have missed both ends of the true range. */
static bool covers(struct resident_range range, struct resident_range other)
{
    const int64_t margin = LEAST_MARGIN + (range.high - range.low) / 2;

    return range.low - margin <= other.low && other.high <= range.high + margin;
}

static bool may_pause(const struct churn *churn, const struct churn_tick *tick)
{
    return covers(churn->seen, churn->usual) && !tick->has_lasted(tick->context, churn->spell - 1);
}

static void next_spell(struct churn *churn, int64_t now)
{
    if (churn->usual.high == 0)
        churn->usual = churn->seen;
    if (churn->phase != CHURN_PAUSE)
        churn->phase++;
    else if (++churn->spells_paused % PAUSE_SPELLS == 0)
        churn->phase = CHURN_FIRST_SPELL;
    churn->spell += churn->phase != CHURN_PAUSE;
    churn->began = now;
    churn->faults = churn->ticks = 0;
}

void churn_update(struct churn *churn, const struct churn_tick *tick)
{
    const int64_t length = MAX(churn->length, SHORTEST_SPELL), elapsed = tick->time - churn->began;

    if (churn->ticks++ == 0)
        churn->seen = (struct resident_range){tick->resident, tick->resident};
    churn->seen.low = MIN(churn->seen.low, tick->resident);
    churn->seen.high = MAX(churn->seen.high, tick->resident);
    churn->faults += tick->faults;

    const bool is_over = churn->ticks >= FEWEST_TICKS && elapsed >= length;
    if (is_over && churn->faults < units_scale(FAST_RATE, elapsed, NS_PER_SECOND))
        start_over(churn, tick->time, 0);
    else if ((churn->usual.high != 0 && !covers(churn->usual, churn->seen)) ||
             (churn->phase == CHURN_PAUSE && tick->has_newcomer))
        start_over(churn, tick->time, 2 * length * MAX(1, churn->spells_paused));
    else if (is_over && churn->phase == CHURN_SECOND_SPELL && !may_pause(churn, tick))
        start_over(churn, tick->time, 2 * length);
    else if (is_over)
        next_spell(churn, tick->time);
}
