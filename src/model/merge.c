#include "model/merge.h"

#include "base/i18n.h"
#include "base/units.h"

/* The copy of a row, or NO_INDEX. */
static uint32_t copy_of(const struct index_list *copies, uint32_t row)
{
    return row < copies->count ? copies->items[row] - 1 : NO_INDEX;
}

static uint32_t remember(struct index_list *copies, uint32_t row, uint32_t copy)
{
    ARRAY_EXTEND(copies, (size_t)row + 1);
    copies->items[row] = copy + 1;
    return copy;
}

string_id merger_string(struct merger *merger, string_id string)
{
    return profile_string(merger->into, profile_span(merger->from, string));
}

frame_id merger_frame(struct merger *merger, frame_id frame)
{
    if (copy_of(&merger->frames, frame) != NO_INDEX)
        return copy_of(&merger->frames, frame);

    const struct profile *from = merger->from;
    const struct frame *row = &from->frames.items[frame];
    struct module module = from->modules.items[row->module];
    module.path = merger_string(merger, module.path);
    module.build_id = merger_string(merger, module.build_id);

    const struct function *function = &from->functions.items[row->definition];
    struct frame_info info = {
        .name = profile_span(from, function->name),
        .of_interpreter = row->of_interpreter,
        .kind = row->kind,
        .line = row->line,
        .address = row->address,
    };
    info.module = profile_module(merger->into, &module);
    info.file = merger_string(merger, row->file);
    info.spelling = merger_string(merger, row->spelling);
    info.defined_in = merger_string(merger, function->file);
    return remember(&merger->frames, frame, profile_frame(merger->into, &info));
}

stack_id merger_stack(struct merger *merger, stack_id stack)
{
    const struct trie_node *nodes = merger->from->stacks.nodes.items;

    for (; stack != EMPTY_STACK && copy_of(&merger->stacks, stack) == NO_INDEX;
         stack = nodes[stack].parent)
        ARRAY_PUSH(&merger->pending, stack);

    stack_id copy = stack == EMPTY_STACK ? EMPTY_STACK : copy_of(&merger->stacks, stack);
    while (merger->pending.count) {
        stack = merger->pending.items[--merger->pending.count];
        copy = profile_stack(merger->into, copy, merger_frame(merger, nodes[stack].key));
        remember(&merger->stacks, stack, copy);
    }
    return copy;
}

static process_id copy_process(struct merger *merger, process_id process)
{
    struct process_row row = merger->from->processes.items[process];

    row.name = merger_string(merger, row.name);
    row.private_command = merger_string(merger, row.private_command);
    row.command = merger_string(merger, row.command);
    row.in_base |= merger->as_base;
    return remember(&merger->processes, process, profile_process(merger->into, &row));
}

process_id merger_process(struct merger *merger, process_id process)
{
    if (process == NO_PROCESS)
        return NO_PROCESS;

    const process_id copy = copy_of(&merger->processes, process);
    return copy != NO_INDEX ? copy : copy_process(merger, process);
}

thread_id merger_thread(struct merger *merger, thread_id thread)
{
    if (copy_of(&merger->threads, thread) != NO_INDEX)
        return copy_of(&merger->threads, thread);

    struct thread row = merger->from->threads.items[thread];
    row.name = merger_string(merger, row.name);
    row.process_name = merger_string(merger, row.process_name);
    row.process = merger_process(merger, row.process);
    row.in_base |= merger->as_base;
    return remember(&merger->threads, thread, profile_thread(merger->into, &row));
}

static label_id merger_labels(struct merger *merger, label_id labels)
{
    const struct label *rows = merger->from->labels.items;

    for (; labels != NO_LABELS && copy_of(&merger->labels, labels) == NO_INDEX;
         labels = rows[labels].next)
        ARRAY_PUSH(&merger->pending, labels);

    label_id copy = labels == NO_LABELS ? NO_LABELS : copy_of(&merger->labels, labels);
    while (merger->pending.count) {
        labels = merger->pending.items[--merger->pending.count];
        struct label row = rows[labels];
        row.key = merger_string(merger, row.key);
        row.text = merger_string(merger, row.text);
        row.unit = merger_string(merger, row.unit);
        row.next = copy;
        copy = remember(&merger->labels, labels, profile_label(merger->into, &row));
    }
    return copy;
}

