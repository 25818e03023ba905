#include "views/locks/sheet.h"

#include "base/i18n.h"
#include "base/text.h"

#include <inttypes.h>

struct sheet_row *lock_sheet_add(struct view *view, uint64_t name)
{
    struct lock_sheet *sheet = view->state;
    const struct sheet_row *parent =
        sheet->parent == NO_INDEX ? NULL : &sheet->rows.items[sheet->parent];
    const uint64_t path[] = {parent ? parent->key : 0, name};
    const bool on_screen = view->display->medium == MEDIUM_SCREEN;
    const struct sheet_row row = {
        .line = {.limit = on_screen ? view->display->width : LINE_UNLIMITED},
        .key = hash_pair(hash_bytes(path, sizeof path), hash_number(path[0] + name)),
        .parent = sheet->parent,
        .frame = NO_INDEX,
        .entry = parent ? parent->entry : NO_INDEX,
    };

    ARRAY_PUSH(&sheet->rows, row);
    return &ARRAY_LAST(&sheet->rows);
}

bool lock_sheet_enter(struct view *view, bool usually)
{
    struct lock_sheet *sheet = view->state;
    struct sheet_row *row = &ARRAY_LAST(&sheet->rows);

    row->opens = true;
    row->open = open_rows_has(&sheet->opened, row->key, usually);
    if (view->display->medium == MEDIUM_SCREEN)
        line_printf(&row->line, INK_DIM, "%s ",
                    display_glyph(view->display, row->open ? GLYPH_OPEN : GLYPH_CLOSED));
    if (row->open)
        sheet->parent = sheet->rows.count - 1;
    return row->open;
}

void lock_sheet_leave(struct view *view)
{
    struct lock_sheet *sheet = view->state;

    sheet->parent = sheet->rows.items[sheet->parent].parent;
}

void lock_sheet_add_sentence(struct view *view, uint64_t name, size_t margin, enum ink ink,
                             struct span sentence)
{
    enum { MAX_ROWS = 4 };
    struct buffer printable = {0}; /* a newline in a name must not break the line */

    text_add_printable(&printable, sentence, false);
    sentence = buffer_span(&printable);
    for (uint32_t part = 0; sentence.length && part < MAX_ROWS; part++) {
        struct line *line = &lock_sheet_add(view, name * MAX_ROWS + part)->line;
        line_pad(line, part ? margin + 2 : margin);
        line_add_span(line, ink, text_take_line(&sentence, line_room(line)));
    }
    buffer_free(&printable);
}

bool lock_sheet_add_more(struct view *view, uint64_t name, size_t margin, uint32_t count)
{
    struct line *line = &lock_sheet_add(view, UINT64_MAX - name)->line;

    line_pad(line, margin);
    const bool open = lock_sheet_enter(view, false);
    line_printf(line, INK_DIM, "%s ", display_glyph(view->display, GLYPH_ELLIPSIS));
    line_printf(line, INK_DIM, ngettext("%" PRIu32 " more", "%" PRIu32 " more", count), count);
    if (open)
        lock_sheet_leave(view);
    return open;
}

struct figure lock_sheet_rate(double part, double whole)
{
    struct figure figure = {"-"};

    if (whole > 0)
        snprintf(figure.text, sizeof figure.text, "%.1f%%", 100 * part / whole);
    return figure;
}
