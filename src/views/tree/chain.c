#include "views/tree/chain.h"

#include "base/units.h"
#include "views/names.h"

#include <sys/param.h>

enum { SEPARATOR_WIDTH = 3, ELISION_WIDTH = 7 };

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

static size_t times_width(const struct link *link)
{
    return link->times > 1 ? 2 + strlen(units_exact(link->times, 0).text) : 0;
}

static frame_id frame_of(const struct navigator *navigator, const struct link *link)
{
    return tree_frame(navigator->tree, link->node);
}

static size_t brief_width(const struct navigator *navigator, const struct link *link)
{
    return MAX(1, names_brief_width(navigator->view, frame_of(navigator, link)));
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
static bool admit(const struct navigator *navigator, struct chain *chain, uint32_t index,
                  long *room, long at_most)
{
    struct link *link = &chain->items[index];

    if (link->width)
        return true;

    const long extra = overhead(chain, index);
    long width = (long)brief_width(navigator, link);
    if (at_most)
        width = MAX(1, MIN(width, MIN(at_most, *room - extra)));
    else if (width + extra > *room)
        return false;
    link->width = (size_t)width;
    *room -= width + extra;
    return true;
}

static bool is_internal(const struct navigator *navigator, const struct link *link)
{
    return names_is_internal(navigator->view, frame_of(navigator, link));
}

/* Returns the room that is left. */
static long admit_some(const struct navigator *navigator, struct chain *chain, uint32_t chosen,
                       long room)
{
    uint32_t telling = 0;

    while (telling + 1 < chain->count && is_internal(navigator, &chain->items[telling]))
        telling++;
    if (is_internal(navigator, &chain->items[telling]))
        telling = 0;
    room -= ELISION_WIDTH;
    admit(navigator, chain, chosen, &room,
          chosen == telling
              ? room
              : MAX(room / 3, room - (long)brief_width(navigator, &chain->items[telling]) -
                                  2 * ELISION_WIDTH));
    admit(navigator, chain, telling, &room, MAX(1, room));
    const long missing = MIN(
        room, (long)(brief_width(navigator, &chain->items[chosen]) - chain->items[chosen].width));
    if (missing > 0) {
        chain->items[chosen].width += (size_t)missing;
        room -= missing;
    }
    admit(navigator, chain, 0, &room, 0);
    for (uint32_t i = telling; i < chain->count && admit(navigator, chain, i, &room, 0);)
        i++;
    return room;
}

/* Of callers, the nearest tell most. */
static long admit_nearest(const struct navigator *navigator, struct chain *chain, uint32_t chosen,
                          long room)
{
    room -= ELISION_WIDTH;
    admit(navigator, chain, chosen, &room, MAX(1, room));
    for (uint32_t i = chosen; i-- > 0 && admit(navigator, chain, i, &room, 0);)
        continue;
    return room;
}

/*
 * All links if they fit. Otherwise the chosen one, the last that tells something, and its callers.
 */
static void choose_links(const struct navigator *navigator, struct chain *chain, uint32_t chosen,
                         size_t width)
{
    long room = (long)width + SEPARATOR_WIDTH, all = 0;

    for (uint32_t i = 0; i < chain->count && all <= room; i++)
        all += (long)(brief_width(navigator, &chain->items[i]) + times_width(&chain->items[i])) +
               SEPARATOR_WIDTH;
    for (uint32_t i = 0; i < chain->count && all <= room; i++)
        chain->items[i].width = brief_width(navigator, &chain->items[i]);
    room = all <= room           ? room - all
           : navigator->inverted ? admit_nearest(navigator, chain, chosen, room)
                                 : admit_some(navigator, chain, chosen, room);
    for (uint32_t i = 0; i < chain->count && room > 0; i++) {
        struct link *link = &chain->items[i];
        const long wanted =
            link->width ? (long)names_whole_width(navigator->view, frame_of(navigator, link)) -
                              (long)link->width
                        : 0;
        const long more = chain->count == 1 ? room : wanted > 0 && wanted <= room ? wanted : 0;
        link->width += (size_t)more;
        room -= more;
    }
}

static void add_link(struct line *line, const struct navigator *navigator, const struct link *link,
                     bool chosen)
{
    line->marking = chosen;
    names_add_frame(line, navigator->view, frame_of(navigator, link), link->width);
    if (link->times > 1)
        line_printf(line, INK_DIM, " %s%u", display_glyph(navigator->view->display, GLYPH_TIMES),
                    link->times);
    line->marking = false;
}

/* Adds a mark for the links left out from *index down, and moves *index to the last of them. */
static void add_elision(struct line *line, const struct navigator *navigator,
                        const struct chain *chain, uint32_t *index)
{
    uint32_t count = 0;
    bool matches = false;

    for (; *index != UINT32_MAX && chain->items[*index].width == 0; --*index, count++)
        matches |= analysis_matches(navigator->view->analysis,
                                    tree_function(navigator->tree, chain->items[*index].node));
    ++*index;
    line_printf(line, matches ? INK_MATCH : INK_DIM, "%s%u",
                navigator->view->display->ascii
                    ? ".."
                    : display_glyph(navigator->view->display, GLYPH_ELLIPSIS),
                count);
}

void chain_add(struct line *line, const struct navigator *navigator, node_id first, node_id last)
{
    const char *separator = display_glyph(navigator->view->display,
                                          navigator->inverted ? GLYPH_CALLED_BY : GLYPH_CALLS);
    struct chain chain = {0}; /* the innermost first */

    for (node_id node = last; chain.count == 0 || ARRAY_LAST(&chain).node != first;
         node = tree_parent(navigator->tree, node))
        ARRAY_PUSH(&chain, (struct link){node, navigator_calls(navigator, node), 0});

    uint32_t chosen = chain.count - 1;
    for (uint32_t i = 0; line->selected && i < chain.count; i++)
        if (chain.items[i].node == navigator->cursor)
            chosen = i;
    choose_links(navigator, &chain, chosen, line_room(line));
    for (uint32_t i = chain.count; i-- > 0;) {
        if (chain.items[i].width)
            add_link(line, navigator, &chain.items[i], i == chosen);
        else
            add_elision(line, navigator, &chain, &i);
        if (i > 0)
            line_printf(line, INK_DIM, " %s ", separator);
    }
    ARRAY_FREE(&chain);
}