lock_id merger_lock(struct merger *merger, lock_id lock)
{
    if (lock == NO_LOCK)
        return NO_LOCK;
    if (copy_of(&merger->locks, lock) != NO_INDEX)
        return copy_of(&merger->locks, lock);
    return remember(&merger->locks, lock, locks_merge_row(merger, lock));
}

static wait_id merger_wait(struct merger *merger, wait_id wait)
{
    struct wait row = merger->from->waits.items[wait];

    row.name = merger_string(merger, row.name);
    return profile_wait(merger->into, &row);
}

context_id merger_context(struct merger *merger, context_id context)
{
    if (copy_of(&merger->contexts, context) != NO_INDEX)
        return copy_of(&merger->contexts, context);

    struct context row = merger->from->contexts.items[context];
    row.blocked_function = merger_string(merger, row.blocked_function);
    row.lock = merger_lock(merger, row.lock);
    row.holder = row.holder == NO_THREAD ? NO_THREAD : merger_thread(merger, row.holder);
    row.holder_stack = merger_stack(merger, row.holder_stack);
    row.labels = merger_labels(merger, row.labels);
    row.wait = merger_wait(merger, row.wait);
    return remember(&merger->contexts, context, profile_context(merger->into, &row));
}

static metric_id merger_metric(struct merger *merger, metric_id metric)
{
    const struct metric *row = &merger->from->metrics.items[metric];

    return profile_metric(merger->into, profile_span(merger->from, row->name),
                          profile_span(merger->from, row->unit));
}

static void copy_metrics(struct merger *merger)
{
    if (merger->into->metrics.count == 0) {
        merger->into->default_metric = merger->from->default_metric;
        merger->into->clock_hz = merger->from->clock_hz;
    }
    for (metric_id metric = 0; metric < merger->from->metrics.count; metric++) {
        const struct metric *row = &merger->from->metrics.items[metric];
        const metric_id copy = merger_metric(merger, metric);
        merger->into->metrics.items[copy].is_level |= row->is_level;
        profile_rescale(merger->into, copy, row->scale);
    }
}

/* Processes and threads take new names as they run. */
static void refresh_names(struct merger *merger)
{
    for (process_id process = 0; process < merger->processes.count; process++)
        if (copy_of(&merger->processes, process) != NO_INDEX)
            copy_process(merger, process);
    for (thread_id thread = 0; thread < merger->threads.count; thread++) {
        const struct thread *row = &merger->from->threads.items[thread];
        const thread_id copy = copy_of(&merger->threads, thread);
        if (copy == NO_INDEX)
            continue;
        profile_rename_thread(merger->into, copy, merger_string(merger, row->name));
        merger->into->threads.items[copy].process_name = merger_string(merger, row->process_name);
    }
}

void merger_copy_heading(struct merger *merger)
{
    struct origin origin = merger->from->origin;

    origin.title = merger_string(merger, origin.title);
    origin.engine = merger_string(merger, origin.engine);
    origin.event = merger_string(merger, origin.event);
    origin.sampled |= origin.engine != EMPTY_STRING;
    merger->into->origin = origin;
    merger->into->overflowed |= merger->from->overflowed;
    copy_metrics(merger);
    refresh_names(merger);
    notes_merge(&merger->into->notes, &merger->from->notes);
    locks_merge_summaries(merger);
}

static void copy_weights(struct merger *merger, metric_id metric, sample_id first)
{
    const struct metric *column = &merger->from->metrics.items[metric];
    const metric_id copy = merger_metric(merger, metric);

    if (merger->into->overflowed)
        return;
    const int64_t factor =
        units_power_of_ten(merger->into->metrics.items[copy].scale - column->scale);
    for (sample_id sample = 0; sample < merger->from->samples.count; sample++) {
        int64_t weight;
        if (__builtin_mul_overflow(profile_weight(merger->from, sample, metric), factor, &weight))
            merger->into->overflowed = true;
        else
            profile_add_weight(merger->into, first + sample, copy, weight);
    }
}

