/* Flame graphs as flamegraph.pl and inferno draw them: titles give weights, and places callers. */
#include "base/i18n.h"
#include "import/build/inclusive_tree.h"
#include "import/build/symbol.h"
#include "import/build/weights.h"
#include "import/io/number.h"
#include "import/svg/svg_drawing.h"

#include <sys/param.h>

/* "NAME (1,234 UNIT, 5.67%)", with "; +0.12%" too in a differential graph. */
struct title {
    struct span name, amount, unit, shares;
};

struct drawn {
    struct svg_box box;
    struct title title;
    enum frame_kind kind;
    int64_t weight;
    uint32_t row; /* counted from the root */
    uint32_t node;
};

struct graph {
    struct import *import;
    ARRAY(struct drawn) frames;
    bool exact; /* its frames have figures that are better than titles and rectangles */
    metric_id metric;
    unsigned exponent; /* an amount times 10^exponent is a weight */
    unsigned decimals; /* the most that an amount has */
    struct inclusive_tree tree;
};

static bool parse_title(struct span text, struct title *title)
{
    const char *open = symbol_last_group(text);

    if (!open || !span_ends_with(text, "%)"))
        return false;
    struct span figures = span_between(open + 1, span_end(text) - 1);
    title->name = span_trim(span_between(text.data, open));
    if (!span_take_word(&figures, &title->amount) || !is_digit(title->amount.data[0]) ||
        !span_take_until(&figures, ',', &title->unit))
        return false;
    title->unit = span_trim(title->unit);
    title->shares = span_trim(figures);
    return true;
}

static void skip_frame(const struct graph *graph, const struct svg_box *box, const char *reason)
{
    notes_add(&graph->import->profile->notes, NOTE_SKIPPED_RECORDS, "%s:%llu: %s",
              input_name(graph->import->input), (unsigned long long)box->line, reason);
}

static void collect_frames(struct graph *graph, const struct svg_drawing *drawing)
{
    const struct span *texts = drawing->texts.strings.items;

    for (uint32_t i = 0; i < drawing->boxes.count; i++) {
        struct drawn frame = {.box = drawing->boxes.items[i]};
        struct span mark = texts[frame.box.mark];

        frame.kind = frame_kind_take_suffix(&mark);
        frame.kind = frame.kind == FRAME_THREAD ? FRAME_USER : frame.kind;
        if (!parse_title(texts[frame.box.title], &frame.title) ||
            (graph->exact && !number_is_decimal(texts[frame.box.weight]))) {
            skip_frame(graph, &frame.box, _("the frame has no weight"));
        } else if (!graph->exact && frame.box.width == 0) {
            skip_frame(graph, &frame.box, _("the frame is too narrow to tell its caller"));
        } else {
            if (graph->exact)
                frame.title.amount = texts[frame.box.weight];
            const struct figure plain = number_without_grouping(frame.title.amount, false);
            graph->decimals = MAX(graph->decimals, number_decimals(span_of(plain.text)));
            ARRAY_PUSH(&graph->frames, frame);
        }
    }
}

static bool is_time(struct span word, unsigned *exponent)
{
    static const char *const spellings[][6] = {
        {"ns", "nsec", "nsecs", "nanoseconds"},
        {"us", "usec", "usecs", "microseconds", "µs", "μs"},
        {"ms", "msec", "msecs", "milliseconds"},
        {"s", "sec", "secs", "seconds"},
    };

    for (unsigned row = 0; row < COUNT_OF(spellings); row++) {
        for (size_t i = 0; i < COUNT_OF(spellings[row]) && spellings[row][i]; i++) {
            if (span_is(word, spellings[row][i])) {
                *exponent = 3 * row;
                return true;
            }
        }
    }
    return false;
}

static void choose_metric(struct graph *graph, const struct svg_drawing *drawing)
{
    struct profile *profile = graph->import->profile;
    const struct span *texts = drawing->texts.strings.items;
    const struct span word = graph->frames.items[0].title.unit, heading = texts[drawing->heading];

    if (!graph->exact && is_time(word, &graph->exponent)) {
        const bool off_cpu = span_find(heading, "Off-CPU") || span_find(heading, "off-CPU");
        graph->metric = profile_metric(profile, span_of(off_cpu ? METRIC_OFFCPU : "time"),
                                       span_of(UNIT_NANOSECONDS));
        return;
    }
    if (graph->exact)
        graph->metric = weights_metric(profile, texts[drawing->metric], texts[drawing->unit]);
    else
        graph->metric =
            weights_metric(profile, word, span_is(word, UNIT_BYTES) ? word : span_of(UNIT_COUNT));
    graph->exponent = graph->decimals;
    profile_rescale(profile, graph->metric, graph->decimals);
}

