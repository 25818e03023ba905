#include "views/names.h"

#include "base/text.h"
#include "views/draw/shorten.h"

#include <sys/param.h>

/* Colour is never the only signal of a kind that changes what a figure means. */
static const struct {
    const char *code, *tag;
    enum ink ink;
} kinds[] = {
    [FRAME_USER] = {"user", "", INK_PLAIN},
    [FRAME_KERNEL] = {"kernel", " [k]", INK_KERNEL},
    [FRAME_INLINED] = {"inlined", " [i]", INK_PLAIN},
    [FRAME_JIT] = {"jit", " [j]", INK_PLAIN},
    [FRAME_THREAD] = {"thread", "", INK_BOLD},
    [FRAME_SCRIPT] = {"script", "", INK_SCRIPT},
};

static const struct frame *frame_row(const struct view *view, frame_id frame)
{
    return &view->analysis->profile->frames.items[frame];
}

static struct span name_of(const struct view *view, frame_id frame)
{
    const struct profile *profile = view->analysis->profile;

    return profile_span(profile, profile->functions.items[frame_row(view, frame)->function].name);
}

static struct span owner_of(const struct view *view, frame_id frame)
{
    const struct profile *profile = view->analysis->profile;

    return profile_span(profile,
                        profile->functions.items[frame_row(view, frame)->function].owner_label);
}

/* Of " (owner)". */
static size_t owner_width(const struct view *view, frame_id frame)
{
    return owner_of(view, frame).length ? text_width(owner_of(view, frame)) + 3 : 0;
}

size_t names_whole_width(const struct view *view, frame_id frame)
{
    return text_width(text_head(name_of(view, frame), view->display->width)) +
           owner_width(view, frame) + strlen(kinds[frame_row(view, frame)->kind].tag);
}

size_t names_brief_width(const struct view *view, frame_id frame)
{
    const enum frame_kind kind = frame_row(view, frame)->kind;

    return shorten_brief_width(name_of(view, frame)) + owner_width(view, frame) +
           (kind == FRAME_KERNEL ? strlen(kinds[kind].tag) : 0);
}

/* As room runs out, the name is shortened, then the owner goes, and then the name is cut. */
void names_add_inked(struct line *line, const struct view *view, frame_id frame, size_t width,
                     enum ink ink)
{
    const struct frame *row = frame_row(view, frame);
    const char *tag = kinds[row->kind].tag;
    struct buffer name = {0};

    width = MIN(width, line_room(line));
    /* Only the kernel's tag is worth a part of the name, and only of a long one. */
    if (width <
        MIN(names_whole_width(view, frame), row->kind == FRAME_KERNEL ? 5 * strlen(tag) : SIZE_MAX))
        tag = "";

    const size_t owner = owner_width(view, frame) && width >= names_brief_width(view, frame)
                             ? owner_width(view, frame)
                             : 0;
    shorten(&name, name_of(view, frame), width - MIN(width, strlen(tag) + owner),
            display_glyph(view->display, GLYPH_ELLIPSIS));
    if (owner)
        buffer_printf(&name, " (%s)", owner_of(view, frame).data);
    line_add_span(line, ink, buffer_span(&name));
    line_add(line, ink == INK_MATCH ? kinds[row->kind].ink : ink, tag);
    buffer_free(&name);
}

void names_add_frame(struct line *line, const struct view *view, frame_id frame, size_t width)
{
    const struct frame *row = frame_row(view, frame);
    const enum ink ink =
        analysis_matches(view->analysis, row->function) ? INK_MATCH : kinds[row->kind].ink;

    if (view->display->medium == MEDIUM_SCREEN) {
        names_add_inked(line, view, frame, width, ink);
        return;
    }
    line_add_span(line, ink, profile_display_name(view->analysis->profile, row->function));
    line_add(line, kinds[row->kind].ink, kinds[row->kind].tag);
    if (ink == INK_MATCH && view->display->medium == MEDIUM_TEXT)
        line_add(line, ink, " *");
}

void names_add_function(struct line *line, const struct view *view, function_id function,
                        size_t width)
{
    names_add_frame(line, view, view->analysis->profile->functions.items[function].first_frame,
                    width);
}

void names_add_callers(struct line *line, const struct view *view, node_id leaf, node_id top,
                       size_t end)
{
    const struct tree *tree = &view->analysis->tree;

    for (node_id node = leaf; node != top; node = tree_parent(tree, node)) {
        const size_t width = names_brief_width(view, tree_frame(tree, node));
        if (node != leaf && line->width + 3 + width > end)
            return;
        if (node != leaf)
            line_printf(line, INK_DIM, " %s ", display_glyph(view->display, GLYPH_CALLED_BY));
        names_add_frame(line, view, tree_frame(tree, node),
                        MIN(width, end - MIN(end, line->width)));
    }
}

bool names_is_internal(const struct view *view, frame_id frame)
{
    return frame_row(view, frame)->kind == FRAME_KERNEL ||
           span_starts_with(name_of(view, frame), "__");
}

/* Adds a part only if it fits whole before `end`. */
static void add_if_room(struct line *line, size_t end, struct span text)
{
    if (text.length == 0 || line->width + 2 + text_width(text) > end)
        return;
    line_add(line, INK_PLAIN, "  ");
    line_add_span(line, INK_DIM, text);
}

void names_add_detail(struct line *line, const struct view *view, frame_id frame,
                      const struct line *figures)
{
    const struct profile *profile = view->analysis->profile;
    const struct frame *row = frame_row(view, frame);
    const size_t end = line->limit - MIN(figures->width + 2, line->limit * 3 / 4);
    struct buffer place = {0};

    buffer_add(&place, span_basename(profile_span(profile, row->file)));
    if (place.length && row->line)
        buffer_printf(&place, ":%u", row->line);
    names_add_frame(line, view, frame, end - MIN(end, line->width));
    add_if_room(line, end, buffer_span(&place));
    add_if_room(line, end,
                span_basename(profile_span(profile, profile->modules.items[row->module].path)));
    line_add(line, INK_PLAIN, "  ");
    line_append(line, figures);
    buffer_free(&place);
}

void names_write_kind(struct json_writer *json, const struct view *view, frame_id frame)
{
    json_put_text(json, "kind", kinds[frame_row(view, frame)->kind].code);
    if (owner_of(view, frame).length)
        json_put_text(json, "owner", owner_of(view, frame).data);
    if (view->analysis->query->search)
        json_put_boolean(json, "matched",
                         analysis_matches(view->analysis, frame_row(view, frame)->function));
}

const char *names_of_thread(const struct profile *profile, thread_id thread)
{
    return profile_function_name(
        profile, profile->frames.items[profile->threads.items[thread].shared_frame].function);
}
