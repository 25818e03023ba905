#include "tui/screen.h"

#include "base/i18n.h"
#include "base/text.h"
#include "tui/keys.h"

#include <sys/param.h>

enum { TAB_ROW = 1, FIRST_LIST_ROW = 3, MORE_TABS_WIDTH = 3 };

static struct line new_line(const struct tui *tui)
{
    return (struct line){.limit = terminal_columns(), .ascii = tui->work.display.ascii};
}

/* Takes over what the line holds, and leaves it empty. */
static void put(struct picture *picture, struct line *line)
{
    ARRAY_PUSH(&picture->rows, *line);
    *line = (struct line){.limit = line->limit, .ascii = line->ascii};
}

static size_t tab_width(const struct workspace *work, uint32_t index)
{
    const struct view *view = &work->views.items[index];

    return workspace_has_tab(work, view) ? strlen(view->type->name) + 1 : 0;
}

/* The first tab that is drawn, so that the view's own ends before the column `end`. */
static uint32_t first_tab(const struct workspace *work, size_t end)
{
    uint32_t first = (uint32_t)(work->view - work->views.items);
    size_t width = tab_width(work, first) + 1 + 2 * (size_t)MORE_TABS_WIDTH;

    while (first > 0 && width + tab_width(work, first - 1) <= end)
        width += tab_width(work, --first);
    return first;
}

/* Tabs that do not fit before `end` are counted. Returns the view at `column`, or NULL. */
static struct view *add_tabs(const struct workspace *work, struct line *line, size_t end,
                             size_t column)
{
    const uint32_t first = first_tab(work, end);
    struct view *hit = NULL;
    unsigned left_out = 0;

    line_add(line, INK_DIM, first > 0 ? display_glyph(&work->display, GLYPH_ELLIPSIS) : "");
    for (uint32_t i = first; i < work->views.count; i++) {
        struct view *view = &work->views.items[i];
        const size_t begin = line->width;
        const bool needs_space = begin == 0 || line->text.data[line->text.length - 1] != ' ';
        if (!workspace_has_tab(work, view))
            continue;
        if (view == work->view)
            line_printf(line, INK_BOLD, "[%s]", view->type->name);
        else if (left_out || begin + needs_space + tab_width(work, i) + MORE_TABS_WIDTH > end)
            left_out++;
        else
            line_printf(line, INK_DIM, "%s%s ", needs_space ? " " : "", view->type->name);
        if (column >= begin && column < line->width)
            hit = view;
    }
    if (left_out)
        line_printf(line, INK_DIM, "%s+%u",
                    line->text.data[line->text.length - 1] == ']' ? " " : "", left_out);
    return hit;
}

/*
 * The tabs, and at the right the threshold and the metric. Returns the view at `column`, or NULL.
 */
static struct view *add_tab_line(const struct workspace *work, struct line *line, size_t column)
{
    struct line settings = {.limit = line->limit / 2, .ascii = line->ascii};

    if (work->view->type->uses_threshold)
        line_printf(&settings, INK_PLAIN, " %s%.3g%% ",
                    display_glyph(&work->display, GLYPH_AT_LEAST), work->view->threshold);
    line_printf(&settings, INK_BOLD, " %s",
                profile_text(work->profile, analysis_metric(work->analysis)->name));

    struct view *hit = add_tabs(work, line, line->limit - settings.width, column);
    line_pad(line, line->limit - settings.width);
    line_append(line, &settings);
    line_free(&settings);
    return hit;
}

static void draw_empty(struct tui *tui, struct picture *picture, unsigned height, struct line *line)
{
    const bool waiting = tui->work.profile->samples.count == 0 && live_is_growing(&tui->live);
    struct span rest =
        span_of(waiting ? _("Waiting for the first samples.") : view_why_empty(tui->work.view));

    for (put(picture, line); rest.length && picture->rows.count + 3 < height;) {
        line_add(line, INK_PLAIN, "  ");
        line_add_span(line, INK_PLAIN, text_take_line(&rest, line_room(line)));
        put(picture, line);
    }
    if (tui->work.present > 0 && tui->work.analysis->total < tui->work.analysis->whole) {
        line_printf(line, INK_DIM, "  %s", _("Press u to undo the last change."));
        put(picture, line);
    }
}

