#include "report/report.h"

#include "views/figures.h"
#include "views/heading.h"

static void flush_line(FILE *out, struct line *line)
{
    const struct span text = span_trim_end(buffer_span(&line->text));

    fwrite(text.data, 1, text.length, out);
    putc('\n', out);
    line_clear(line);
}

static void flush_if_used(FILE *out, struct line *line)
{
    if (line->width)
        flush_line(out, line);
}

static void write_text(FILE *out, const struct view *view, bool ascii_names)
{
    const struct incomplete_stacks incomplete = warnings_count_incomplete(view->analysis);
    struct line line = {.limit = LINE_UNLIMITED, .ascii = ascii_names};

    heading_add_source(&line, view, NULL);
    flush_line(out, &line);
    heading_add_trail(&line, view);
    flush_if_used(out, &line);
    heading_add_trust(&line, view, &incomplete);
    flush_if_used(out, &line);
    if (view->row_count == 0)
        line_add(&line, INK_PLAIN, view_why_empty(view));
    else if (view->type->draw_heading)
        view->type->draw_heading(view, &line);
    flush_if_used(out, &line);
    for (uint32_t row = 0; row < view->row_count && !ferror(out); row++) {
        view->type->draw_row(view, view_row_at(view, row), &line);
        flush_line(out, &line);
    }
    for (unsigned index = 0; index < view->panel_height; index++) {
        view->type->draw_panel(view, index, &line);
        flush_line(out, &line);
    }
    line_free(&line);
}

static void write_notes(struct json_writer *json, const struct notes *notes)
{
    json_open_object(json, "notes");
    for (enum note_kind kind = 0; kind < NOTE_KIND_COUNT; kind++)
        if (notes->of[kind].count)
            json_put_integer(json, notes_code(kind),
                             notes->of[kind].count > INT64_MAX ? INT64_MAX
                                                               : (int64_t)notes->of[kind].count);
    json_close_object(json);
}

static void write_json(FILE *out, const struct view *view)
{
    const struct analysis *analysis = view->analysis;
    const struct profile *profile = analysis->profile;
    const struct metric *metric = analysis_metric(analysis);
    struct json_writer json = {.out = out};

    json_open_object(&json, NULL);
    json_put_text(&json, "view", view->type->name);
    json_put_text(&json, "metric", profile_text(profile, metric->name));
    json_put_text(&json, "unit", profile_text(profile, metric->unit));
    figures_write_totals(&json, view);
    if (analysis->query->search)
        figures_write_weight(&json, view, "matched", SIDE_NOW,
                             analysis->search.matched.of[LAYER_NOW].total);
    if (analysis->query->search && view->type->zoom_to && position_zoom_depth(&view->position)) {
        figures_write_weight(&json, view, "zoom_total", SIDE_NOW, view->zoom_total);
        figures_write_weight(&json, view, "zoom_matched", SIDE_NOW, view->zoom_matched);
    }
    if (profile->origin.engine != EMPTY_STRING)
        json_put_text(&json, "engine", profile_text(profile, profile->origin.engine));
    write_notes(&json, &profile->notes);
    if (view->type->write_members)
        view->type->write_members(view, &json);
    json_open_array(&json, "rows");
    for (uint32_t row = 0; row < view->row_count && !ferror(out); row++)
        view->type->write_row(view, row, &json);
    json_close_array(&json);
    json_close_object(&json);
}

void report_write(FILE *out, const struct view *view, bool ascii_names)
{
    if (view->display->medium == MEDIUM_JSON)
        write_json(out, view);
    else
        write_text(out, view, ascii_names);
}
