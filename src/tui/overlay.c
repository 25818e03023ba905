#include "tui/overlay.h"

#include <sys/param.h>

enum { FRAME_ROWS = 2 }; /* the title and the footer */

static uint32_t height_of_list(void)
{
    return MAX(terminal_rows(), FRAME_ROWS + 1) - FRAME_ROWS;
}

void overlay_open(struct overlay *overlay, const struct overlay_type *type, const char *title,
                  void *state)
{
    overlay_close(overlay);
    *overlay = (struct overlay){.type = type, .title = title, .state = state};
}

void overlay_close(struct overlay *overlay)
{
    if (overlay->type && overlay->type->free)
        overlay->type->free(overlay->state);
    *overlay = (struct overlay){0};
}

/* Without a cursor to show, the cursor is the top row. */
static void move_by(struct overlay *overlay, int64_t rows)
{
    const int64_t count = overlay->type->count(overlay), height = height_of_list();
    const int64_t last = MAX(0, overlay->type->has_cursor ? count - 1 : count - height);
    const int64_t cursor = MIN(MAX(0, overlay->cursor + rows), last);

    overlay->cursor = (uint32_t)cursor;
    if (overlay->type->has_cursor)
        overlay->top = (uint32_t)MAX(MIN(overlay->top, cursor), cursor - height + 1);
    else
        overlay->top = overlay->cursor;
}

int64_t overlay_rows_for_key(int key, uint32_t height)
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
        return height;
    case CONTROL('B'):
    case KEY_CODE_PAGE_UP:
        return -(int64_t)height;
    case CONTROL('D'):
        return (height + 1) / 2;
    case CONTROL('U'):
        return -(int64_t)(height + 1) / 2;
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

void overlay_press(struct overlay *overlay, const struct key *key)
{
    int code = key->code;

    if (code == KEY_CODE_CLICK && overlay->type->has_cursor && key->row >= 1 &&
        overlay->top + key->row - 1 < overlay->type->count(overlay)) {
        overlay->cursor = overlay->top + key->row - 1;
        code = ' ';
    }
    if (overlay->type->press(overlay, code))
        return;
    if (code == 'q' || code == KEY_CODE_ESCAPE || code == KEY_CODE_BACKSPACE ||
        code == KEY_CODE_ENTER || code == '?' || code == 'i' || code == 'c')
        overlay_close(overlay);
    else
        move_by(overlay, overlay_rows_for_key(code, height_of_list()));
}

void overlay_draw(struct overlay *overlay, struct line *line)
{
    const uint32_t count = overlay->type->count(overlay), height = height_of_list();

    move_by(overlay, 0);
    line_add(line, INK_TITLE, overlay->title);
    if (count > height)
        line_printf(line, INK_DIM, "  %u-%u/%u", overlay->top + 1,
                    MIN(count, overlay->top + height), count);
    terminal_draw(0, line);
    for (uint32_t row = 0; row < height && overlay->top + row < count; row++) {
        line_clear(line);
        line->selected = overlay->type->has_cursor && overlay->top + row == overlay->cursor;
        overlay->type->draw(overlay, overlay->top + row, line);
        terminal_draw(row + 1, line);
    }
    line_clear(line);
}
