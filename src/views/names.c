#include "views/names.h"

#include "base/text.h"
#include "views/draw/shorten.h"

#include <sys/param.h>

static const struct {
    const char *code, *tag;
    enum ink ink;
} kinds[] = {
    [FRAME_USER] = {"user", "", INK_PLAIN},
    [FRAME_KERNEL] = {"kernel", " [k]", INK_KERNEL},
    [FRAME_INLINED] = {"inlined", " [i]", INK_PLAIN},
    [FRAME_JIT] = {"jit", " [j]", INK_PLAIN},
    [FRAME_THREAD] = {"thread", "", INK_BOLD},
    [FRAME_SCRIPT] = {"script", "", INK_PLAIN},
};

const char *names_tag(enum frame_kind kind)
{
    return kinds[kind].tag;
}

static const struct frame *frame_row(const struct view *view, frame_id frame)
{
    return &view->analysis->profile->frames.items[frame];
}

static struct span name_of(const struct view *view, frame_id frame)
{
    const struct profile *profile = view->analysis->profile;

    return profile_span(profile, profile->functions.items[frame_row(view, frame)->function].name);
}

size_t names_whole_width(const struct view *view, frame_id frame)
{
    return text_width(text_head(name_of(view, frame), view->display->width)) +
           strlen(names_tag(frame_row(view, frame)->kind));
}

size_t names_brief_width(const struct view *view, frame_id frame)
{
    const enum frame_kind kind = frame_row(view, frame)->kind;

    return shorten_brief_width(name_of(view, frame)) +
           (kind == FRAME_KERNEL ? strlen(names_tag(kind)) : 0);
}

void names_add_frame(struct line *line, const struct view *view, frame_id frame, size_t width)
{
    const struct frame *row = frame_row(view, frame);
    const enum ink ink =
        analysis_matches(view->analysis, row->function) ? INK_MATCH : kinds[row->kind].ink;
    const char *tag = kinds[row->kind].tag;

    if (view->display->medium == MEDIUM_SCREEN) {
        struct buffer name = {0};
        width = MIN(width, line_room(line));
        /* Only the kernel's tag is worth a part of the name. */
        if (width < (row->kind == FRAME_KERNEL ? 2 * strlen(tag) : names_whole_width(view, frame)))
            tag = "";
        shorten(&name, name_of(view, frame), width - strlen(tag),
                display_glyph(view->display, GLYPH_ELLIPSIS));
        line_add_span(line, ink, buffer_span(&name));
        buffer_free(&name);
    } else {
        line_add_span(line, ink, name_of(view, frame));
    }
    line_add(line, kinds[row->kind].ink, tag);
    if (ink == INK_MATCH && view->display->medium == MEDIUM_TEXT)
        line_add(line, ink, " *");
}

void names_add_function(struct line *line, const struct view *view, function_id function,
                        size_t width)
{
    names_add_frame(line, view, view->analysis->profile->functions.items[function].first_frame,
                    width);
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
    const size_t end = line->limit - MIN(figures->width + 2, line->limit / 2 + 4);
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
    if (view->analysis->query->search)
        json_put_boolean(json, "matched",
                         analysis_matches(view->analysis, frame_row(view, frame)->function));
}

const char *names_of_thread(const struct profile *profile, thread_id thread)
{
    return profile_function_name(
        profile, profile->frames.items[profile->threads.items[thread].shared_frame].function);
}
