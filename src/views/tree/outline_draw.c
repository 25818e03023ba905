/* How the rows of an outline look. */
#include "base/i18n.h"
#include "base/text.h"
#include "views/draw/state_bar.h"
#include "views/figures.h"
#include "views/names.h"
#include "views/tree/chain.h"
#include "views/tree/outline.h"

#include <sys/param.h>

enum { REPORT_LEVELS = 40, WIDE_LEVELS = 6, NAME_AT_LEAST = 34 };

static bool shows_self(const struct view *view)
{
    const struct outline *outline = view->state;

    return !outline->navigator.inverted &&
           (!view->analysis->selection.compared || view->display->width >= 100);
}

static size_t bar_width(const struct view *view)
{
    const struct outline *outline = view->state;

    if (outline->states)
        return 10;
    if (view->analysis->selection.compared || view->display->width < 60)
        return 0;
    return view->display->width < 100 ? 6 : 10;
}

void outline_draw_heading(const struct view *view, struct line *line)
{
    const struct outline *outline = view->state;

    figures_add_heading(line, view, shows_self(view));
    if (outline->states) {
        line_add(line, INK_PLAIN, " ");
        state_bar_add_legend(line, view->display);
    } else if (outline->navigator.zoom != TRIE_ROOT && bar_width(view)) {
        line_add_right(line, INK_DIM, _("zoom"), bar_width(view));
    }
}

/* A chain's own weight is that of all its nodes. */
static struct tally tally_of(const struct outline *outline, const struct outline_row *row)
{
    const struct tree *tree = outline->navigator.tree;

    if (row->rest != NO_INDEX)
        return outline->rests.items[row->rest].tally;

    struct tally tally = tree_tally(tree, row->first);
    for (node_id node = row->last; node != row->first; node = tree_parent(tree, node))
        for (enum layer layer = 0; layer < LAYER_COUNT; layer++)
            tally.of[layer].self += tree_weights(tree, layer, node).self;
    return tally;
}

static void add_bar(struct line *line, const struct view *view, const struct outline_row *row,
                    int64_t weight)
{
    const struct outline *outline = view->state;
    const int64_t whole =
        tree_weights(outline->navigator.tree, LAYER_NOW, outline->navigator.zoom).total;
    const size_t width = bar_width(view);

    if (width == 0)
        return;
    if (outline->states)
        state_bar_add(
            line, view->display,
            row->rest == NO_INDEX ? &outline->states[row->first] : &(struct state_times){0}, width);
    else if (outline->navigator.zoom != TRIE_ROOT)
        line_add_right(line, INK_BAR, figure_share(weight, whole).text, width);
    else
        figures_add_bar(line, view->display, weight, whole, width);
    line_add(line, INK_PLAIN, " ");
}

/*
 * A callee never stands left of its caller. On the screen the steps get smaller with depth. Before
 * names lose their room the steps end, and each row has its level as a number.
 */
static void add_indent(struct line *line, const struct view *view, uint32_t level)
{
    const bool on_screen = view->display->medium == MEDIUM_SCREEN;
    const size_t room = line_room(line) - MIN(line_room(line), NAME_AT_LEAST);
    const size_t most = on_screen ? MAX(room, 2 * (size_t)WIDE_LEVELS) : 2 * (size_t)REPORT_LEVELS;
    const size_t wanted = (size_t)level + (on_screen ? MIN(level, WIDE_LEVELS) : level);

    if (wanted < most)
        line_pad(line, line->width + wanted);
    else
        line_add_right(line, INK_DIM, units_exact(level, 0).text, most);
}

static void add_rest(struct line *line, const struct view *view, const struct small_rows *rest)
{
    line_add(line, INK_PLAIN, "  ");
    line->marking = true;
    line_printf(line, rest->leads_to_match ? INK_MATCH : INK_DIM, "%s ",
                display_glyph(view->display, GLYPH_ELLIPSIS));
    line_printf(line, INK_DIM, ngettext("%u more", "%u more", rest->count), rest->count);

    const struct outline *outline = view->state;
    const frame_id frame = tree_frame(outline->navigator.tree, rest->heaviest);
    line->marking = false;
    if (outline->fit.compact && line_room(line) >= NAME_AT_LEAST / 3) {
        line_add(line, INK_DIM, ": ");
        names_add_inked(line, view, frame, line_room(line), INK_DIM);
    }
}

void outline_draw_row(const struct view *view, uint32_t index, struct line *line)
{
    const struct outline *outline = view->state;
    const struct outline_row *row = &outline->rows.items[index];
    const struct tally tally = tally_of(outline, row);

    line->marking = true;
    figures_add_columns(line, view, &tally, shows_self(view));
    line->marking = false;
    add_bar(line, view, row, tally.of[LAYER_NOW].total);
    add_indent(line, view, row->level);
    if (row->rest != NO_INDEX) {
        add_rest(line, view, &outline->rests.items[row->rest]);
        return;
    }

    const bool hides_match = !row->open && row->has_children &&
                             navigator_leads_to_match(&outline->navigator, row->first);
    line_add(line, hides_match ? INK_MATCH : INK_DIM,
             row->has_children ? display_glyph(view->display, row->open ? GLYPH_OPEN : GLYPH_CLOSED)
                               : " ");
    line_add(line, INK_PLAIN, " ");
    if (view->display->medium == MEDIUM_SCREEN)
        chain_add(line, &outline->navigator, row->first, row->last);
    else
        names_add_frame(line, view, tree_frame(outline->navigator.tree, row->first),
                        line_room(line));
    if (view->display->medium != MEDIUM_SCREEN &&
        navigator_calls(&outline->navigator, row->first) > 1)
        line_printf(line, INK_DIM, " %s%u", display_glyph(view->display, GLYPH_TIMES),
                    navigator_calls(&outline->navigator, row->first));
}

void outline_draw_detail(const struct view *view, struct line *line)
{
    const struct outline *outline = view->state;
    const struct outline_row *row = &outline->rows.items[view->cursor];

    if (row->rest == NO_INDEX) {
        const struct tally tally = tree_tally(outline->navigator.tree, outline->navigator.cursor);
        navigator_draw_detail(&outline->navigator, &tally, line);
        return;
    }

    const struct small_rows *rest = &outline->rests.items[row->rest];
    line_printf(line, INK_PLAIN,
                ngettext("%u row under the threshold; Space shows it",
                         "%u rows under the threshold; Space shows them", rest->count),
                rest->count);
    line_add(line, INK_PLAIN, "  ");
    figures_add_sentence(line, view, &rest->tally);
}

void outline_write_row(const struct view *view, uint32_t index, struct json_writer *json)
{
    const struct outline *outline = view->state;
    const struct outline_row *row = &outline->rows.items[index];
    const function_id function = tree_function(outline->navigator.tree, row->first);
    const struct tally tally = tally_of(outline, row);

    json_open_object(json, NULL);
    json_put_integer(json, "depth", row->level);
    json_put_text(json, "name", profile_function_name(view->analysis->profile, function));
    figures_write(json, view, &tally);
    names_write_kind(json, view, tree_frame(outline->navigator.tree, row->first));
    json_close_object(json);
}
