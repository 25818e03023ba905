/* What goes where on the screen. */
#include "base/i18n.h"
#include "base/text.h"
#include "tui/app.h"
#include "tui/keys.h"
#include "views/figures.h"

#include <sys/param.h>

enum {
    FEWEST_COLUMNS = 40,
    FEWEST_ROWS = 9,
    TAB_ROW = 1,
    /* The source, the tabs, the columns' heading; the detail line and the footer. */
    FIXED_ROWS = 5,
};

static struct line new_line(const struct tui *tui)
{
    return (struct line){.limit = terminal_columns(), .ascii = tui->display.ascii};
}

static void put(unsigned *row, struct line *line)
{
    terminal_draw((*row)++, line);
    line_clear(line);
}

void screen_measure(struct tui *tui)
{
    tui->display.width = MAX(terminal_columns(), FEWEST_COLUMNS);
    if (tui->display.height == 0 || tui->display.height + FIXED_ROWS + 2 < terminal_rows() ||
        tui->display.height + FIXED_ROWS > terminal_rows())
        tui->display.height = MAX(terminal_rows(), FEWEST_ROWS) - FIXED_ROWS;
}

static const char *status_word(const struct tui *tui)
{
    if (tui->frozen)
        return _("frozen");
    if (tui->status == TUI_ENDED)
        return _("ended");
    if (tui->status == TUI_STOPPED)
        return _("done");
    return tui->status == TUI_STATIC ? NULL : _("live");
}

bool screen_has_tab(const struct tui *tui, const struct view *view)
{
    const struct view_type *type = view->type;

    return view == tui->view ||
           (!type->of_one_function && !(type->lacks && type->lacks(tui->analysis)));
}

/* Returns the view whose tab is at `column`, or NULL. */
static struct view *add_tabs(struct tui *tui, struct line *line, size_t column)
{
    struct view *hit = NULL;

    for (uint32_t i = 0; i < tui->views.count; i++) {
        struct view *view = &tui->views.items[i];
        if (!screen_has_tab(tui, view))
            continue;
        const size_t begin = line->width;
        if (view == tui->view)
            line_printf(line, INK_BOLD, "[%s]", view->type->name);
        else
            line_printf(line, INK_DIM, "%s%s ",
                        line->width == 0 || line->text.data[line->text.length - 1] == ']' ? " "
                                                                                          : "",
                        view->type->name);
        if (column >= begin && column < line->width)
            hit = view;
    }
    return hit;
}

static void draw_tabs(struct tui *tui, struct line *line)
{
    const struct analysis *analysis = tui->analysis;
    struct line settings = new_line(tui);

    add_tabs(tui, line, SIZE_MAX);
    if (line_room(line) == 0) {
        line_clear(line);
        line_printf(line, INK_BOLD, "[%s]", tui->view->type->name);
    }
    if (tui->view->type->zoom_to)
        line_printf(&settings, INK_PLAIN, " %s%g%% ", display_glyph(&tui->display, GLYPH_AT_LEAST),
                    app_query(tui)->threshold);
    line_printf(&settings, INK_BOLD, " %s",
                profile_text(tui->profile, analysis_metric(analysis)->name));
    line_pad(line, line->limit - settings.width);
    line_append(line, &settings);
    line_free(&settings);
}

static void draw_empty(struct tui *tui, unsigned row, struct line *line)
{
    const bool waiting = tui->profile->samples.count == 0 &&
                         (tui->status == TUI_SAMPLING || tui->status == TUI_STREAMING);
    struct span rest =
        span_of(waiting ? _("Waiting for the first samples.") : view_why_empty(tui->view));

    for (row++; rest.length && row + 3 < terminal_rows();) {
        line_add(line, INK_PLAIN, "  ");
        line_add_span(line, INK_PLAIN, text_take_line(&rest, line_room(line)));
        put(&row, line);
    }
    if (tui->present > 0 && tui->analysis->total < tui->analysis->whole) {
        line_printf(line, INK_DIM, "  %s", _("Press u to undo the last change."));
        put(&row, line);
    }
}