void merger_copy_all(struct merger *merger)
{
    const struct profile *from = merger->from;
    const sample_id first = merger->into->samples.count;

    merger_copy_heading(merger);
    for (sample_id id = 0; id < from->samples.count; id++) {
        struct sample sample = from->samples.items[id];
        sample.stack = merger_stack(merger, sample.stack);
        sample.thread = merger_thread(merger, sample.thread);
        sample.context = merger_context(merger, sample.context);
        profile_add_sample(merger->into, &sample);
    }
    for (metric_id metric = 0; metric < from->metrics.count; metric++)
        copy_weights(merger, metric, first);
    for (slice_id id = 0; id < from->slices.count; id++) {
        struct slice slice = from->slices.items[id];
        slice.stack = merger_stack(merger, slice.stack);
        slice.thread = merger_thread(merger, slice.thread);
        profile_add_slice(merger->into, &slice);
    }
    for (uint32_t row = 0; row < from->readings.count; row++) {
        struct resident_reading reading = from->readings.items[row];
        reading.process = merger_process(merger, reading.process);
        profile_add_reading(merger->into, &reading);
    }
}

void merger_free(struct merger *merger)
{
    ARRAY_FREE(&merger->frames);
    ARRAY_FREE(&merger->stacks);
    ARRAY_FREE(&merger->processes);
    ARRAY_FREE(&merger->threads);
    ARRAY_FREE(&merger->labels);
    ARRAY_FREE(&merger->contexts);
    ARRAY_FREE(&merger->locks);
    ARRAY_FREE(&merger->pending);
}

static const char *title_of(const struct profile *profile)
{
    return profile_text(profile, profile->origin.title);
}

static bool check_units(const struct profile *a, metric_id in_a, const struct profile *b,
                        metric_id in_b, struct error *error)
{
    const struct metric *first = &a->metrics.items[in_a];
    const struct metric *second = &b->metrics.items[in_b];

    if (span_equal(profile_span(a, first->unit), profile_span(b, second->unit)))
        return true;
    return FAIL(
        error,
        _("%s measures %s (unit: %s) but %s measures %s (unit: %s); they cannot be combined"),
        title_of(a), profile_text(a, first->name), profile_text(a, first->unit), title_of(b),
        profile_text(b, second->name), profile_text(b, second->unit));
}

/* Renames the default metric of `from` if that is the only way for the two to meet. */
static bool align_metrics(const struct profile *into, struct profile *from, struct error *error)
{
    uint32_t shared = 0;

    for (metric_id metric = 0; metric < from->metrics.count; metric++) {
        const metric_id match =
            profile_find_metric(into, profile_text(from, from->metrics.items[metric].name));
        if (match != NO_INDEX && !check_units(into, match, from, metric, error))
            return false;
        shared += match != NO_INDEX;
    }
    if (shared == 0) {
        if (!check_units(into, into->default_metric, from, from->default_metric, error))
            return false;
        const struct span name = profile_span(into, into->metrics.items[into->default_metric].name);
        from->metrics.items[from->default_metric].name = profile_string(from, name);
        shared = 1;
    }
    if (into->metrics.count + from->metrics.count - shared > MAX_METRICS)
        return FAIL(error, _("%s and %s together have more than the limit of %d metrics"),
                    title_of(into), title_of(from), MAX_METRICS);
    return true;
}

/* A cycle counter's rate is measured anew for each log, so allow it a thousandth. */
static bool clocks_agree(int64_t a, int64_t b)
{
    return llabs(a - b) <= a / 1000;
}

bool merge_profiles(struct profile *into, struct profile *from, bool as_base, struct error *error)
{
    if (into->metrics.count && from->metrics.count) {
        if (!align_metrics(into, from, error))
            return false;
        if (!clocks_agree(into->clock_hz, from->clock_hz))
            return FAIL(error,
                        _("%s and %s count time at different rates; they cannot be combined"),
                        title_of(into), title_of(from));
    }

    const struct origin origin = into->origin;
    struct merger merger = {.into = into, .from = from, .as_base = as_base};
    merger_copy_all(&merger);
    merger_free(&merger);
    into->origin = origin;
    if (into->overflowed)
        return FAIL(error, _("the weights of %s and %s together overflow 63 bits"), title_of(into),
                    title_of(from));
    return true;
}
