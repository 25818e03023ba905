#include "views/view.h"

#include "base/i18n.h"

#include <sys/param.h>

static const struct {
    char key;
    const struct view_type *type;
} types[] = {
    {'1', &tree_view},   {'2', &flame_view},     {'3', &functions_view}, {'4', &callers_view},
    {'5', &stacks_view}, {'6', &threads_view},   {'7', &states_view},    {'8', &slices_view},
    {'9', &locks_view},  {'P', &processes_view}, {'W', &waits_view},     {'D', &modules_view},
    {'F', &chart_view},  {'a', &source_view},    {'A', &asm_view},
};

const struct view_type *view_type_at(size_t index)
{
    return index < COUNT_OF(types) ? types[index].type : NULL;
}

char view_key_at(size_t index)
{
    return types[index].key;
}

int view_index_of_key(int key)
{
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (types[i].key == key)
            return (int)i;
    return -1;
}

void view_init(struct view *view, const struct view_type *type, const struct display *display)
{
    *view = (struct view){.type = type,
                          .display = display,
                          .subject = NO_INDEX,
                          .state = memory_zeroed(1, MAX(type->state_size, 1))};
}

void view_release(struct view *view)
{
    view->analysis = NULL;
    view->row_count = view->panel_height = 0;
    if (view->type->release)
        view->type->release(view);
}

void view_free(struct view *view)
{
    view_release(view);
    if (view->type->forget)
        view->type->forget(view);
    position_free(&view->position);
    free(view->state);
}

bool view_sorts_by(const struct view *view, const char *sort)
{
    return view->sort && strcmp(view->sort, sort) == 0;
}

uint32_t view_limit(const struct view *view, uint32_t count)
{
    const uint32_t top = view->analysis->query->top;

    return top ? MIN(top, count) : count;
}

unsigned view_list_height(const struct view *view)
{
    return view->display->height > view->panel_height ? view->display->height - view->panel_height
                                                      : 1;
}

uint32_t view_row_at(const struct view *view, uint32_t place)
{
    if (view->display->medium != MEDIUM_SCREEN)
        return view->bottom_up ? view->row_count - 1 - place : place;
    return view->top + (view->bottom_up ? view_list_height(view) - 1 - place : place);
}

static const char *lacks(const struct view *view)
{
    return view->type->lacks ? view->type->lacks(view->analysis) : NULL;
}

const char *view_why_empty(const struct view *view)
{
    const struct analysis *analysis = view->analysis;

    if (lacks(view))
        return lacks(view);
    if (view->type->why_empty && view->type->why_empty(view))
        return view->type->why_empty(view);
    if (analysis->profile->samples.count == 0)
        return _("There are no samples.");
    if (analysis->whole == 0)
        return _("No sample has any weight in this metric.");
    if (analysis->total == 0)
        return analysis->profile->metrics.count > 1 ? _("The filters leave nothing in this metric.")
                                                    : _("The filters leave nothing.");
    return _("The filters leave nothing for this view.");
}

void view_settle(struct view *view)
{
    const uint32_t height = view_list_height(view);

    view->cursor = view->row_count ? MIN(view->cursor, view->row_count - 1) : 0;
    view->top = MIN(view->top, view->row_count > height ? view->row_count - height : 0);
    view->top = MIN(view->top, view->cursor);
    if (view->cursor >= view->top + height)
        view->top = view->cursor - height + 1;
    if (view->row_count == 0)
        return;
    if (view->type->row_key)
        view->cursor_key = view->type->row_key(view, view->cursor);
    if (view->type->row_function &&
        view->type->row_function(view, view->cursor) != position_function(&view->position))
        position_choose(&view->position, view->type->row_function(view, view->cursor));
}

static void place(struct view *view, uint32_t row, int column)
{
    view->cursor = MIN(row, view->row_count - 1);
    view->moved = true;
    if (view->type->moved)
        view->type->moved(view, column);
}

static void find_cursor_key(struct view *view)
{
    for (uint32_t row = 0; row < view->row_count; row++) {
        if (view->type->row_key(view, row) == view->cursor_key) {
            view->cursor = row;
            return;
        }
    }
}

static enum change_mode mode_of(enum figures figures, const struct analysis *analysis)
{
    if (figures == FIGURES_AUTOMATIC)
        return analysis->selection.compared ? analysis->comparison.mode : CHANGE_SHARE;
    if (figures == FIGURES_RATES && analysis->selection.compared &&
        comparison_has_rates(&analysis->comparison))
        return CHANGE_RATE;
    return figures == FIGURES_SHARES ? CHANGE_SHARE : CHANGE_AMOUNT;
}

void view_build(struct view *view, const struct analysis *analysis)
{
    const uint32_t offset = view->cursor - view->top;
    const bool scrolled = view->top > 0;

    view_release(view);
    view->analysis = analysis;
    view->threshold = analysis->query->threshold;
    view->mode = mode_of(view->display->figures, analysis);
    if (!lacks(view))
        view->type->build(view);
    if (view->moved && view->type->row_key)
        find_cursor_key(view);
    if (scrolled)
        view->top = view->cursor - MIN(offset, view->cursor);
    view->cursor = view->row_count ? MIN(view->cursor, view->row_count - 1) : 0;
    if (view->row_count && view->type->moved && !view->type->seek)
        view->type->moved(view, -1);
    view_settle(view);
}