static void draw_view(struct tui *tui, unsigned row, struct line *line)
{
    const struct view *view = tui->view;
    const unsigned height = view_list_height(view);

    if (view->type->draw_heading)
        view->type->draw_heading(view, line);
    put(&row, line);
    tui->first_row = row;
    for (uint32_t index = view->top; index < view->row_count && index - view->top < height;
         index++) {
        line->selected = index == view->cursor;
        view->type->draw_row(view, index, line);
        put(&row, line);
    }
    row = tui->first_row + height;
    for (unsigned index = 0; index < view->panel_height && height + index < tui->display.height;
         index++) {
        view->type->draw_panel(view, index, line);
        put(&row, line);
    }
    row = terminal_rows() - 2;
    if (view->type->draw_detail)
        view->type->draw_detail(view, line);
    put(&row, line);
}

static void draw_main(struct tui *tui, struct line *line)
{
    struct line trail = new_line(tui), trust = new_line(tui);
    unsigned row = 0;

    heading_add_trail(&trail, tui->view);
    heading_add_trust(&trust, tui->view, &tui->doubts);
    tui->display.height = terminal_rows() - FIXED_ROWS - (trail.width > 0) - (trust.width > 0);
    view_settle(tui->view);

    heading_add_source(line, tui->view, status_word(tui));
    put(&row, line);
    draw_tabs(tui, line);
    put(&row, line);
    if (trail.width)
        put(&row, &trail);
    if (tui->view->row_count)
        draw_view(tui, row, line);
    else
        draw_empty(tui, row, line);
    if (trust.width)
        terminal_draw(terminal_rows() - 3, &trust);
    line_free(&trail);
    line_free(&trust);
}

/* Returns the caret's column, or -1. */
static int draw_footer(struct tui *tui, struct line *line)
{
    const enum ink ink = tui->message_is_error ? INK_WARNING : INK_BOLD;
    int caret = -1;

    if (tui->question) {
        caret = (int)prompt_draw(&tui->prompt, line);
        line_add(line, INK_PLAIN, "   ");
    }
    if (tui->message.length)
        line_add_span(line, ink, buffer_span(&tui->message));
    else if (tui->sheet && !tui->question)
        keys_add_hints(line, _(tui->sheet->hints));
    else if (!tui->question)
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
        put(&row, line);
    }
    free(text);
}

void screen_draw(struct tui *tui)
{
    struct line line = new_line(tui);
    int caret = -1;

    terminal_clear();
    if (terminal_columns() < FEWEST_COLUMNS || terminal_rows() < FEWEST_ROWS) {
        draw_too_small(&line);
    } else {
        if (tui->sheet)
            sheet_draw(tui, &line);
        else
            draw_main(tui, &line);
        caret = draw_footer(tui, &line);
    }
    terminal_show(caret);
    line_free(&line);
}

static bool same_place(const struct spot *a, const struct spot *b)
{
    return a->path.count == b->path.count && spot_function(a) == spot_function(b);
}

/* A click chooses; a click on what is chosen opens it, or else zooms to it. */
static void click_row(struct tui *tui, uint32_t row, int column)
{
    struct view *view = tui->view;
    const bool same_row = row == view->cursor;
    struct spot before = {0};

    spot_copy(&before, &view->spot);
    view_click(view, row, column);
    if (spot_function(&view->spot) != NO_INDEX)
        spot_copy(&tui->chosen, &view->spot);
    if (same_row && same_place(&before, &view->spot) && app_act(tui, ACTION_TOGGLE) == EFFECT_NONE)
        app_act(tui, ACTION_ZOOM_IN);
    spot_free(&before);
}

void screen_click(struct tui *tui, const struct key *key)
{
    if (key->row == TAB_ROW) {
        struct line line = new_line(tui);
        struct view *view = add_tabs(tui, &line, key->column);
        line_free(&line);
        if (view)
            app_show_view(tui, view);
    } else if (key->row >= tui->first_row &&
               key->row - tui->first_row < view_list_height(tui->view)) {
        click_row(tui, tui->view->top + key->row - tui->first_row, (int)key->column);
    }
}
