/* One line of styled cells. Whatever is added to it, it holds only printable text that fits. */
#ifndef TPROF_VIEWS_DRAW_LINE_H
#define TPROF_VIEWS_DRAW_LINE_H

#include "base/array.h"
#include "base/buffer.h"

enum { KIND_SHADES = 4, NAME_SHADES = 8, CHANGE_SHADES = 3 };

/* What a cell means; the screen picks the colours. */
enum ink {
    INK_PLAIN,
    INK_DIM,
    INK_BOLD,
    INK_TITLE,
    INK_WARNING,
    INK_MATCH,
    INK_BAR,
    INK_KERNEL,
    INK_SCRIPT,
    INK_MORE, /* it grew since the base */
    INK_LESS,
    INK_RUNNING,
    INK_RUNNABLE,
    INK_DISK,
    INK_SLEEPING,
    INK_STOPPED,
    INK_MEMORY,
    /* The frames of the icicle and the chart. Most have several shades, which follow the first. */
    INK_BOX_MATCH,
    INK_BOX_NEUTRAL,
    INK_BOX_KERNEL = INK_BOX_NEUTRAL + KIND_SHADES,
    INK_BOX_INLINED = INK_BOX_KERNEL + KIND_SHADES,
    INK_BOX_JIT = INK_BOX_INLINED + KIND_SHADES,
    INK_BOX_SCRIPT = INK_BOX_JIT + KIND_SHADES,
    INK_BOX_USER = INK_BOX_SCRIPT + KIND_SHADES,
    INK_BOX_NAME = INK_BOX_USER + KIND_SHADES,
    INK_BOX_MORE = INK_BOX_NAME + NAME_SHADES,
    INK_BOX_LESS = INK_BOX_MORE + CHANGE_SHADES,
    INK_COUNT = INK_BOX_LESS + CHANGE_SHADES,
};

struct run {
    size_t end; /* in bytes; it begins where the one before ends */
    enum ink ink;
    bool cursor;
};

/* A report's lines are as long as their names need. */
#define LINE_UNLIMITED ((size_t)1 << 40)

/* Set `limit` and `ascii`, and zero the rest. */
struct line {
    size_t limit, width; /* in cells */
    bool ascii;
    bool selected; /* the cursor is on this line */
    /*
     * What is added meanwhile is under the cursor. A selected line with no such part is so whole.
     */
    bool marking;
    struct buffer text;
    ARRAY(struct run) runs;
};

void line_clear(struct line *line);
void line_free(struct line *line);

static inline size_t line_room(const struct line *line)
{
    return line->limit - line->width;
}

void line_add_span(struct line *line, enum ink ink, struct span text);
void line_add(struct line *line, enum ink ink, const char *text);
PRINTF_LIKE(3) void line_printf(struct line *line, enum ink ink, const char *format, ...);
void line_repeat(struct line *line, enum ink ink, const char *text, size_t times);

/* Adds spaces up to a column. */
void line_pad(struct line *line, size_t column);

/* Text in a field: at its right, never cut, or at its left, cut to fit. */
void line_add_right(struct line *line, enum ink ink, const char *text, size_t width);
void line_add_left(struct line *line, enum ink ink, const char *text, size_t width);

/* Adds at most `width` cells, the last of which are `ellipsis` where the text is longer. */
void line_add_cut(struct line *line, enum ink ink, struct span text, size_t width,
                  const char *ellipsis);

/* Adds a line of source, with spaces for its tabs. */
void line_add_code(struct line *line, enum ink ink, struct span text);

/* Adds all of another line. */
void line_append(struct line *line, const struct line *other);

#endif