static int64_t weight_of(const struct graph *graph, struct span amount)
{
    const struct figure plain = number_without_grouping(amount, false);
    struct span text = span_of(plain.text);
    int64_t weight = 0;

    if (!span_take_decimal(&text, graph->exponent, &weight))
        graph->import->profile->overflowed = true;
    return weight;
}

static void weigh_frames(struct graph *graph, const struct svg_drawing *drawing)
{
    for (uint32_t i = 0; i < graph->frames.count; i++) {
        struct drawn *frame = &graph->frames.items[i];
        struct span start = drawing->texts.strings.items[frame->box.start];
        frame->weight = weight_of(graph, frame->title.amount);
        if (graph->exact && span_take_decimal(&start, graph->exponent, &frame->box.x))
            frame->box.width = frame->weight;
    }
}

static bool is_root(const struct drawn *frame)
{
    return span_starts_with(frame->title.shares, "100") &&
           (span_is(frame->title.name, "all") || span_is(frame->title.name, "all samples") ||
            span_is(frame->title.shares, "100%"));
}

static int compare_heights(const void *a, const void *b, void *context)
{
    (void)context;
    return COMPARE(((const struct drawn *)a)->box.y, ((const struct drawn *)b)->box.y);
}

static int compare_places(const void *a, const void *b, void *context)
{
    const struct drawn *first = a, *second = b;

    (void)context;
    return first->box.x != second->box.x ? COMPARE(first->box.x, second->box.x)
                                         : COMPARE(first->row, second->row);
}

/* The frames must be in order of height. Only a graph that is cut short has no root. */
static bool hangs_down(const struct graph *graph, struct span heading)
{
    const struct drawn *top = graph->frames.items, *bottom = &ARRAY_LAST(&graph->frames);

    if (is_root(top) != is_root(bottom))
        return is_root(top);
    return is_root(top) ? span_is(top->title.shares, "100%") : span_find(heading, "Icicle") != NULL;
}

/* Row 0 is the root's, even where it is missing. */
static void number_rows(struct graph *graph, struct span heading)
{
    const uint32_t count = graph->frames.count;
    const struct drawn *previous = NULL;

    ARRAY_SORT(&graph->frames, compare_heights, NULL);
    const bool downwards = hangs_down(graph, heading);
    for (uint32_t i = 0; i < count; i++) {
        struct drawn *frame = &graph->frames.items[downwards ? i : count - 1 - i];
        frame->row = previous ? previous->row + (previous->box.y != frame->box.y) : !is_root(frame);
        previous = frame;
    }
}

static bool covers(const struct svg_box *outer, const struct svg_box *inner)
{
    return inner->x - outer->x < outer->width - inner->width / 2;
}

static void add_node(struct graph *graph, struct drawn *frame, const struct drawn *caller)
{
    struct profile *profile = graph->import->profile;
    const struct frame_info info = {.name = frame->title.name, .kind = frame->kind};
    const uint32_t parent = caller ? caller->node : 0;
    stack_id stack = graph->tree.items[parent].stack;

    if (frame->row > (caller ? caller->row : 0) + 1)
        stack = profile_call(profile, stack, span_of(NAME_TRUNCATED), FRAME_USER);
    stack = profile_stack(profile, stack, symbol_frame(profile, info));
    frame->node = graph->tree.count;
    ARRAY_PUSH(&graph->tree, (struct inclusive_node){parent, stack, frame->weight});
}

/* From left to right, a frame's callers are the frames before it that have not yet ended. */
static bool build_tree(struct graph *graph)
{
    struct drawn *frames = graph->frames.items;
    struct index_list open = {0};
    int64_t drawn = 0;
    bool sound = true, rooted = false;

    ARRAY_SORT(&graph->frames, compare_places, NULL);
    ARRAY_PUSH(&graph->tree, (struct inclusive_node){.stack = EMPTY_STACK});
    for (uint32_t i = 0; i < graph->frames.count && sound; i++) {
        if (frames[i].row == 0) {
            graph->tree.items[0].value = frames[i].weight;
            rooted = true;
            continue;
        }
        while (open.count > 0 && (frames[ARRAY_LAST(&open)].row >= frames[i].row ||
                                  !covers(&frames[ARRAY_LAST(&open)].box, &frames[i].box)))
            open.count--;
        add_node(graph, &frames[i], open.count > 0 ? &frames[ARRAY_LAST(&open)] : NULL);
        if (open.count == 0 &&
            __builtin_add_overflow(drawn, ARRAY_LAST(&graph->tree).value, &drawn))
            graph->import->profile->overflowed = true;
        ARRAY_PUSH(&open, i);
        sound = reader_check_depth(graph->import, open.count);
    }
    if (!rooted)
        graph->tree.items[0].value = drawn;
    ARRAY_FREE(&open);
    return sound;
}

