/* How the icicle's frames look. */
#include "analysis/change.h"
#include "base/i18n.h"
#include "views/figures.h"
#include "views/frame_box.h"
#include "views/tree/chain.h"
#include "views/tree/flame.h"

#include <math.h>
#include <sys/param.h>

enum { CHAIN_AT_LEAST = 12 }; /* cells */

/* The shade of a change, by its size against the larger side; *sign is its mark. */
static enum ink ink_of_change(const struct view *view, node_id node, const char **sign)
{
    const struct tally tally = tree_tally(flame_navigator(view)->tree, node);
    const struct change change = change_of_total(&tally);
    const double size = change_size(view->analysis, change, view->mode);
    const double now = change_size(view->analysis, (struct change){.now = change.now}, view->mode);
    const double part = size == 0 ? 0 : fabs(size) / fmax(now, now - size);

    if (part < 0.02 || change_noise(view->analysis, change, view->mode) == NOISE_WITHIN)
        return INK_BOX_NEUTRAL;
    *sign = size > 0 ? "+" : "-";
    return (size > 0 ? INK_BOX_MORE : INK_BOX_LESS) + (part >= 0.2) + (part >= 0.5);
}

static struct frame_box look_of(const struct view *view, uint32_t row, uint32_t index,
                                const struct box *box)
{
    struct frame_box look = {.frame = tree_frame(flame_navigator(view)->tree, box->node),
                             .width = box->end - box->begin,
                             .sign = "",
                             .figure = ""};

    look.ink = frame_box_ink(view, look.frame, row, index);
    if (view->analysis->selection.compared) {
        const enum ink change = ink_of_change(view, box->node, &look.sign);
        if (look.ink != INK_BOX_MATCH && !view->display->colour_by_name)
            look.ink = change == INK_BOX_NEUTRAL ? change + 2 * (row % 2) + index % 2 : change;
    }
    return look;
}

/* A node and its line of callees on the levels of a folded row, as the tree shows a chain. */
static void add_chain(struct line *line, const struct view *view, node_id first, node_id last,
                      const struct frame_box *look)
{
    const size_t end = line->width + look->width;
    struct line chain = {.limit = look->width - 1, .ascii = line->ascii, .selected = line->marking};
    size_t begin = 0;

    chain_add(&chain, flame_navigator(view), first, last);
    line->marking = false;
    line_add(line, INK_BOX_NEUTRAL, display_glyph(view->display, GLYPH_EDGE));
    for (uint32_t i = 0; i < chain.runs.count; begin = chain.runs.items[i++].end) {
        const struct run run = chain.runs.items[i];
        line->marking = run.cursor;
        line_add_span(line, run.ink == INK_MATCH ? INK_BOX_MATCH : INK_BOX_NEUTRAL,
                      (struct span){chain.text.data + begin, run.end - begin});
    }
    line->marking = false;
    frame_box_fill(line, view, INK_BOX_NEUTRAL, end);
    line_free(&chain);
}

/* Follows the callees that have over half of the node's weight, for at most so many levels. */
static node_id heaviest_below(const struct view *view, node_id node, uint32_t levels)
{
    const double half = flame_size(view, node) / 2;

    for (; levels > 0; levels--) {
        const node_id next = navigator_heaviest(flame_navigator(view), node);
        if (next == NO_INDEX || flame_size(view, next) <= half)
            break;
        node = next;
    }
    return node;
}

static void add_frame(struct line *line, const struct view *view, uint32_t row, uint32_t level,
                      uint32_t index)
{
    const struct flame *flame = view->state;
    const struct box *box = &flame->boxes.items[index];
    const struct figure weight = figure_weight(
        view, SIDE_NOW, tree_weights(flame_navigator(view)->tree, LAYER_NOW, box->node).total);
    struct frame_box look = look_of(view, row, index - flame->levels.items[level], box);

    look.figure = view->analysis->selection.compared ? "" : weight.text;

    const uint32_t first = flame_row_level(flame, row), last = flame_row_level(flame, row + 1) - 1;
    const node_id below = heaviest_below(view, box->node, last - level);
    if (last > first && box->node == flame->trunk.items[level])
        add_chain(line, view, flame->trunk.items[first], flame->trunk.items[last], &look);
    else if (below != box->node && look.width >= CHAIN_AT_LEAST)
        add_chain(line, view, box->node, below, &look);
    else
        frame_box_add(line, view, &look);
}

/* Fills up to a column with narrow frames or with nothing, and shows a cursor that has no frame. */
static void fill(struct line *line, const struct view *view, const struct box *narrow, size_t end,
                 bool loose_cursor)
{
    const struct flame *flame = view->state;
    const char *shade = display_glyph(view->display, GLYPH_NARROW);

    while (line->width < MIN(end, line->limit)) {
        line->marking = loose_cursor && line->width == flame->cursor_cell;
        if (narrow && narrow->narrow_match)
            line_add(line, INK_MATCH, "*");
        else
            line_add(line, INK_PLAIN, narrow || line->marking ? shade : " ");
    }
    line->marking = false;
}

void flame_draw_row(const struct view *view, uint32_t row, struct line *line)
{
    const struct flame *flame = view->state;
    const node_id cursor = flame_navigator(view)->cursor;
    const bool loose = line->selected && cursor != flame_navigator(view)->zoom &&
                       flame_size(view, cursor) * flame->scale < 1;
    const uint32_t level =
        row == view->cursor ? flame_cursor_level(view) : flame_row_level(flame, row);
    uint32_t index;

    for (const uint32_t end = flame_level(flame, level, &index); index < end; index++) {
        const struct box *box = &flame->boxes.items[index];
        fill(line, view, NULL, box->begin, loose);
        if (box->narrow) {
            fill(line, view, box, box->end, loose);
        } else if (box->begin < box->end) {
            line->marking = box->node == cursor || (loose && flame->cursor_cell >= box->begin &&
                                                    flame->cursor_cell < box->end);
            add_frame(line, view, row, level, index);
        }
    }
    fill(line, view, NULL, loose ? flame->cursor_cell + 1 : 0, loose);
}

void flame_draw_heading(const struct view *view, struct line *line)
{
    const struct display *display = view->display;
    const struct flame *flame = view->state;
    const uint32_t levels = flame_row_level(flame, view->row_count);

    if (display->medium == MEDIUM_SCREEN && levels > view_list_height(view))
        line_printf(line, INK_PLAIN, _("depth %2u of %u  "), flame_cursor_level(view) + 1, levels);
    if (view->analysis->selection.compared) {
        frame_box_add_key(line, INK_BOX_MORE + 1, _("+grew"));
        frame_box_add_key(line, INK_BOX_LESS + 1, _("-shrank"));
        line_printf(line, INK_DIM, "%s  ", _("width: both runs"));
    } else {
        frame_box_add_legend(line, view, flame->kinds);
    }
    line_printf(line, INK_DIM, "%s %s", display_glyph(display, GLYPH_NARROW),
                _("too narrow to name"));
}

void flame_draw_detail(const struct view *view, struct line *line)
{
    const struct navigator *navigator = flame_navigator(view);
    const struct tally tally = tree_tally(navigator->tree, navigator->cursor);

    navigator_draw_detail(navigator, &tally, line);
}
