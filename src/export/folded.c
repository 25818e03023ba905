/* Folded stacks: "a;b;c WEIGHT", or with the base's weight first in a comparison. */
#include "analysis/change.h"
#include "base/i18n.h"
#include "base/text.h"
#include "base/units.h"
#include "export/export.h"

#include <math.h>

/* The stacks as the format can tell them apart: by the spelling of each frame. */
struct folding {
    struct string_pool spellings;
    struct trie stacks;
    ARRAY(int64_t) weights[SIDE_COUNT];
    const char *gap; /* before the last weight */
};

static string_id spell(struct folding *folding, const struct profile *profile,
                       const struct frame *frame)
{
    struct buffer name = {0}, text = {0};

    if (frame->spelling != EMPTY_STRING)
        buffer_add(&name, profile_span(profile, frame->spelling));
    else
        export_add_name(&name, profile, frame);
    text_add_printable(&text, buffer_span(&name), false);
    for (size_t i = 0; i < text.length; i++)
        if (text.data[i] == ';')
            text.data[i] = ':';

    const string_id spelling = string_pool_add(&folding->spellings, buffer_span(&text));
    buffer_free(&name);
    buffer_free(&text);
    return spelling;
}

/* Returns the folded stack for each rewritten one. */
static stack_id *fold_stacks(struct folding *folding, const struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    const struct trie *stacks = analysis->rewrite.stacks;
    string_id *spellings = memory_zeroed(profile->frames.count, sizeof *spellings);
    stack_id *folded = memory_zeroed(stacks->nodes.count, sizeof *folded);

    for (frame_id frame = 0; frame < profile->frames.count; frame++)
        spellings[frame] = spell(folding, profile, &profile->frames.items[frame]);
    for (stack_id stack = 1; stack < stacks->nodes.count; stack++) {
        const struct trie_node *node = &stacks->nodes.items[stack];
        folded[stack] = folded[node->parent];
        if (node->key != analysis->rewrite.no_stack_frame)
            folded[stack] = trie_child(&folding->stacks, folded[stack], spellings[node->key]);
    }
    free(spellings);
    return folded;
}

static void weigh(struct folding *folding, const struct analysis *analysis)
{
    stack_id *folded = fold_stacks(folding, analysis);

    for (enum side side = 0; side < SIDE_COUNT; side++) {
        ARRAY_EXTEND(&folding->weights[side], folding->stacks.nodes.count);
        for (sample_id id = 0; id < analysis->profile->samples.count; id++) {
            const struct sample *sample = &analysis->profile->samples.items[id];
            const stack_id stack = rewrite_stack(&analysis->rewrite, sample->thread, sample->stack);
            if (stack != NO_INDEX)
                folding->weights[side].items[folded[stack]] +=
                    analysis_weight(analysis, side, id, analysis->metric);
        }
    }
    free(folded);
}

/* The format has no times or runs, so the base is brought to the length of the later side. */
static void level_base(struct folding *folding, const struct analysis *analysis)
{
    const enum change_mode mode = analysis->comparison.mode;
    const double factor =
        change_value(analysis, SIDE_BASE, 1, mode) / change_value(analysis, SIDE_NOW, 1, mode);
    int64_t *weights = folding->weights[SIDE_BASE].items;

    for (stack_id stack = 0; factor != 1 && stack < folding->stacks.nodes.count; stack++)
        weights[stack] = llround(fmin((double)weights[stack] * factor, 0x1p62));
}

static bool ends_in_number(struct span name)
{
    const char *blank = span_find_last(name, ' ');
    struct span word = blank ? span_between(blank + 1, span_end(name)) : name;

    return word.length > 0 && strspn(word.data, "0123456789.eE+-") == word.length;
}

/* Whether every line would end in two numbers, as those of a comparison do. */
static bool resembles_comparison(const struct folding *folding)
{
    const struct span *spellings = folding->spellings.strings.items;

    for (stack_id stack = 1; stack < folding->stacks.nodes.count; stack++) {
        const struct trie_node *node = &folding->stacks.nodes.items[stack];
        if (folding->weights[SIDE_NOW].items[stack] > 0 &&
            (!ends_in_number(spellings[node->key]) ||
             (node->parent != EMPTY_STACK && !span_find(spellings[node->key], " "))))
            return false;
    }
    return folding->weights[SIDE_NOW].items[EMPTY_STACK] == 0;
}

/* "#private 5" would be read as a comment, unless a blank comes first. */
static bool resembles_comment(struct span path)
{
    if ((!span_take_prefix(&path, "#") && !span_take_prefix(&path, "//")) || is_digit(path.data[0]))
        return false;
    return is_blank(path.data[0]) || !span_find(path, ";");
}

static void write_line(FILE *out, const struct folding *folding, const struct analysis *analysis,
                       stack_id stack, const char *path)
{
    const unsigned scale = analysis_metric(analysis)->scale;
    const int64_t now = folding->weights[SIDE_NOW].items[stack];
    const int64_t base = folding->weights[SIDE_BASE].items[stack];

    if (now == 0 && base == 0)
        return;
    if (resembles_comment(span_of(path)))
        putc(' ', out);
    fputs(path, out);
    if (analysis->selection.compared)
        fprintf(out, " %s", units_exact(base, scale).text);
    fprintf(out, "%s%s\n", folding->gap, units_exact(now, scale).text);
}

static bool write_folded(FILE *out, const struct analysis *analysis, struct error *error)
{
    struct folding folding = {0};
    struct buffer path = {0}; /* with a separator before every frame */

    if (!export_check_size(analysis, SPELLS_STACKS, error))
        return false;
    string_pool_init(&folding.spellings);
    trie_init(&folding.stacks);
    weigh(&folding, analysis);
    level_base(&folding, analysis);
    /* tprof's reader takes unequal gaps for a sign that the first number is part of the name. */
    folding.gap = !analysis->selection.compared && resembles_comparison(&folding) ? "  " : " ";
    for (struct trie_walk walk = trie_walk(&folding.stacks); trie_step(&walk) && !ferror(out);) {
        const struct span name =
            folding.spellings.strings.items[folding.stacks.nodes.items[walk.node].key];
        if (walk.leaving) {
            buffer_resize(&path, path.length - name.length - 1);
        } else {
            buffer_add_byte(&path, ';');
            buffer_add(&path, name);
            write_line(out, &folding, analysis, walk.node, path.data + 1);
        }
    }
    write_line(out, &folding, analysis, EMPTY_STACK, "");

    buffer_free(&path);
    ARRAY_FREE(&folding.weights[SIDE_NOW]);
    ARRAY_FREE(&folding.weights[SIDE_BASE]);
    trie_free(&folding.stacks);
    string_pool_free(&folding.spellings);
    return true;
}

const struct exporter folded_exporter = {
    .name = "folded",
    .description = N_("folded stacks, for flamegraph.pl and most other tools"),
    .extension = ".folded",
    .compares = true,
    .write = write_folded,
};
