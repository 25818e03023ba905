#include "import/stacks.h"

struct frame_info stacks_annotated_frame(struct span name)
{
    static const struct {
        const char *suffix;
        enum frame_kind kind;
    } annotations[] = {{"_[k]", FRAME_KERNEL}, {"_[j]", FRAME_JIT}, {"_[i]", FRAME_INLINED}};
    struct frame_info info = {.name = name};

    for (size_t i = 0; i < COUNT_OF(annotations) && info.kind == FRAME_USER; i++)
        if (span_take_suffix(&info.name, annotations[i].suffix))
            info.kind = annotations[i].kind;
    if (info.name.length == 0)
        info.name = span_of(NAME_UNKNOWN);
    return info;
}

static size_t skip_digits(struct span *text)
{
    size_t count = 0;

    while (count < text->length && is_digit(text->data[count]))
        count++;
    *text = span_skip(*text, count);
    return count;
}

bool stacks_is_number(struct span text)
{
    size_t digits = skip_digits(&text);
    uint64_t exponent;

    if (span_take_prefix(&text, "."))
        digits += skip_digits(&text);
    if (span_take_prefix(&text, "e") || span_take_prefix(&text, "E")) {
        if (!span_take_prefix(&text, "-"))
            span_take_prefix(&text, "+");
        if (!span_take_unsigned(&text, 10, &exponent) || exponent > 400)
            return false;
    }
    return digits > 0 && text.length == 0;
}

/* The fewest decimals that hold the number, as far as any scale can. */
static unsigned decimals_of(struct span number)
{
    for (unsigned scale = MAX_SCALE; scale > 0; scale--) {
        int64_t value;
        if (!span_take_decimal(&(struct span){number.data, number.length}, scale, &value))
            continue;
        for (; scale > 0 && value % 10 == 0; value /= 10)
            scale--;
        return scale;
    }
    return 0;
}

void stacks_add_number(struct profile *profile, sample_id sample, metric_id metric,
                       struct span number)
{
    struct span rest = number;
    uint64_t whole;
    int64_t weight;

    if (!span_take_unsigned(&rest, 10, &whole) || rest.length > 0) {
        profile_rescale(profile, metric, decimals_of(number));
    } else if (profile->metrics.items[metric].scale == 0 && whole <= INT64_MAX) {
        profile_add_weight(profile, sample, metric, (int64_t)whole);
        return;
    }
    if (span_take_decimal(&number, profile->metrics.items[metric].scale, &weight))
        profile_add_weight(profile, sample, metric, weight);
    else
        profile->overflowed = true;
}

sample_id tally_sample(struct tally *tally, struct profile *profile, stack_id stack,
                       thread_id thread)
{
    struct index_list *known = &tally->sample_of_stack[profile->threads.items[thread].in_base];

    if (stack >= known->count)
        ARRAY_EXTEND(known, (size_t)stack + 1);

    /* Samples may have been cleared or merged since, so the index is only a hint. */
    sample_id *id = &known->items[stack];
    if (*id >= profile->samples.count || profile->samples.items[*id].stack != stack ||
        profile->samples.items[*id].thread != thread)
        *id = profile_add_sample(
            profile, &(struct sample){.start = NO_TIME, .stack = stack, .thread = thread});
    return *id;
}

void tally_free(struct tally *tally)
{
    ARRAY_FREE(&tally->sample_of_stack[0]);
    ARRAY_FREE(&tally->sample_of_stack[1]);
}
