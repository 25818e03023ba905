/* What a query keeps, as a profile of its own. */
#include "analysis/analysis.h"
#include "model/merge.h"

#include <sys/param.h>

struct extraction {
    const struct analysis *analysis;
    struct merger merger;
    stack_id *copies; /* by rewritten stack; NO_INDEX until copied */
    struct index_list pending;
};

static stack_id copy_stack(struct extraction *extraction, stack_id stack)
{
    const struct rewrite *rewrite = &extraction->analysis->rewrite;
    const struct trie_node *nodes = rewrite->stacks->nodes.items;

    if (nodes[stack].key == rewrite->no_stack_frame)
        stack = nodes[stack].parent;
    for (; extraction->copies[stack] == NO_INDEX; stack = nodes[stack].parent)
        ARRAY_PUSH(&extraction->pending, stack);

    stack_id copy = extraction->copies[stack];
    while (extraction->pending.count) {
        stack = extraction->pending.items[--extraction->pending.count];
        copy = profile_stack(extraction->merger.into, copy,
                             merger_frame(&extraction->merger, nodes[stack].key));
        extraction->copies[stack] = copy;
    }
    return copy;
}

static thread_id copy_thread(struct extraction *extraction, enum side side, thread_id thread)
{
    struct profile *into = extraction->merger.into;

    thread = merger_thread(&extraction->merger, thread);
    if (side == SIDE_NOW)
        return thread;

    struct thread row = into->threads.items[thread];
    row.in_base = true;
    return profile_thread(into, &row);
}

static void clip(struct sample *sample, struct window window)
{
    if (sample->start == NO_TIME)
        return;

    const int64_t end = MIN(sample->start + sample->length, window.to);
    sample->start = MAX(sample->start, window.from);
    sample->length = end - sample->start;
}

static void copy_sample(struct extraction *extraction, enum side side, sample_id id)
{
    const struct analysis *analysis = extraction->analysis;
    const struct profile *from = analysis->profile;
    struct sample sample = from->samples.items[id];
    const stack_id stack = rewrite_stack(&analysis->rewrite, sample.thread, sample.stack);

    if (stack == NO_INDEX || selection_share(&analysis->selection, side, &sample, INT64_MAX) == 0)
        return;
    sample.observations =
        (uint32_t)selection_share(&analysis->selection, side, &sample, sample.observations);
    clip(&sample, analysis->selection.window[side]);
    sample.stack = copy_stack(extraction, stack);
    sample.thread = copy_thread(extraction, side, sample.thread);
    sample.context = merger_context(&extraction->merger, sample.context);

    const sample_id copy = profile_add_sample(extraction->merger.into, &sample);
    for (metric_id metric = 0; metric < from->metrics.count; metric++)
        profile_add_weight(extraction->merger.into, copy, metric,
                           analysis_weight(analysis, side, id, metric));
}

struct profile *analysis_extract(const struct analysis *analysis)
{
    const uint32_t stack_count = analysis->rewrite.stacks->nodes.count;
    struct profile *into = profile_new();
    struct extraction extraction = {
        .analysis = analysis,
        .merger = {.into = into, .from = analysis->profile},
        .copies = memory_zeroed(stack_count, sizeof(stack_id)),
    };

    for (stack_id stack = 1; stack < stack_count; stack++)
        extraction.copies[stack] = NO_INDEX;
    merger_copy_heading(&extraction.merger);
    if (!analysis->idle)
        into->default_metric = analysis->metric;
    for (enum side side = 0; side < SIDE_COUNT; side++)
        for (sample_id id = 0; id < analysis->profile->samples.count; id++)
            copy_sample(&extraction, side, id);
    merger_free(&extraction.merger);
    ARRAY_FREE(&extraction.pending);
    free(extraction.copies);
    return into;
}