/* The "; +0.12%" of a title: the change of the frame's own weight, as a share of the total. */
static bool parse_change(const struct title *title, int64_t total, int64_t *change)
{
    enum { DECIMALS = 6 };
    struct span text = title->shares, share;
    int64_t percent;

    if (!span_take_until(&text, ';', &share))
        return false;
    text = span_trim_start(text);

    const bool fell = span_take_prefix(&text, "-");
    span_take_prefix(&text, "+");
    if (!span_take_decimal(&text, DECIMALS, &percent))
        return false;

    const int64_t halves = units_scale(total, percent, 50 * units_power_of_ten(DECIMALS));
    *change = (halves / 2 + halves % 2) * (fell ? -1 : 1);
    return true;
}

/*
 * A differential graph draws the later profile, so stacks that vanished are not in it. The rest of
 * the earlier one is therefore a metric, and not the base of a comparison that would mislead.
 */
static void add_earlier_profile(struct graph *graph)
{
    struct profile *profile = graph->import->profile;
    const struct inclusive_tree *tree = &graph->tree;
    int64_t *own = memory_zeroed(tree->count, sizeof *own), change, weight;
    metric_id before = NO_INDEX;

    for (uint32_t node = 0; node < tree->count; node++) {
        own[node] += tree->items[node].value;
        if (node > 0)
            own[tree->items[node].parent] -= tree->items[node].value;
    }
    for (uint32_t i = 0; i < graph->frames.count; i++) {
        const struct drawn *frame = &graph->frames.items[i];
        if (!parse_change(&frame->title, tree->items[0].value, &change))
            continue;
        if (before == NO_INDEX) {
            const struct metric later = profile->metrics.items[graph->metric];
            before = profile_metric(profile, span_of("before"), profile_span(profile, later.unit));
            profile_rescale(profile, before, later.scale);
        }
        const struct sample sample = {.start = NO_TIME, .stack = tree->items[frame->node].stack};
        profile->overflowed |= __builtin_sub_overflow(own[frame->node], change, &weight);
        if (weight > 0)
            profile_add_weight(profile, profile_add_sample(profile, &sample), before, weight);
    }
    if (before != NO_INDEX)
        notes_add(&profile->notes, NOTE_REMARK,
                  _("%s is a differential flame graph: this is its later profile, and the metric "
                    "'before' has the earlier one, less the stacks that vanished"),
                  input_name(graph->import->input));
    free(own);
}

static bool read_graph(struct graph *graph, const struct svg_drawing *drawing)
{
    const struct span heading = drawing->texts.strings.items[drawing->heading];

    graph->exact = drawing->unit != EMPTY_STRING;
    collect_frames(graph, drawing);
    if (graph->frames.count == 0)
        return true;
    choose_metric(graph, drawing);
    weigh_frames(graph, drawing);
    number_rows(graph, heading);
    if (!build_tree(graph))
        return false;
    inclusive_tree_add_samples(
        graph->import, &graph->tree, graph->metric,
        units_power_of_ten(graph->exponent - MIN(graph->decimals, graph->exponent)));
    if (!graph->import->profile->overflowed)
        add_earlier_profile(graph);
    return true;
}

static bool read_svg(struct import *import)
{
    struct svg_drawing drawing;
    struct graph graph = {.import = import};

    const bool whole = svg_drawing_read(&drawing, import) && read_graph(&graph, &drawing);
    ARRAY_FREE(&graph.frames);
    ARRAY_FREE(&graph.tree);
    svg_drawing_free(&drawing);
    return whole;
}

static enum likeness detect_svg(struct span head)
{
    return svg_drawing_start(head) ? LIKENESS_STRONG : LIKENESS_NONE;
}

const struct format svg_format = {
    .name = "svg",
    .description = N_("a flame graph of flamegraph.pl or inferno"),
    .detect = detect_svg,
    .read = read_svg,
};
