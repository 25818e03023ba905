/* How the rows of an outline look. */
#include "base/i18n.h"
#include "base/text.h"
#include "views/draw/state_bar.h"
#include "views/figures.h"
#include "views/names.h"
#include "views/tree/outline.h"

#include <sys/param.h>

enum { REPORT_LEVELS = 40, SEPARATOR_WIDTH = 3, ELISION_WIDTH = 7, NAME_AT_LEAST = 34 };

/* One function of a chain, with the calls that it makes to itself. */
struct link {
    node_id node;
    uint32_t times;
    size_t width; /* zero while it is left out */
};

struct chain {
    struct link *items;
    uint32_t count, capacity;
};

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

/* Indentation starts again, under the number of levels left out, before names lose their room. */
static void add_indent(struct line *line, const struct view *view, uint32_t level)
{
    const size_t room = line_room(line);
    const uint32_t levels = view->display->medium == MEDIUM_SCREEN
                                ? (uint32_t)MAX(6, (room - MIN(room, NAME_AT_LEAST)) / 2)
                                : REPORT_LEVELS;

    if (level >= levels)
        line_printf(line, INK_DIM, "%u%s", level - level % levels,
                    display_glyph(view->display, GLYPH_RESTART));
    line_pad(line, line->width + 2 * (size_t)(level % levels));
}

static void collect_links(const struct tree *tree, const struct outline_row *row,
                          struct chain *chain)
{
    for (node_id node = row->last;; node = tree_parent(tree, node)) {
        if (chain->count == 0 ||
            tree_function(tree, ARRAY_LAST(chain).node) != tree_function(tree, node))
            ARRAY_PUSH(chain, (struct link){0});
        ARRAY_LAST(chain).node = node;
        ARRAY_LAST(chain).times++;
        if (node == row->first)
            return;
    }
}

static size_t times_width(const struct link *link)
{
    return link->times > 1 ? 2 + strlen(units_exact(link->times, 0).text) : 0;
}

static frame_id frame_of(const struct view *view, const struct link *link)
{
    return tree_frame(((const struct outline *)view->state)->navigator.tree, link->node);
}

static size_t brief_width(const struct view *view, const struct link *link)
{
    return MAX(1, names_brief_width(view, frame_of(view, link)));
}

/* The cells that showing a link takes beside its name; it may split a run left out, or end one. */
static long overhead(const struct chain *chain, uint32_t index)
{
    const int hidden_neighbours = (index > 0 && !chain->items[index - 1].width) +
                                  (index + 1 < chain->count && !chain->items[index + 1].width);

    return (long)times_width(&chain->items[index]) + SEPARATOR_WIDTH +
           (hidden_neighbours - 1) * ELISION_WIDTH;
}

/* Shows the link if its brief name fits in *room; with `at_most`, cut to that in any case. */
static bool admit(const struct view *view, struct chain *chain, uint32_t index, long *room,
                  long at_most)
{
    struct link *link = &chain->items[index];

    if (link->width)
        return true;

    const long extra = overhead(chain, index);
    long width = (long)brief_width(view, link);
    if (at_most)
        width = MAX(1, MIN(width, MIN(at_most, *room - extra)));
    else if (width + extra > *room)
        return false;
    link->width = (size_t)width;
    *room -= width + extra;
    return true;
}

/* In "worker > pthread_cond_wait > __futex_wait_common > futex_wait", the last two say least. */
static bool is_internal(const struct view *view, const struct link *link)
{
    const struct profile *profile = view->analysis->profile;
    const struct frame *frame = &profile->frames.items[frame_of(view, link)];

    return frame->kind == FRAME_KERNEL ||
           span_starts_with(span_of(profile_function_name(profile, frame->function)), "__");
}

