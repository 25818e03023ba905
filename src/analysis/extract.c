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
    sample->length = MAX(0, end - sample->start);
}

/* A level may have been reached before the chosen time. */
static bool is_kept(const struct analysis *analysis, enum side side, sample_id id)
{
    const struct profile *profile = analysis->profile;

    if (selection_share(&analysis->selection, side, &profile->samples.items[id], INT64_MAX) > 0)
        return true;
    for (metric_id metric = 0; metric < profile->metrics.count; metric++)
        if (profile->metrics.items[metric].is_level && analysis_weight(analysis, side, id, metric))
            return true;
    return false;
}

/* Where no time is cut off, a level keeps its rises and falls. */
static int64_t kept_weight(const struct analysis *analysis, enum side side, sample_id id,
                           metric_id metric)
{
    return window_is_open(analysis->selection.window[side])
               ? profile_weight(analysis->profile, id, metric)
               : analysis_weight(analysis, side, id, metric);
}

static void copy_sample(struct extraction *extraction, enum side side, sample_id id)
{
    const struct analysis *analysis = extraction->analysis;
    const struct profile *from = analysis->profile;
    struct sample sample = from->samples.items[id];
    const stack_id stack = rewrite_stack(&analysis->rewrite, sample.thread, sample.stack);

    if (stack == NO_INDEX || !is_kept(analysis, side, id))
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
                           kept_weight(analysis, side, id, metric));
}

static void copy_slices(struct extraction *extraction)
{
    const struct analysis *analysis = extraction->analysis;

    for (slice_id id = 0; id < analysis->profile->slices.count; id++) {
        struct slice slice = analysis->profile->slices.items[id];
        if (analysis_slice_node(analysis, &slice) == NO_INDEX)
            continue;
        slice.stack =
            copy_stack(extraction, rewrite_stack(&analysis->rewrite, slice.thread, slice.stack));
        slice.thread = merger_thread(&extraction->merger, slice.thread);
        profile_add_slice(extraction->merger.into, &slice);
    }
}

/* Of the processes that anything else was kept of. */
static void copy_readings(struct extraction *extraction)
{
    const struct profile *from = extraction->analysis->profile;
    struct merger *merger = &extraction->merger;

    for (uint32_t row = 0; row < from->readings.count; row++) {
        struct resident_reading reading = from->readings.items[row];
        if (!merger_has_process(merger, reading.process) ||
            reading.time >= extraction->analysis->selection.window[SIDE_NOW].to)
            continue;
        reading.process = merger_process(merger, reading.process);
        profile_add_reading(merger->into, &reading);
    }
}

/* Calls are counted by thread, but for neither a time nor a stack. */
static void copy_lock_counts(struct extraction *extraction)
{
    const struct analysis *analysis = extraction->analysis;
    const struct selection *selection = &analysis->selection;
    struct merger *merger = &extraction->merger;

    merger_copy_deadlocks(merger, selection->window[SIDE_NOW].to);
    if (!query_cuts_threads(analysis->query)) {
        merger_copy_lock_counts(merger, selection->threads[SIDE_NOW]);

        struct merger of_base = {.into = merger->into, .from = merger->from, .as_base = true};
        merger_copy_lock_counts(&of_base, selection->threads[SIDE_BASE]);
        merger_free(&of_base);
    } else if (analysis->profile->locks.counts.count > 0) {
        notes_add(&merger->into->notes, NOTE_REMARK,
                  "counts of lock calls were left out: they are of the whole run");
    }
}

/*
 * A reader's sentences are in the user's language, and an export must not depend on that. So only
 * their counts stay, and what is added here is not translated. A sampler's are part of its file.
 */
static void forget_readers_words(struct profile *profile)
{
    struct note *remarks = &profile->notes.of[NOTE_REMARK];

    for (enum note_kind kind = 0; kind < NOTE_KIND_COUNT; kind++)
        if (!profile->origin.sampled || kind == NOTE_CUT_SHORT || kind == NOTE_SKIPPED_RECORDS)
            notes_forget_details(&profile->notes, kind);
    if (remarks->count > 0 && remarks->detail_count == 0) {
        remarks->count--;
        notes_add(&profile->notes, NOTE_REMARK, "the file that this was exported from has remarks");
    }
}

struct profile *analysis_extract(const struct analysis *analysis)
{
    const struct selection *selection = &analysis->selection;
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
    forget_readers_words(into);
    if (!analysis->idle)
        into->default_metric = analysis->metric;
    for (enum side side = 0; side <= (selection->compared ? SIDE_BASE : SIDE_NOW); side++) {
        into->merged_window |= !window_is_open(selection->window[side]);
        for (sample_id id = 0; id < analysis->profile->samples.count; id++)
            copy_sample(&extraction, side, id);
    }
    copy_slices(&extraction);
    copy_readings(&extraction);
    copy_lock_counts(&extraction);
    merger_free(&extraction.merger);
    ARRAY_FREE(&extraction.pending);
    free(extraction.copies);
    return into;
}
