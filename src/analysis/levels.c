#include "analysis/levels.h"

#include <sys/param.h>

struct holding {
    stack_id stack;
    thread_id thread;
    context_id context;
};

static int64_t *net_weights(const struct profile *profile, metric_id metric, const bool *threads,
                            int64_t until)
{
    const bool falls = profile->metrics.items[metric].released > 0;
    int64_t *weights = memory_zeroed(profile->samples.count, sizeof *weights);
    ARRAY(struct holding) holdings = {0};
    struct index_list first_samples = {0}; /* by holding, plus one */
    struct hash_index index = {0};

    for (sample_id id = 0; id < profile->samples.count; id++) {
        const struct sample *sample = &profile->samples.items[id];
        const int64_t weight = profile_weight(profile, id, metric);
        sample_id first = id;
        if (weight == 0 || !threads[sample->thread] || sample->start >= until)
            continue;
        if (falls) {
            const struct holding key = {sample->stack, sample->thread, sample->context};
            const uint32_t row = HASH_INTERN(&index, &holdings, &key);
            ARRAY_EXTEND(&first_samples, holdings.count);
            if (first_samples.items[row] == 0)
                first_samples.items[row] = id + 1;
            first = first_samples.items[row] - 1;
        }
        weights[first] += weight;
    }
    for (sample_id id = 0; falls && id < profile->samples.count; id++)
        weights[id] = MAX(weights[id], 0);
    ARRAY_FREE(&holdings);
    ARRAY_FREE(&first_samples);
    hash_free(&index);
    return weights;
}

void levels_init(struct levels *levels, const struct profile *profile,
                 const struct selection *selection)
{
    *levels = (struct levels){0};
    for (metric_id metric = 0; metric < profile->metrics.count; metric++)
        for (enum side side = 0; side <= (selection->compared ? SIDE_BASE : SIDE_NOW); side++)
            if (profile->metrics.items[metric].is_level)
                levels->of[metric][side] = net_weights(profile, metric, selection->threads[side],
                                                       selection->window[side].to);
}

void levels_free(struct levels *levels)
{
    for (metric_id metric = 0; metric < MAX_METRICS; metric++)
        for (enum side side = 0; side < SIDE_COUNT; side++)
            free(levels->of[metric][side]);
}
