#include "analysis/lines.h"

struct weights *lines_weigh_stacks(const struct analysis *analysis, enum side side)
{
    const struct trie *stacks = analysis->rewrite.stacks;
    struct weights *weights = memory_zeroed(stacks->nodes.count, sizeof *weights);

    for (sample_id id = 0; id < analysis->profile->samples.count; id++) {
        const struct sample *sample = &analysis->profile->samples.items[id];
        const stack_id stack = rewrite_stack(&analysis->rewrite, sample->thread, sample->stack);
        if (stack != NO_INDEX)
            weights[stack].self += analysis_weight(analysis, side, id, analysis->metric);
    }
    for (stack_id stack = stacks->nodes.count; stack-- > 1;) {
        weights[stack].total += weights[stack].self;
        weights[stacks->nodes.items[stack].parent].total += weights[stack].total;
    }
    return weights;
}

static void add_side(const struct analysis *analysis, enum side side, function_id function,
                     struct source_lines *lines, struct map *rows)
{
    const struct trie *stacks = analysis->rewrite.stacks;
    struct weights *weights = lines_weigh_stacks(analysis, side);
    struct index_list open = {0}; /* by row of `lines` */

    for (struct trie_walk walk = trie_walk(stacks); trie_step(&walk);) {
        const struct frame *frame =
            &analysis->profile->frames.items[stacks->nodes.items[walk.node].key];
        if (frame->function != function || weights[walk.node].total == 0)
            continue;
        uint32_t *row = map_slot(rows, hash_pair(frame->file, frame->line));
        if (*row == NO_INDEX) {
            *row = lines->count;
            ARRAY_PUSH(lines, (struct source_line){.file = frame->file, .number = frame->line});
        }
        ARRAY_EXTEND(&open, lines->count);
        if (walk.leaving) {
            open.items[*row]--;
            continue;
        }
        struct weights *sum =
            &lines->items[*row].tally.of[side == SIDE_NOW ? LAYER_NOW : LAYER_BASE];
        sum->self += weights[walk.node].self;
        sum->total += open.items[*row]++ == 0 ? weights[walk.node].total : 0;
    }
    ARRAY_FREE(&open);
    free(weights);
}

static int by_place(const void *left, const void *right, void *context)
{
    const struct source_line *a = left, *b = right;

    (void)context;
    return a->file != b->file ? COMPARE(b->file, a->file) : COMPARE(a->number, b->number);
}

void lines_of_function(const struct analysis *analysis, function_id function,
                       struct source_lines *lines)
{
    struct map rows = {0};

    lines->count = 0;
    add_side(analysis, SIDE_NOW, function, lines, &rows);
    if (analysis->selection.compared)
        add_side(analysis, SIDE_BASE, function, lines, &rows);
    ARRAY_SORT(lines, by_place, NULL);
    map_free(&rows);
}

function_id lines_hottest_with(const struct analysis *analysis,
                               bool (*wanted)(const struct frame *frame))
{
    const struct tree *tree = &analysis->tree;
    int64_t *selves = memory_zeroed(analysis->profile->functions.count, sizeof *selves);
    function_id hottest = NO_INDEX;

    for (node_id node = 1; node < tree_size(tree); node++) {
        const function_id function = tree_function(tree, node);
        if (!wanted(&analysis->profile->frames.items[tree_frame(tree, node)]) ||
            tree_is_empty(tree, node))
            continue;
        selves[function] += tree_weights(tree, LAYER_NOW, node).self;
        if (hottest == NO_INDEX || selves[function] > selves[hottest])
            hottest = function;
    }
    free(selves);
    return hottest;
}

static bool has_line(const struct frame *frame)
{
    return frame->line != 0;
}

function_id lines_hottest_function(const struct analysis *analysis)
{
    return lines_hottest_with(analysis, has_line);
}
