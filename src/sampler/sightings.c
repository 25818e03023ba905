#include "sampler/sightings.h"

#include "base/units.h"

#include <sys/param.h>

void sightings_add(struct sightings *sightings, struct sighting sighting)
{
    sightings->latest = sighting;
    ARRAY_PUSH(&sightings->list, sighting);
}

void sightings_mark_brief(struct sightings *sightings, int64_t since)
{
    for (uint32_t i = sightings->list.count; i-- > 0 && sightings->list.items[i].start >= since;) {
        sightings->list.items[i].is_brief = true;
        sightings->latest_brief = sightings->list.items[i];
    }
}

struct sighting sightings_unsampled(struct profile *profile)
{
    return (struct sighting){
        .stack = profile_call(profile, EMPTY_STACK, span_of(NAME_UNSAMPLED), FRAME_USER),
        .context = profile_context(profile, &(struct context){.state = STATE_SLEEPING}),
    };
}

static int64_t total_weight(const struct sightings *sightings, bool brief)
{
    int64_t total = 0;

    for (uint32_t i = 0; i < sightings->list.count; i++)
        total += sightings->list.items[i].is_brief == brief ? sightings->list.items[i].weight : 0;
    return total;
}

static void add_stand_in(struct sightings *sightings, struct profile *profile, int64_t now)
{
    const struct sighting like = sightings->latest_brief.stack != EMPTY_STACK
                                     ? sightings->latest_brief
                                     : sightings_unsampled(profile);

    ARRAY_PUSH(&sightings->list, (struct sighting){.start = now,
                                                   .weight = 1,
                                                   .stack = like.stack,
                                                   .context = like.context,
                                                   .is_brief = true});
}

int64_t sightings_take_brief_time(struct sightings *sightings, struct profile *profile, int64_t now,
                                  int64_t patience)
{
    const int64_t time = MAX(0, sightings->brief_time);

    if (sightings->latest.stack == EMPTY_STACK ||
        (sightings->latest_brief.stack == EMPTY_STACK && time <= patience))
        return 0;
    if (time > 0 && total_weight(sightings, true) == 0)
        add_stand_in(sightings, profile, now);
    sightings->brief_time = 0;
    return time;
}

void sightings_balance(struct sightings *sightings, int64_t brief_part, int64_t whole)
{
    const int64_t brief = total_weight(sightings, true), steady = total_weight(sightings, false);
    const int64_t for_brief = brief == 0 ? 0 : steady == 0 ? whole : MIN(brief_part, whole);

    for (uint32_t i = 0; i < sightings->list.count; i++) {
        struct sighting *sighting = &sightings->list.items[i];
        sighting->share =
            MAX(1, sighting->is_brief ? units_scale(for_brief, sighting->weight, brief)
                                      : units_scale(whole - for_brief, sighting->weight, steady));
    }
}