/* Returns the room that is left. */
static long admit_some(const struct view *view, struct chain *chain, uint32_t chosen, long room)
{
    uint32_t telling = 0;

    while (telling + 1 < chain->count && is_internal(view, &chain->items[telling]))
        telling++;
    room -= ELISION_WIDTH;
    admit(view, chain, chosen, &room,
          chosen == telling ? room
                            : MAX(room / 3, room - (long)brief_width(view, &chain->items[telling]) -
                                                2 * ELISION_WIDTH));
    admit(view, chain, telling, &room, MAX(1, room));
    const long missing =
        MIN(room, (long)(brief_width(view, &chain->items[chosen]) - chain->items[chosen].width));
    if (missing > 0) {
        chain->items[chosen].width += (size_t)missing;
        room -= missing;
    }
    admit(view, chain, 0, &room, 0);
    for (uint32_t i = telling; i < chain->count && admit(view, chain, i, &room, 0);)
        i++;
    return room;
}

/* All links if they fit. Otherwise the chosen one, the last that tells something, and its callers.
 */
static void choose_links(const struct view *view, struct chain *chain, uint32_t chosen,
                         size_t width)
{
    long room = (long)width + SEPARATOR_WIDTH, all = 0;

    for (uint32_t i = 0; i < chain->count && all <= room; i++)
        all += (long)(brief_width(view, &chain->items[i]) + times_width(&chain->items[i])) +
               SEPARATOR_WIDTH;
    for (uint32_t i = 0; i < chain->count && all <= room; i++)
        chain->items[i].width = brief_width(view, &chain->items[i]);
    room = all <= room ? room - all : admit_some(view, chain, chosen, room);
    for (uint32_t i = 0; i < chain->count && room > 0; i++) {
        struct link *link = &chain->items[i];
        const long wanted =
            link->width ? (long)names_whole_width(view, frame_of(view, link)) - (long)link->width
                        : 0;
        const long more = chain->count == 1 ? room : wanted > 0 && wanted <= room ? wanted : 0;
        link->width += (size_t)more;
        room -= more;
    }
}

static void add_link(struct line *line, const struct view *view, const struct link *link,
                     bool chosen)
{
    line->marking = chosen;
    names_add_frame(line, view, frame_of(view, link), link->width);
    if (link->times > 1)
        line_printf(line, INK_DIM, " %s%u", display_glyph(view->display, GLYPH_TIMES), link->times);
    line->marking = false;
}

/* Adds a mark for the links left out from *index down, and moves *index to the last of them. */
static void add_elision(struct line *line, const struct view *view, const struct chain *chain,
                        uint32_t *index)
{
    const struct outline *outline = view->state;
    uint32_t count = 0;
    bool matches = false;

    for (; *index != UINT32_MAX && chain->items[*index].width == 0; --*index, count++)
        matches |= analysis_matches(
            view->analysis, tree_function(outline->navigator.tree, chain->items[*index].node));
    ++*index;
    line_printf(line, matches ? INK_MATCH : INK_DIM, "%s%u",
                view->display->ascii ? ".." : display_glyph(view->display, GLYPH_ELLIPSIS), count);
}

static void add_chain(struct line *line, const struct view *view, const struct outline_row *row)
{
    const struct outline *outline = view->state;
    const char *separator =
        display_glyph(view->display, outline->navigator.inverted ? GLYPH_CALLED_BY : GLYPH_CALLS);
    struct chain chain = {0}; /* the innermost first */

    collect_links(outline->navigator.tree, row, &chain);
    uint32_t chosen = chain.count - 1;
    while (line->selected && chosen > 0 &&
           chain.items[chosen - 1].node <= outline->navigator.cursor)
        chosen--;
    choose_links(view, &chain, chosen, line_room(line));
    for (uint32_t i = chain.count; i-- > 0;) {
        if (chain.items[i].width)
            add_link(line, view, &chain.items[i], i == chosen);
        else
            add_elision(line, view, &chain, &i);
        if (i > 0)
            line_printf(line, INK_DIM, " %s ", separator);
    }
    ARRAY_FREE(&chain);
}

static void add_rest(struct line *line, const struct view *view, const struct small_rows *rest)
{
    line_add(line, INK_PLAIN, "  ");
    line->marking = true;
    line_printf(line, rest->leads_to_match ? INK_MATCH : INK_DIM, "%s ",
                display_glyph(view->display, GLYPH_ELLIPSIS));
    line_printf(line, INK_DIM, ngettext("%u more", "%u more", rest->count), rest->count);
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
        add_chain(line, view, row);
    else
        names_add_frame(line, view, tree_frame(outline->navigator.tree, row->first),
                        line_room(line));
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
