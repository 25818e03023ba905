/* Sheets, and the simplest of them: a page of text. */
#include "base/i18n.h"
#include "base/text.h"
#include "tui/app.h"
#include "tui/commands.h"

#include <sys/param.h>

enum { FRAME_ROWS = 2, WHEEL_ROWS = 3 }; /* the title and the footer */

static uint32_t sheet_height(void)
{
    return MAX(terminal_rows(), FRAME_ROWS + 1) - FRAME_ROWS;
}

void sheet_open(struct tui *tui, const struct sheet *sheet)
{
    tui->sheet = sheet;
    tui->sheet_cursor = tui->sheet_top = 0;
}

/* Without a cursor to show, the cursor is the top row. */
static void move_by(struct tui *tui, int64_t rows)
{
    const int64_t count = tui->sheet->count(tui), height = sheet_height();
    const int64_t last = MAX(0, tui->sheet->has_cursor ? count - 1 : count - height);
    const int64_t cursor = MIN(MAX(0, tui->sheet_cursor + rows), last);

    tui->sheet_cursor = (uint32_t)cursor;
    if (tui->sheet->has_cursor)
        tui->sheet_top = (uint32_t)MAX(MIN(tui->sheet_top, cursor), cursor - height + 1);
    else
        tui->sheet_top = tui->sheet_cursor;
}

static int64_t rows_for_key(int key)
{
    switch (key) {
    case 'j':
    case KEY_CODE_DOWN:
        return 1;
    case 'k':
    case KEY_CODE_UP:
        return -1;
    case KEY_CODE_WHEEL_DOWN:
        return WHEEL_ROWS;
    case KEY_CODE_WHEEL_UP:
        return -WHEEL_ROWS;
    case ' ':
    case CONTROL('F'):
    case KEY_CODE_PAGE_DOWN:
        return sheet_height();
    case CONTROL('B'):
    case KEY_CODE_PAGE_UP:
        return -(int64_t)sheet_height();
    case 'G':
    case KEY_CODE_END:
        return UINT32_MAX;
    case 'g':
    case KEY_CODE_HOME:
        return -(int64_t)UINT32_MAX;
    default:
        return 0;
    }
}

void sheet_press(struct tui *tui, const struct key *key)
{
    int code = key->code;

    if (code == KEY_CODE_CLICK && tui->sheet->has_cursor && key->row >= 1 &&
        tui->sheet_top + key->row - 1 < tui->sheet->count(tui)) {
        tui->sheet_cursor = tui->sheet_top + key->row - 1;
        code = ' ';
    }
    if (tui->sheet->press(tui, code))
        return;
    if (code == 'q' || code == KEY_CODE_ESCAPE || code == KEY_CODE_BACKSPACE ||
        code == KEY_CODE_ENTER || code == '?' || code == 'i' || code == 'c')
        tui->sheet = NULL;
    else
        move_by(tui, rows_for_key(code));
}

void sheet_draw(struct tui *tui, struct line *line)
{
    const uint32_t count = tui->sheet->count(tui), height = sheet_height();

    move_by(tui, 0);
    line_add(line, INK_TITLE, _(tui->sheet->title));
    if (count > height)
        line_printf(line, INK_DIM, "  %u-%u/%u", tui->sheet_top + 1,
                    MIN(count, tui->sheet_top + height), count);
    terminal_draw(0, line);
    for (uint32_t row = 0; row < height && tui->sheet_top + row < count; row++) {
        line_clear(line);
        line->selected = tui->sheet->has_cursor && tui->sheet_top + row == tui->sheet_cursor;
        tui->sheet->draw(tui, tui->sheet_top + row, line);
        terminal_draw(row + 1, line);
    }
    line_clear(line);
}

static uint32_t wrap_page(struct tui *tui)
{
    tui->page_lines.count = 0;
    for (struct span rest = buffer_span(&tui->page); rest.length;)
        ARRAY_PUSH(&tui->page_lines, text_take_line(&rest, terminal_columns()));
    return tui->page_lines.count;
}

static void draw_page_line(struct tui *tui, uint32_t row, struct line *line)
{
    const struct span text = tui->page_lines.items[row];

    line_add_span(line,
                  tui->sheet == &help_page && !span_starts_with(text, " ") ? INK_BOLD : INK_PLAIN,
                  text);
}

static bool press_on_page(struct tui *tui, int key)
{
    if (key == 'y')
        command_copy_text(tui, span_trim_end(buffer_span(&tui->page)));
    return key == 'y';
}

#define PAGE(page_title) \
    { \
        .title = page_title, .hints = N_("j k scroll  y copy  Esc close"), .count = wrap_page, \
        .draw = draw_page_line, .press = press_on_page \
    }

const struct sheet help_page = PAGE(N_("Help"));
const struct sheet details_page = PAGE(N_("Details"));
const struct sheet command_page = PAGE(N_("The command that prints this view"));
