#include "export/svg_colors.h"

#include "analysis/change.h"
#include "export/preorder.h"

#include <math.h>

struct range {
    struct rgb from, to;
};

static const struct range hot[] = {
    [FRAME_USER] = {{235, 95, 75}, {255, 150, 105}},
    [FRAME_KERNEL] = {{235, 165, 20}, {255, 205, 60}},
    [FRAME_INLINED] = {{80, 190, 190}, {135, 225, 225}},
    [FRAME_JIT] = {{85, 195, 85}, {140, 235, 130}},
    [FRAME_SCRIPT] = {{175, 200, 70}, {215, 230, 115}},
    [FRAME_THREAD] = {{185, 185, 185}, {210, 210, 210}},
};

static const struct range off_cpu[] = {
    [FRAME_USER] = {{115, 115, 220}, {155, 155, 250}},
    [FRAME_KERNEL] = {{110, 180, 235}, {160, 215, 255}},
    [FRAME_INLINED] = {{170, 170, 235}, {195, 195, 255}},
    [FRAME_JIT] = {{165, 130, 225}, {195, 160, 250}},
    [FRAME_SCRIPT] = {{125, 160, 215}, {165, 195, 240}},
    [FRAME_THREAD] = {{175, 180, 205}, {200, 205, 225}},
};

static const struct range grown = {{255, 205, 205}, {255, 70, 70}};
static const struct range shrunk = {{205, 205, 255}, {105, 105, 255}};
static const struct rgb unchanged = {225, 225, 225};

static struct rgb blend(const struct range *range, double part)
{
    const struct rgb from = range->from, to = range->to;

    return (struct rgb){from.red + (int)(part * (to.red - from.red)),
                        from.green + (int)(part * (to.green - from.green)),
                        from.blue + (int)(part * (to.blue - from.blue))};
}

struct svg_colors svg_colors_for(const struct analysis *analysis)
{
    return (struct svg_colors){
        .analysis = analysis,
        .is_off_cpu = analysis->metric == profile_find_metric(analysis->profile, METRIC_OFFCPU),
    };
}

static struct change change_of_node(const struct svg_colors *colors, node_id node)
{
    const struct tally tally = tree_tally(&colors->analysis->tree, node);

    return change_of_total(&tally);
}

double svg_colors_change(const struct svg_colors *colors, node_id node)
{
    const struct analysis *analysis = colors->analysis;
    const enum change_mode mode = analysis->comparison.mode;
    const double size = change_size(analysis, change_of_node(colors, node), mode);

    return analysis->total ? size / change_value(analysis, SIDE_NOW, analysis->total, mode) : size;
}

void svg_colors_note(struct svg_colors *colors, node_id node)
{
    colors->largest_change = fmax(colors->largest_change, fabs(svg_colors_change(colors, node)));
}

static struct rgb fill_by_change(const struct svg_colors *colors, node_id node)
{
    const double change = svg_colors_change(colors, node);

    if (change == 0 || change_noise(colors->analysis, change_of_node(colors, node),
                                    colors->analysis->comparison.mode) == NOISE_WITHIN)
        return unchanged;
    return blend(change > 0 ? &grown : &shrunk, fabs(change) / colors->largest_change);
}

/* The shade comes from the name, so that a function looks the same in every graph. */
struct rgb svg_colors_fill(const struct svg_colors *colors, node_id node)
{
    const struct analysis *analysis = colors->analysis;
    const struct range *palette = colors->is_off_cpu ? off_cpu : hot;

    if (analysis->selection.compared)
        return fill_by_change(colors, node);
    if (node == TRIE_ROOT)
        return palette[FRAME_USER].to;

    const struct span name = span_of(preorder_name(analysis, node));
    return blend(&palette[preorder_frame(analysis, node)->kind],
                 hash_bytes(name.data, name.length) / (double)UINT32_MAX);
}