void view_search(struct view *view)
{
    if (view->type->builds_without_search)
        return;
    if (!view->type->search || view->row_count == 0) {
        view_build(view, view->analysis);
        return;
    }

    const uint32_t offset = view->cursor - view->top;
    view->type->search(view);
    if (view->top > 0)
        view->top = view->cursor - MIN(offset, view->cursor);
    view_settle(view);
}

/* After a jump, a cursor that had to scroll is shown with what is around it. */
static void centre(struct view *view)
{
    const uint32_t height = view_list_height(view);

    if (view->cursor < view->top || view->cursor >= view->top + height)
        view->top = view->cursor - MIN(view->cursor, height / 2);
}

void view_seek(struct view *view, const struct position *position)
{
    const function_id function = position_function(position);

    if (function == NO_INDEX || lacks(view))
        return;
    position_copy(&view->position, position);
    view->moved = true;
    if (view->type->seek) {
        view->type->seek(view);
    } else if (view->type->row_function && view->row_count) {
        uint32_t row = view->type->row_function(view, view->cursor) == function ? view->cursor : 0;
        while (row < view->row_count && view->type->row_function(view, row) != function)
            row++;
        if (row < view->row_count)
            place(view, row, -1);
    }
    centre(view);
    view_settle(view);
}

void view_click(struct view *view, uint32_t row, int column)
{
    if (row < view->row_count)
        place(view, row, column);
    view_settle(view);
}

static enum effect seek_match(struct view *view, uint32_t from, bool backwards)
{
    const uint64_t count = view->row_count;

    for (uint64_t step = 1; view->type->row_function && step <= count; step++) {
        const uint32_t row = (uint32_t)((from + (backwards ? count - step : step)) % count);
        const function_id function = view->type->row_function(view, row);
        if (function != NO_INDEX && analysis_matches(view->analysis, function)) {
            place(view, row, -1);
            return EFFECT_DONE;
        }
    }
    return EFFECT_NONE;
}

static enum effect move(struct view *view, enum action action)
{
    const bool half = action == ACTION_HALF_PAGE_UP || action == ACTION_HALF_PAGE_DOWN;
    const uint32_t page = half ? (view_list_height(view) + 1) / 2 : view_list_height(view);

    switch (action) {
    case ACTION_UP:
        place(view, view->cursor - MIN(view->cursor, 1), -1);
        return EFFECT_DONE;
    case ACTION_DOWN:
        place(view, view->cursor + 1, -1);
        return EFFECT_DONE;
    case ACTION_PAGE_UP:
    case ACTION_HALF_PAGE_UP:
        view->top -= MIN(view->top, page);
        place(view, view->cursor - MIN(view->cursor, page), -1);
        return EFFECT_DONE;
    case ACTION_PAGE_DOWN:
    case ACTION_HALF_PAGE_DOWN:
        view->top += page;
        place(view, view->cursor + page, -1);
        return EFFECT_DONE;
    case ACTION_FIRST:
    case ACTION_LAST:
        place(view, action == ACTION_FIRST ? 0 : view->row_count, -1);
        return EFFECT_DONE;
    case ACTION_FIRST_MATCH:
        return seek_match(view, view->row_count - 1, false);
    case ACTION_NEXT_MATCH:
    case ACTION_PREVIOUS_MATCH:
        return seek_match(view, view->cursor, action == ACTION_PREVIOUS_MATCH);
    default:
        return EFFECT_NONE;
    }
}

static enum action upside_down(enum action action)
{
    static const enum action pairs[][2] = {{ACTION_UP, ACTION_DOWN},
                                           {ACTION_PAGE_UP, ACTION_PAGE_DOWN},
                                           {ACTION_HALF_PAGE_UP, ACTION_HALF_PAGE_DOWN}};

    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (pairs[i][0] == action || pairs[i][1] == action)
            return pairs[i][pairs[i][0] == action];
    return action;
}

enum effect view_act(struct view *view, enum action action, struct query *query)
{
    if (view->row_count == 0)
        return EFFECT_NONE;
    if (view->bottom_up)
        action = upside_down(action);
    if (view->type->opens_rows && (action == ACTION_MORE || action == ACTION_LESS))
        action = action == ACTION_MORE ? ACTION_RIGHT : ACTION_LEFT;

    enum effect effect = view->type->act ? view->type->act(view, action, query) : EFFECT_NONE;
    if (effect == EFFECT_NONE)
        effect = move(view, action);
    view->moved |= effect != EFFECT_NONE;
    if (action >= ACTION_FIRST_MATCH || action == ACTION_HOT_PATH || action == ACTION_ZOOM_OUT ||
        action == ACTION_ZOOM_RESET)
        centre(view);
    view_settle(view);
    return effect;
}
