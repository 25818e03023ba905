/* The list of all views, with their keys. */
#include "base/i18n.h"
#include "tui/commands.h"

enum { NAME_WIDTH = 11 };

static uint32_t count_rows(struct overlay *overlay)
{
    return ((const struct tui *)overlay->state)->work.views.count;
}

static void draw_row(const struct overlay *overlay, uint32_t row, struct line *line)
{
    const struct workspace *work = &((const struct tui *)overlay->state)->work;
    const struct view_type *type = work->views.items[row].type;
    const bool is_empty = type->lacks && type->lacks(work->analysis);

    line_printf(line, is_empty ? INK_DIM : INK_BOLD, " %c  %-*s", view_key_at(row), NAME_WIDTH,
                type->name);
    if (is_empty)
        line_printf(line, INK_DIM, _("(no data) %s"), _(type->description));
    else
        line_add(line, INK_PLAIN, _(type->description));
}

static bool press(struct overlay *overlay, int key)
{
    struct tui *tui = overlay->state;
    const int index =
        key == KEY_CODE_ENTER || key == ' ' ? (int)overlay->cursor : view_index_of_key(key);

    if (index < 0 && key != 'v')
        return false;
    overlay_close(overlay);
    if (index >= 0 && &tui->work.views.items[index] != tui->work.view)
        command_view(tui, index);
    return true;
}

void command_pick_view(struct tui *tui, int argument)
{
    static const struct overlay_type type = {.hints = N_("j k move  Enter show  Esc close"),
                                             .has_cursor = true,
                                             .count = count_rows,
                                             .draw = draw_row,
                                             .press = press};

    (void)argument;
    overlay_open(&tui->overlay, &type, _("Views"), tui);
    tui->overlay.cursor = (uint32_t)(tui->work.view - tui->work.views.items);
}
