#include "import/build/stacks.h"

struct frame_info stacks_annotated_frame(struct span name)
{
    struct frame_info info = {.name = name};

    info.kind = frame_kind_take_suffix(&info.name);
    if (info.kind == FRAME_THREAD) /* that mark is for recordings alone */
        info = (struct frame_info){.name = name};
    if (info.name.length == 0)
        info.name = span_of(NAME_UNKNOWN);
    return info;
}

/* The arrow before an inlined callee, or NULL. C++ and regular expressions have arrows too. */
static const char *find_inlining(struct span name)
{
    const char *arrow = span_find(name, "->");

    if (!arrow || arrow == name.data || arrow + 2 == span_end(name))
        return NULL;
    const struct span caller = span_between(name.data, arrow);
    const bool before_letter = (unsigned)((arrow[2] | 0x20) - 'a') < 26 || arrow[2] == '_';
    return before_letter && !span_ends_with(caller, "operator") && !span_find(caller, " ") &&
                   !span_find(caller, "RegExp:")
               ? arrow
               : NULL;
}

/* "Ljava/io/File;::read" has the L of a type's signature before its class. */
static struct span without_signature_mark(struct span name, bool compiled)
{
    const char *slash = span_starts_with(name, "L") ? span_find(name, "/") : NULL;

    if (!slash || (!compiled && !span_find(name, ";")))
        return name;
    const struct span package = span_between(name.data, slash);
    return span_find(package, " ") || span_find(package, ":") ? name : span_skip(name, 1);
}

stack_id stacks_add_calls(struct profile *profile, stack_id caller, const struct frame_info *info)
{
    enum { MOST_INLINED = 256 };
    struct frame_info call = *info;
    struct span rest = info->name;

    for (int calls = 0;; calls++) {
        const char *arrow = calls < MOST_INLINED ? find_inlining(rest) : NULL;
        call.name = without_signature_mark(arrow ? span_between(rest.data, arrow) : rest,
                                           info->kind == FRAME_JIT);
        caller = profile_stack(profile, caller, profile_frame(profile, &call));
        if (!arrow)
            return caller;
        call.kind = FRAME_INLINED;
        rest = span_between(arrow + 2, span_end(rest));
    }
}

string_id stacks_name_by_module(struct profile *profile, module_id module)
{
    const struct span path = profile_span(profile, profile->modules.items[module].path);

    if (module == NO_MODULE)
        return profile_string(profile, span_of(NAME_UNKNOWN));
    char *text = memory_format("[%.*s]", SPAN_ARGS(span_basename(path)));
    const string_id name = profile_string(profile, span_of(text));
    free(text);
    return name;
}

struct span stacks_without_address(struct span text)
{
    enum { FEWEST_DIGITS = 6 }; /* "add" and "face" are names */
    struct span rest = text;
    uint64_t address;

    span_take_prefix(&rest, "0x");
    if (!span_take_unsigned(&rest, 16, &address) || text.length - rest.length < FEWEST_DIGITS ||
        rest.length == 0 || !is_blank(rest.data[0]))
        return text;
    return span_trim_start(rest);
}

const char *stacks_last_group(struct span text)
{
    size_t open = 0;

    if (!span_ends_with(text, ")"))
        return NULL;
    for (size_t i = text.length; i-- > 0;) {
        if (text.data[i] == ')')
            open++;
        else if (text.data[i] == '(' && --open == 0)
            return text.data + i;
    }
    return NULL;
}

static bool take_last_number(struct span *text, uint32_t *number)
{
    const char *colon = span_find_last(*text, ':');
    uint64_t value;

    if (!colon)
        return false;
    struct span digits = span_between(colon + 1, span_end(*text));
    if (!span_take_unsigned(&digits, 10, &value) || digits.length > 0 || value > UINT32_MAX)
        return false;
    *text = span_between(text->data, colon);
    *number = (uint32_t)value;
    return true;
}

bool stacks_split_place(struct span text, struct span *file, uint32_t *line)
{
    if (!take_last_number(&text, line))
        return false;
    take_last_number(&text, line);
    *file = text;
    return true;
}

metric_id stacks_metric(struct profile *profile, struct span name, struct span unit)
{
    if (span_is(unit, UNIT_TICKS))
        profile->clock_hz = 0;
    return profile_metric(profile, name.length ? name : span_of("weight"), unit);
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

unsigned stacks_decimals(struct span number)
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

struct figure stacks_plain_figure(struct span figure, bool decimal_comma)
{
    const char *point = span_find_last(figure, '.'), *comma = span_find_last(figure, ',');
    struct figure plain = {0};
    size_t length = 0;

    if (decimal_comma && comma && (!point || comma > point))
        point = comma;
    for (const char *at = figure.data; at < span_end(figure) && length + 1 < sizeof plain.text;
         at++)
        if (at == point || (*at != ',' && *at != '.'))
            plain.text[length++] = (char)(at == point ? '.' : *at);
    return plain;
}

void stacks_add_number(struct profile *profile, sample_id sample, metric_id metric,
                       struct span number)
{
    struct span rest = number;
    uint64_t whole;
    int64_t weight;

    if (!span_take_unsigned(&rest, 10, &whole) || rest.length > 0) {
        profile_rescale(profile, metric, stacks_decimals(number));
    } else if (profile->metrics.items[metric].scale == 0 && whole <= INT64_MAX) {
        profile_add_weight(profile, sample, metric, (int64_t)whole);
        return;
    }
    if (span_take_decimal(&number, profile->metrics.items[metric].scale, &weight))
        profile_add_weight(profile, sample, metric, weight);
    else
        profile->overflowed = true;
}

sample_id stacks_tally_sample(struct stacks_tally *tally, struct profile *profile, stack_id stack,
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

void stacks_tally_free(struct stacks_tally *tally)
{
    ARRAY_FREE(&tally->sample_of_stack[0]);
    ARRAY_FREE(&tally->sample_of_stack[1]);
}
