#include "fuzz/promise.h"

#include "base/text.h"

void promise_broken(const char *what, const char *where)
{
    fprintf(stderr, "broken promise in %s: %s\n", where, what);
    abort();
}

static bool is_string(const struct profile *profile, string_id string)
{
    return string < profile->strings.strings.count;
}

static void check_code(const struct profile *profile)
{
    for (function_id id = 0; id < profile->functions.count; id++) {
        PROMISE(is_string(profile, profile->functions.items[id].name));
        PROMISE(profile_function_frame(profile, id)->definition == id);
    }
    for (frame_id id = 0; id < profile->frames.count; id++) {
        const struct frame *frame = &profile->frames.items[id];
        PROMISE(frame->function < profile->functions.count && is_string(profile, frame->file));
        PROMISE(frame->module < profile->modules.count && frame->kind <= FRAME_SCRIPT);
    }
    for (stack_id id = EMPTY_STACK + 1; id < profile->stacks.nodes.count; id++) {
        PROMISE(profile->stacks.nodes.items[id].parent < id);
        PROMISE(profile->stacks.nodes.items[id].key < profile->frames.count);
    }
}

static void check_contexts(const struct profile *profile)
{
    for (label_id id = NO_LABELS + 1; id < profile->labels.count; id++)
        PROMISE(profile->labels.items[id].next < id);
    for (context_id id = 0; id < profile->contexts.count; id++) {
        const struct context *context = &profile->contexts.items[id];
        PROMISE(context->state < STATE_COUNT && context->io_wait <= IO_WAIT_YES);
        PROMISE(is_string(profile, context->blocked_function));
        PROMISE(context->lock < profile->locks.rows.count);
        PROMISE(context->holder < profile->threads.count);
        PROMISE(context->holder_stack < profile->stacks.nodes.count);
        PROMISE(context->labels < profile->labels.count);
    }
}

static void check_stretch(const struct profile *profile, thread_id thread, int64_t start,
                          int64_t length)
{
    PROMISE(thread < profile->threads.count);
    if (start == NO_TIME || profile->threads.items[thread].in_base)
        return;
    PROMISE(profile->start >= 0 && start >= profile->start);
    PROMISE(length >= 0 && length <= profile->end - start);
}

static void check_samples(const struct profile *profile)
{
    for (sample_id id = 0; id < profile->samples.count; id++) {
        const struct sample *sample = &profile->samples.items[id];
        PROMISE(sample->stack < profile->stacks.nodes.count);
        PROMISE(sample->context < profile->contexts.count);
        check_stretch(profile, sample->thread, sample->start, sample->length);
    }
    for (slice_id id = 0; id < profile->slices.count; id++) {
        const struct slice *slice = &profile->slices.items[id];
        PROMISE(slice->stack != EMPTY_STACK && slice->stack < profile->stacks.nodes.count);
        check_stretch(profile, slice->thread, slice->start, slice->length);
    }
}

static void check_metric(const struct profile *profile, metric_id index)
{
    const struct metric *metric = &profile->metrics.items[index];
    int64_t left = metric->total;

    PROMISE(metric->scale <= MAX_SCALE && metric->weights.count <= profile->samples.count);
    for (sample_id id = 0; id < profile->samples.count; id++) {
        const int64_t weight = profile_weight(profile, id, index);
        PROMISE(metric->is_level || (weight >= 0 && weight <= left));
        left -= weight;
    }
    PROMISE(left == 0);
}

void promise_sound_profile(const struct profile *profile)
{
    PROMISE(!profile->overflowed && profile->clock_hz >= 0);
    PROMISE(profile->default_metric < profile->metrics.count);
    check_code(profile);
    check_contexts(profile);
    check_samples(profile);
    for (metric_id metric = 0; metric < profile->metrics.count; metric++)
        check_metric(profile, metric);
}

void promise_printable(struct span text)
{
    while (text.length > 0) {
        const bool replaced = span_starts_with(text, "\xef\xbf\xbd");
        const wchar_t character = text_take(&text);
        PROMISE(character != TEXT_REPLACEMENT || replaced);
        PROMISE(character == L'\n' || (character >= L' ' && character < 0x7f) || character >= 0xa0);
    }
}