static void draw_view(struct tui *tui, struct picture *picture, struct line *line)
{
    const struct view *view = tui->work.view;
    const unsigned height = view_list_height(view);

    if (view->type->draw_heading)
        view->type->draw_heading(view, line);
    put(picture, line);

    for (unsigned place = 0; place < height; place++) {
        const uint32_t index = view_row_at(view, place);
        line->selected = index == view->cursor;
        if (index < view->row_count)
            view->type->draw_row(view, index, line);
        put(picture, line);
    }

    for (unsigned index = 0;
         index < view->panel_height && height + index < tui->work.display.height; index++) {
        view->type->draw_panel(view, index, line);
        put(picture, line);
    }
    if (view->type->draw_detail)
        view->type->draw_detail(view, &picture->detail);
}

static bool is_too_small(unsigned columns, unsigned rows)
{
    return columns < FEWEST_COLUMNS || rows < FEWEST_ROWS;
}

struct picture screen_prepare(struct tui *tui)
{
    const unsigned height = terminal_rows();
    struct line line = new_line(tui), trail = line;
    struct picture picture = {.trust = line, .detail = line};

    if (tui->overlay.type || is_too_small((unsigned)line.limit, height))
        return picture;
    heading_add_trail(&trail, tui->work.view);
    heading_add_trust(&picture.trust, tui->work.view, &tui->work.incomplete);
    workspace_set_height(&tui->work,
                         height - FIXED_ROWS - (trail.width > 0) - (picture.trust.width > 0));

    heading_add_source(&line, tui->work.view, live_status_word(&tui->live));
    put(&picture, &line);
    add_tab_line(&tui->work, &line, SIZE_MAX);
    put(&picture, &line);
    if (trail.width)
        put(&picture, &trail);
    if (tui->work.view->row_count)
        draw_view(tui, &picture, &line);
    else
        draw_empty(tui, &picture, height, &line);
    line_free(&trail);
    return picture;
}

static void draw_picture(const struct picture *picture)
{
    for (unsigned row = 0; row < MIN(picture->rows.count, terminal_rows() - 2); row++)
        terminal_draw(row, &picture->rows.items[row]);
    terminal_draw(terminal_rows() - 3, &picture->trust);
    terminal_draw(terminal_rows() - 2, &picture->detail);
}

static void free_picture(struct picture *picture)
{
    for (uint32_t row = 0; row < picture->rows.count; row++)
        line_free(&picture->rows.items[row]);
    ARRAY_FREE(&picture->rows);
    line_free(&picture->trust);
    line_free(&picture->detail);
}

/* Returns the caret's column, or -1. */
static int draw_footer(struct tui *tui, struct line *line)
{
    const int caret = footer_draw(&tui->footer, line);

    if (line->width == 0 && tui->overlay.type)
        footer_add_hints(line, _(tui->overlay.type->hints), line->limit);
    else if (line->width == 0)
        keys_add_footer(line, tui);
    terminal_draw(terminal_rows() - 1, line);
    return caret;
}

static void draw_too_small(struct line *line)
{
    char *text = memory_format(_("The terminal is too small; tprof needs %dx%d."), FEWEST_COLUMNS,
                               FEWEST_ROWS);
    struct span rest = span_of(text);

    for (unsigned row = 0; rest.length && row < terminal_rows();) {
        line_add_span(line, INK_PLAIN, text_take_line(&rest, line->limit));
        terminal_draw(row++, line);
        line_clear(line);
    }
    free(text);
}

int screen_compose(struct tui *tui, struct picture picture)
{
    struct line line = new_line(tui);
    int caret = -1;

    terminal_clear();
    if (is_too_small(terminal_columns(), terminal_rows())) {
        draw_too_small(&line);
    } else {
        if (tui->overlay.type)
            overlay_draw(&tui->overlay, &line);
        else
            draw_picture(&picture);
        caret = draw_footer(tui, &line);
    }
    terminal_keep();
    free_picture(&picture);
    line_free(&line);
    return caret;
}

void screen_click(struct tui *tui, const struct key *key)
{
    struct workspace *work = &tui->work;
    struct line line = new_line(tui);

    if (key->row == TAB_ROW) {
        struct view *view = add_tab_line(work, &line, key->column);
        if (view)
            workspace_show(work, view);
    } else {
        heading_add_trail(&line, work->view);

        const unsigned first_row = FIRST_LIST_ROW + (line.width > 0);
        if (key->row >= first_row && key->row - first_row < view_list_height(work->view))
            workspace_click(work, view_row_at(work->view, key->row - first_row), (int)key->column);
    }
    line_free(&line);
}
