#include "views/open_rows.h"

void open_rows_free(struct open_rows *rows)
{
    map_free(&rows->chosen);
}

bool open_rows_has(const struct open_rows *rows, uint64_t key, bool usually)
{
    const uint32_t chosen = map_get(&rows->chosen, key);

    if (chosen != NO_INDEX)
        return chosen;
    return rows->others == ROWS_AS_USUAL ? usually : rows->others == ROWS_ALL_OPEN;
}

void open_rows_set(struct open_rows *rows, uint64_t key, bool open)
{
    *map_slot(&rows->chosen, key) = open;
}

void open_rows_set_all(struct open_rows *rows, bool open)
{
    map_free(&rows->chosen);
    rows->others = open ? ROWS_ALL_OPEN : ROWS_ALL_CLOSED;
}

enum effect open_rows_act(struct open_rows *rows, struct view *view, enum action action,
                          uint32_t parent, bool is_open, void (*lay_out)(struct view *view))
{
    const uint64_t key = view->type->row_key(view, parent);

    if (action == ACTION_OPEN_ALL || action == ACTION_CLOSE_ALL)
        open_rows_set_all(rows, action == ACTION_OPEN_ALL);
    else if (action == ACTION_TOGGLE || action == ACTION_LEFT || action == ACTION_RIGHT)
        open_rows_set(rows, key, action == ACTION_TOGGLE ? !is_open : action == ACTION_RIGHT);
    else
        return EFFECT_NONE;
    lay_out(view);
    for (view->cursor = 0;
         view->cursor + 1 < view->row_count && view->type->row_key(view, view->cursor) != key;)
        view->cursor++;
    if (view->type->moved)
        view->type->moved(view, -1);
    return EFFECT_DONE;
}
