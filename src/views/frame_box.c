#include "views/frame_box.h"

#include "base/i18n.h"
#include "views/names.h"

#include <sys/param.h>

enum { NAME_AT_LEAST = 4, LONG_NAME = 24 };

static const struct {
    enum ink ink;
    const char *name;
} kinds[] = {
    [FRAME_USER] = {INK_BOX_USER, N_("user")},
    [FRAME_KERNEL] = {INK_BOX_KERNEL, N_("kernel")},
    [FRAME_INLINED] = {INK_BOX_INLINED, N_("inlined")},
    [FRAME_JIT] = {INK_BOX_JIT, N_("JIT")},
    [FRAME_THREAD] = {INK_BOX_NEUTRAL, N_("thread")},
    [FRAME_SCRIPT] = {INK_BOX_SCRIPT, N_("script")},
};

enum ink frame_box_ink(const struct view *view, frame_id frame, uint32_t row, uint32_t index)
{
    const struct profile *profile = view->analysis->profile;
    const struct frame *of = &profile->frames.items[frame];
    const struct span name = profile_span(profile, profile->functions.items[of->function].name);

    if (analysis_matches(view->analysis, of->function))
        return INK_BOX_MATCH;
    if (view->display->colour_by_name)
        return INK_BOX_NAME + hash_bytes(name.data, name.length) % NAME_SHADES;
    return kinds[of->kind].ink + 2 * (row % 2) + index % 2;
}

void frame_box_fill(struct line *line, const struct view *view, enum ink ink, size_t end)
{
    line_repeat(line, ink, view->display->colour ? " " : display_glyph(view->display, GLYPH_RULE),
                end - MIN(end, line->width));
}

void frame_box_add(struct line *line, const struct view *view, const struct frame_box *box)
{
    const size_t end = line->width + box->width, before = 1 + strlen(box->sign);
    const size_t room = box->width - MIN(box->width, before);
    const bool matches = box->ink == INK_BOX_MATCH;

    if (room < NAME_AT_LEAST && (room == 0 || room < names_whole_width(view, box->frame))) {
        line_repeat(line, box->ink,
                    matches      ? "*"
                    : *box->sign ? box->sign
                                 : display_glyph(view->display, GLYPH_NARROW),
                    box->width);
        return;
    }
    line_add(line, box->ink, matches ? "*" : display_glyph(view->display, GLYPH_EDGE));
    line_add(line, box->ink, box->sign);

    const size_t figure = *box->figure ? strlen(box->figure) + 1 : 0;
    const bool with_figure =
        figure && room > MIN(names_brief_width(view, box->frame), LONG_NAME) + figure;
    names_add_inked(line, view, box->frame, room - (with_figure ? figure + 1 : 0), box->ink);
    if (with_figure)
        line_printf(line, box->ink, " %s", box->figure);
    frame_box_fill(line, view, box->ink, end);
}

void frame_box_add_key(struct line *line, enum ink ink, const char *text)
{
    line_printf(line, ink, " %s ", text);
    line_add(line, INK_PLAIN, " ");
}

void frame_box_add_legend(struct line *line, const struct view *view, unsigned present)
{
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++)
        if (view->display->colour && !view->display->colour_by_name && (present >> kind & 1))
            frame_box_add_key(line, kinds[kind].ink, _(kinds[kind].name));
}
