#include "model/merge.h"

#include "base/units.h"

#include <math.h>
#include <sys/param.h>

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

static string_id merger_string(struct merger *merger, string_id string)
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

static stack_id merger_stack(struct merger *merger, stack_id stack)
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

bool merger_has_process(const struct merger *merger, process_id process)
{
    return copy_of(&merger->processes, process) != NO_INDEX;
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

static lock_id copy_lock(struct merger *merger, lock_id lock)
{
    struct lock row = merger->from->locks.rows.items[lock];

    row.name = merger_string(merger, row.name);
    row.caller = merger_string(merger, row.caller);
    return locks_intern(&merger->into->locks, &row);
}

static lock_id merger_lock(struct merger *merger, lock_id lock)
{
    if (lock == NO_LOCK)
        return NO_LOCK;
    if (copy_of(&merger->locks, lock) != NO_INDEX)
        return copy_of(&merger->locks, lock);
    return remember(&merger->locks, lock, copy_lock(merger, lock));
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
    row.run += merger->first_run;
    row.wait = merger_wait(merger, row.wait);
    return remember(&merger->contexts, context, profile_context(merger->into, &row));
}

static metric_id merger_metric(struct merger *merger, metric_id metric)
{
    const struct metric *row = &merger->from->metrics.items[metric];

    return profile_metric(merger->into, profile_span(merger->from, row->name),
                          profile_span(merger->from, row->unit));
}

/* The finer of the two scales, unless the sum would not fit in it. */
static unsigned common_scale(const struct metric *a, const struct metric *b)
{
    const double sum = (double)(a->total + a->released) / pow(10, a->scale) +
                       (double)(b->total + b->released) / pow(10, b->scale);
    unsigned scale = MAX(a->scale, b->scale);

    while (scale > 0 && sum * pow(10, scale) > 9e18)
        scale--;
    return scale;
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

        const unsigned scale = common_scale(&merger->into->metrics.items[copy], row);
        profile_round(merger->into, copy, scale);
        profile_rescale(merger->into, copy, scale);
    }
}

/* Processes and threads take new names as they run. */
static void refresh_names(struct merger *merger)
{
    for (process_id process = 0; process < merger->processes.count; process++)
        if (merger_has_process(merger, process))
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

void merger_copy_lock_counts(struct merger *merger, const bool *threads)
{
    const struct lock_tables *from = &merger->from->locks;
    struct lock_tables *into = &merger->into->locks;

    for (uint32_t row = 0; row < from->counts.count; row++) {
        struct lock_count count = from->counts.items[row];
        if (threads && !threads[count.thread])
            continue;
        /* The caller may be newer than the merger's copy of the lock. */
        const bool has_caller = from->rows.items[count.lock].caller != EMPTY_STRING;
        count.lock = (has_caller ? copy_lock : merger_lock)(merger, count.lock);
        count.thread = merger_thread(merger, count.thread);
        locks_add_count(into, &count);
    }
    for (thread_id thread = 0; thread < from->lifetimes.count; thread++)
        if (from->lifetimes.items[thread].elapsed && (!threads || threads[thread]))
            locks_add_lifetime(into, merger_thread(merger, thread), from->lifetimes.items[thread]);
    if (!merger->as_base)
        units_add(&into->real_time, from->real_time);
}

void merger_copy_deadlocks(struct merger *merger, int64_t until)
{
    const struct lock_tables *from = &merger->from->locks;

    for (uint32_t row = 0; row < from->deadlocks.count && !merger->as_base; row++) {
        struct deadlock_link link = from->deadlocks.items[row];
        if (link.since >= until)
            continue;
        link.thread = merger_thread(merger, link.thread);
        link.stack = merger_stack(merger, link.stack);
        link.wants = merger_lock(merger, link.wants);
        locks_add_deadlock(&merger->into->locks, &link);
    }
}

void merger_copy_heading(struct merger *merger)
{
    struct origin origin = merger->from->origin;

    origin.title = merger_string(merger, origin.title);
    origin.engine = merger_string(merger, origin.engine);
    origin.event = merger_string(merger, origin.event);
    merger->into->origin = origin;
    merger->into->merged_window |= merger->from->merged_window;
    merger->into->overflowed |= merger->from->overflowed;
    copy_metrics(merger);
    refresh_names(merger);
    notes_merge(&merger->into->notes, &merger->from->notes);
}

static void copy_weights(struct merger *merger, metric_id metric, sample_id first)
{
    const struct metric *column = &merger->from->metrics.items[metric];
    const metric_id copy = merger_metric(merger, metric);

    if (merger->into->overflowed)
        return;

    const unsigned scale = merger->into->metrics.items[copy].scale;
    const int64_t factor = units_power_of_ten(scale - MIN(scale, column->scale));
    const int64_t divisor = units_power_of_ten(column->scale - MIN(scale, column->scale));
    for (sample_id sample = 0; sample < merger->from->samples.count; sample++) {
        int64_t weight;
        if (__builtin_mul_overflow(profile_weight(merger->from, sample, metric), factor, &weight))
            merger->into->overflowed = true;
        else
            profile_add_weight(merger->into, first + sample, copy,
                               divisor > 1 ? units_divide(weight, divisor) : weight);
    }
}

void merger_copy_all(struct merger *merger)
{
    const struct profile *from = merger->from;
    const sample_id first = merger->into->samples.count;

    merger_copy_heading(merger);
    merger_copy_lock_counts(merger, NULL);
    merger_copy_deadlocks(merger, INT64_MAX);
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
