#include "runtime/census.h"

#include <sys/param.h>

bool census_next(struct census *census)
{
    census->first += census->length;
    if (census->first == census->count)
        return false;
    census->length = MIN(howmany(census->count, census->limit), census->count - census->first);
    census->index = census->first + hash_number(++*census->draws) % census->length;
    return true;
}

void census_add(const struct census *census, const struct runtime_poll *poll, const char *metric,
                stack_id stack, const struct context *context)
{
    struct profile *raw = poll->raw;
    const struct sample sample = {
        .start = poll->now - poll->period,
        .length = poll->period,
        .stack = stack,
        .thread = poll->thread,
        .context = profile_context(raw, context),
        .observations = 1,
    };
    const metric_id column = profile_metric(raw, span_of(metric), span_of(UNIT_NANOSECONDS));

    profile_add_weight(raw, profile_add_sample(raw, &sample), column,
                       poll->period * (int64_t)census->length);
}
