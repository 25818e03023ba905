#include "sampler/memory/touchers.h"

#include "base/units.h"

#define METRIC_FAULTS "faults"

void touchers_init(struct touchers *touchers, struct profile *raw)
{
    *touchers = (struct touchers){0};
    touchers->resident = profile_metric(raw, span_of(METRIC_RESIDENT), span_of(UNIT_BYTES));
    touchers->faults = profile_metric(raw, span_of(METRIC_FAULTS), span_of(UNIT_COUNT));
    raw->metrics.items[touchers->resident].is_level = true;
}

void touchers_free(struct touchers *touchers)
{
    ARRAY_FREE(&touchers->list);
    map_free(&touchers->of_key);
}

uint32_t touchers_find(struct touchers *touchers, stack_id stack, thread_id thread)
{
    uint32_t *place = map_slot(&touchers->of_key, hash_pair(stack, thread));

    if (*place == NO_INDEX) {
        *place = touchers->list.count;
        ARRAY_PUSH(&touchers->list, (struct toucher){.stack = stack, .thread = thread});
    }
    return *place;
}

static int64_t faults_in(const struct toucher *toucher, uint32_t spell)
{
    return toucher->spell == spell ? toucher->spell_faults : 0;
}

void toucher_add_faults(struct toucher *toucher, uint32_t spell, int64_t count)
{
    toucher->spell_faults = faults_in(toucher, spell) + count;
    toucher->spell = spell;
    toucher->faults += count;
}

int64_t touchers_divide_faults(struct touchers *touchers, uint32_t spell, int64_t count)
{
    int64_t sampled = 0;

    for (uint32_t i = 0; i < touchers->list.count && count > 0; i++)
        sampled += faults_in(&touchers->list.items[i], spell);
    for (struct toucher *toucher = touchers->list.items; sampled > 0; toucher++) {
        const int64_t share = units_scale(count, faults_in(toucher, spell), sampled);

        toucher->faults += share;
        count -= share;
        sampled -= faults_in(toucher, spell);
    }
    return count;
}

void touchers_settle(struct touchers *touchers, struct profile *raw, int64_t time)
{
    for (uint32_t i = 0; i < touchers->list.count; i++) {
        struct toucher *toucher = &touchers->list.items[i];

        if (toucher->bytes == 0 && toucher->faults == 0)
            continue;

        const sample_id sample = profile_add_sample(
            raw,
            &(struct sample){.start = time, .stack = toucher->stack, .thread = toucher->thread});
        profile_add_weight(raw, sample, touchers->resident, toucher->bytes);
        profile_add_weight(raw, sample, touchers->faults, toucher->faults);
        toucher->bytes = toucher->faults = 0;
    }
}
