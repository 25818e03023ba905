/* How the icicle's frames look. */
#include "analysis/change.h"
#include "base/i18n.h"
#include "views/draw/shorten.h"
#include "views/names.h"
#include "views/tree/flame.h"

#include <math.h>
#include <sys/param.h>

enum { SHADED_WIDTH = 12 };

/* The shade of a change, by its size against the larger side; *sign is its mark. */
static enum ink ink_of_change(const struct view *view, node_id node, const char **sign)
{
    const struct tally tally = tree_tally(flame_navigator(view)->tree, node);
    const struct change change = change_of_total(&tally);
    const double size = change_size(view->analysis, change, view->shares);
    const double now =
        change_size(view->analysis, (struct change){.now = change.now}, view->shares);
    const double part = size == 0 ? 0 : fabs(size) / fmax(now, now - size);

    if (part < 0.02 || change_noise(view->analysis, change, view->shares) == NOISE_WITHIN)
        return INK_BOX_NEUTRAL;
    *sign = size > 0 ? "+" : "-";
    return (size > 0 ? INK_BOX_MORE : INK_BOX_LESS) + (part >= 0.2) + (part >= 0.5);
}

/* Narrow frames share one shade: each change of colour costs a slow link twenty bytes. */
static enum ink ink_of(const struct view *view, const struct box *box, const char **sign)
{
    const node_id node = box->node;
    static const enum ink kinds[] = {
        [FRAME_USER] = INK_BOX_USER,       [FRAME_KERNEL] = INK_BOX_KERNEL,
        [FRAME_INLINED] = INK_BOX_INLINED, [FRAME_JIT] = INK_BOX_JIT,
        [FRAME_THREAD] = INK_BOX_NEUTRAL,  [FRAME_SCRIPT] = INK_BOX_JIT};
    const struct profile *profile = view->analysis->profile;
    const struct frame *frame =
        &profile->frames.items[tree_frame(flame_navigator(view)->tree, node)];
    const struct span name = profile_span(profile, profile->functions.items[frame->function].name);
    const uint32_t hash = hash_bytes(name.data, name.length);
    const enum ink change =
        view->analysis->selection.compared ? ink_of_change(view, node, sign) : INK_PLAIN;

    if (analysis_matches(view->analysis, frame->function))
        return INK_BOX_MATCH;
    if (view->display->colour_by_name)
        return INK_BOX_NAME + hash % NAME_SHADES;
    if (change != INK_PLAIN)
        return change;
    return kinds[frame->kind] + (frame->kind == FRAME_USER && box->end - box->begin >= SHADED_WIDTH
                                     ? hash % USER_SHADES
                                     : 0);
}

static void add_frame(struct line *line, const struct view *view, const struct box *box)
{
    const struct display *display = view->display;
    const struct profile *profile = view->analysis->profile;
    const struct frame *frame =
        &profile->frames.items[tree_frame(flame_navigator(view)->tree, box->node)];
    const char *sign = "", *tag = names_tag(frame->kind);
    const enum ink ink = ink_of(view, box, &sign);
    struct buffer name = {0};

    line_add(line, ink, ink == INK_BOX_MATCH ? "*" : display_glyph(display, GLYPH_EDGE));
    if (line->width < box->end)
        line_add(line, ink, sign);
    shorten(&name, span_of(profile_function_name(profile, frame->function)),
            box->end - MIN(box->end, line->width), display_glyph(display, GLYPH_ELLIPSIS));
    line_add_span(line, ink, buffer_span(&name));
    if (line->width + strlen(tag) <= box->end)
        line_add(line, ink, tag);
    line_repeat(line, ink, display->colour ? " " : display_glyph(display, GLYPH_RULE),
                box->end - MIN(box->end, line->width));
    buffer_free(&name);
}

/* Fills up to a column with narrow or with nothing, and shows a cursor that has no frame. */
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
    uint32_t index;

    for (const uint32_t end = flame_level(flame, row, &index); index < end; index++) {
        const struct box *box = &flame->boxes.items[index];
        fill(line, view, NULL, box->begin, loose);
        if (box->narrow) {
            fill(line, view, box, box->end, loose);
        } else if (box->begin < box->end) {
            line->marking = box->node == cursor || (loose && flame->cursor_cell >= box->begin &&
                                                    flame->cursor_cell < box->end);
            add_frame(line, view, box);
        }
    }
    fill(line, view, NULL, loose ? flame->cursor_cell + 1 : 0, loose);
}

static void add_key(struct line *line, enum ink ink, const char *text)
{
    line_printf(line, ink, " %s ", text);
    line_add(line, INK_PLAIN, " ");
}

void flame_draw_heading(const struct view *view, struct line *line)
{
    const struct display *display = view->display;

    if (display->medium == MEDIUM_SCREEN && view->row_count > view_list_height(view))
        line_printf(line, INK_PLAIN, _("from depth %2u of %u  "), view->top + 1, view->row_count);
    if (view->analysis->selection.compared) {
        add_key(line, INK_BOX_MORE + 1, _("+grew"));
        add_key(line, INK_BOX_LESS + 1, _("-shrank"));
        line_printf(line, INK_DIM, "%s  ", _("width: both runs"));
    } else if (display->colour && !display->colour_by_name) {
        add_key(line, INK_BOX_USER, _("user"));
        add_key(line, INK_BOX_KERNEL, _("kernel"));
        add_key(line, INK_BOX_INLINED, _("inlined"));
        add_key(line, INK_BOX_JIT, _("JIT"));
    }
    line_printf(line, INK_DIM, "%s %s", display_glyph(display, GLYPH_NARROW),
                _("too narrow to draw"));
}

void flame_draw_detail(const struct view *view, struct line *line)
{
    const struct navigator *navigator = flame_navigator(view);
    const struct tally tally = tree_tally(navigator->tree, navigator->cursor);

    navigator_draw_detail(navigator, &tally, line);
}
