#include "views/draw/line.h"

#include "base/text.h"

#include <stdarg.h>
#include <sys/param.h>

void line_clear(struct line *line)
{
    buffer_clear(&line->text);
    line->runs.count = 0;
    line->width = 0;
    line->selected = line->marking = false;
}

void line_free(struct line *line)
{
    buffer_free(&line->text);
    ARRAY_FREE(&line->runs);
}

void line_add_span(struct line *line, enum ink ink, struct span text)
{
    const bool cursor = line->selected && line->marking;

    text = text_head(text, line_room(line));
    if (text.length == 0)
        return;
    text_add_printable(&line->text, text, line->ascii);
    line->width += text_width(text);
    if (line->runs.count && ARRAY_LAST(&line->runs).ink == ink &&
        ARRAY_LAST(&line->runs).cursor == cursor)
        ARRAY_LAST(&line->runs).end = line->text.length;
    else
        ARRAY_PUSH(&line->runs, (struct run){line->text.length, ink, cursor});
}

void line_add(struct line *line, enum ink ink, const char *text)
{
    line_add_span(line, ink, span_of(text));
}

void line_printf(struct line *line, enum ink ink, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = memory_vformat(format, arguments);
    va_end(arguments);
    line_add(line, ink, text);
    free(text);
}

void line_repeat(struct line *line, enum ink ink, const char *text, size_t times)
{
    for (times = MIN(times, line_room(line)); times > 0; times--)
        line_add(line, ink, text);
}

void line_pad(struct line *line, size_t column)
{
    const struct span blanks = span_of("                                ");

    while (line->width < MIN(column, line->limit))
        line_add_span(line, INK_PLAIN, span_head(blanks, MIN(column - line->width, blanks.length)));
}

void line_add_right(struct line *line, enum ink ink, const char *text, size_t width)
{
    line_pad(line, line->width + width - MIN(width, text_width(span_of(text))));
    line_add(line, ink, text);
}

void line_add_left(struct line *line, enum ink ink, const char *text, size_t width)
{
    const size_t end = line->width + width;

    line_add_span(line, ink, text_head(span_of(text), width));
    line_pad(line, end);
}

void line_add_cut(struct line *line, enum ink ink, struct span text, size_t width,
                  const char *ellipsis)
{
    const size_t mark = text_width(span_of(ellipsis));

    width = MIN(width, line_room(line));

    const bool is_cut = text_head(text, width).length < text.length && width > mark;
    line_add_span(line, ink, text_head(text, is_cut ? width - mark : width));
    line_add(line, ink, is_cut ? ellipsis : "");
}

void line_add_code(struct line *line, enum ink ink, struct span text)
{
    enum { TAB_WIDTH = 4 };
    const size_t margin = line->width;

    for (struct span before; span_take_until(&text, '\t', &before);) {
        line_add_span(line, ink, before);
        line_pad(line, line->width + TAB_WIDTH - (line->width - margin) % TAB_WIDTH);
    }
    line_add_span(line, ink, text);
}

void line_append(struct line *line, const struct line *other)
{
    size_t begin = 0;

    for (uint32_t i = 0; i < other->runs.count; i++) {
        const struct run run = other->runs.items[i];
        line_add_span(line, run.ink, (struct span){other->text.data + begin, run.end - begin});
        begin = run.end;
    }
}
