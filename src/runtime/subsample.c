#include "runtime/subsample.h"

#include <sys/param.h>

bool subsample_next(struct subsample *subsample)
{
    subsample->first += subsample->length;
    if (subsample->first == subsample->count)
        return false;
    subsample->length =
        MIN(howmany(subsample->count, subsample->limit), subsample->count - subsample->first);
    subsample->index = subsample->first + hash_number(++*subsample->draws) % subsample->length;
    return true;
}

void subsample_add(const struct subsample *subsample, const struct runtime_poll *poll,
                   const char *metric, stack_id stack, const struct context *context)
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
                       poll->period * (int64_t)subsample->length);
}
