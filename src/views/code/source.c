/* The chosen function's source, with the weight of each line. */
#include "analysis/lines.h"
#include "base/i18n.h"
#include "base/text.h"
#include "views/code/source_file.h"
#include "views/figures.h"
#include "views/names.h"

#include <sys/param.h>

enum { CONTEXT_LINES = 8, NUMBER_WIDTH = 5 };

struct source_row {
    enum { ROW_FILE, ROW_LINE, ROW_GAP } kind;
    uint32_t file; /* in `files` */
    string_id path;
    uint32_t number;
    const struct tally *tally; /* NULL for a line without weight */
};

struct source {
    function_id function;
    struct source_lines lines;
    ARRAY(struct source_file) files;
    ARRAY(struct source_row) rows;
};

static const char *lacks(const struct analysis *analysis)
{
    for (frame_id frame = 0; frame < analysis->profile->frames.count; frame++)
        if (analysis->profile->frames.items[frame].line)
            return NULL;
    return _("This profile has no source lines. They come with a program built with -g, from pprof "
             "files and from perf script -F +srcline.");
}

static void add_context(struct source *source, struct source_row row, uint64_t from, uint64_t to)
{
    row.tally = NULL;
    for (uint64_t number = from; number <= MIN(to, ARRAY_LAST(&source->files).lines.count);
         number++) {
        row.number = (uint32_t)number;
        ARRAY_PUSH(&source->rows, row);
    }
}

static void add_line(struct view *view, uint32_t index)
{
    struct source *source = view->state;
    const struct source_line *line = &source->lines.items[index];
    const bool first = index == 0 || line[-1].file != line->file;
    const bool last = index + 1 == source->lines.count || line[1].file != line->file;

    if (first) {
        ARRAY_EXTEND(&source->files, (size_t)source->files.count + 1);
        source_file_read(&ARRAY_LAST(&source->files), view->analysis->profile,
                         profile_text(view->analysis->profile, line->file), view->display);
        ARRAY_PUSH(&source->rows,
                   (struct source_row){ROW_FILE, source->files.count - 1, line->file, 0, NULL});
    }

    const struct source_row row = {ROW_LINE, source->files.count - 1, line->file, line->number,
                                   &line->tally};
    const uint64_t shown = ARRAY_LAST(&source->rows).number,
                   from = MAX(shown + 1, line->number - MIN(line->number, CONTEXT_LINES));
    if (!first && from > shown + 1 && ARRAY_LAST(&source->files).lines.count)
        ARRAY_PUSH(&source->rows,
                   (struct source_row){ROW_GAP, row.file, row.path, line->number, NULL});
    if (line->number)
        add_context(source, row, from, line->number - 1);
    ARRAY_PUSH(&source->rows, row);
    if (line->number)
        add_context(
            source, row, (uint64_t)line->number + 1,
            MIN((uint64_t)line->number + CONTEXT_LINES, last ? UINT32_MAX : line[1].number - 1));
}

static void release(struct view *view)
{
    struct source *source = view->state;

    for (uint32_t i = 0; i < source->files.count; i++)
        source_file_free(&source->files.items[i]);
    ARRAY_FREE(&source->files);
    ARRAY_FREE(&source->lines);
    ARRAY_FREE(&source->rows);
}

static void go_to_hottest(struct view *view)
{
    const struct source *source = view->state;
    int64_t most = -1;

    for (uint32_t i = 0; i < source->rows.count; i++) {
        const struct tally *tally = source->rows.items[i].tally;
        if (tally && tally->of[LAYER_NOW].total > most) {
            most = tally->of[LAYER_NOW].total;
            view->cursor = i;
        }
    }
}

static void build(struct view *view)
{
    struct source *source = view->state;

    if (position_function(&view->position) == NO_INDEX)
        position_choose(&view->position, lines_hottest_function(view->analysis));
    source->function = position_function(&view->position);
    lines_of_function(view->analysis, source->function, &source->lines);
    for (uint32_t i = 0; i < source->lines.count; i++)
        add_line(view, i);
    view->row_count = source->rows.count;
    go_to_hottest(view);
}

static void seek(struct view *view)
{
    release(view);
    build(view);
}

static const struct source_row *row_at(const struct view *view, uint32_t row)
{
    return &((const struct source *)view->state)->rows.items[row];
}

static uint64_t row_key(const struct view *view, uint32_t row)
{
    return hash_pair(row_at(view, row)->path * 4 + row_at(view, row)->kind,
                     row_at(view, row)->number);
}

static enum effect act(struct view *view, enum action action, struct query *query)
{
    (void)query;
    if (action != ACTION_HOT_PATH)
        return EFFECT_NONE;
    go_to_hottest(view);
    return EFFECT_DONE;
}

/* The line's text; its data is NULL if the file has no such line. */
static struct span text_of(const struct view *view, const struct source_row *row)
{
    const struct source_file *file = &((const struct source *)view->state)->files.items[row->file];

    return row->number >= 1 && row->number <= file->lines.count ? file->lines.items[row->number - 1]
                                                                : (struct span){0};
}

static void draw_file(const struct view *view, const struct source_row *row, struct line *line)
{
    const struct source *source = view->state;

    if (row->path == EMPTY_STRING) {
        line_add(line, INK_WARNING, _("No file is known: the code has no debug information."));
        return;
    }
    if (source->files.items[row->file].lines.count == 0)
        line_printf(line, INK_WARNING, "%s ", _("Not found (try --source-dir):"));
    line_add_span(line, INK_BOLD,
                  text_tail(profile_span(view->analysis->profile, row->path), line_room(line)));
}

static void draw_row(const struct view *view, uint32_t index, struct line *line)
{
    const struct source_row *row = row_at(view, index);

    line->marking = true;
    if (row->kind == ROW_FILE) {
        draw_file(view, row, line);
        return;
    }
    figures_add_columns_or_blank(line, view, row->tally);
    if (row->kind == ROW_GAP) {
        line_add_right(line, INK_DIM, display_glyph(view->display, GLYPH_ELLIPSIS), NUMBER_WIDTH);
        return;
    }
    line_add_right(line, INK_DIM, row->number ? units_exact(row->number, 0).text : "?",
                   NUMBER_WIDTH);
    line->marking = false;
    line_add(line, INK_PLAIN, " ");
    line_add_code(line, row->tally ? INK_BOLD : INK_PLAIN, text_of(view, row));
}

static void draw_heading(const struct view *view, struct line *line)
{
    figures_add_heading(line, view, !view->analysis->selection.compared);
    line_add_right(line, INK_DIM, _("line"), NUMBER_WIDTH);
    line_add(line, INK_PLAIN, " ");
    names_add_function(line, view, ((const struct source *)view->state)->function, line_room(line));
}

static void draw_detail(const struct view *view, struct line *line)
{
    if (row_at(view, view->cursor)->tally)
        figures_add_sentence(line, view, row_at(view, view->cursor)->tally);
}

static void write_members(const struct view *view, struct json_writer *json)
{
    json_put_text(json, "function",
                  view->row_count
                      ? profile_function_name(view->analysis->profile,
                                              ((const struct source *)view->state)->function)
                      : NULL);
}

static void write_row(const struct view *view, uint32_t index, struct json_writer *json)
{
    const struct source_row *row = row_at(view, index);
    struct buffer text = {0};

    if (!row->tally)
        return;
    text_add_valid(&text, text_of(view, row));
    json_open_object(json, NULL);
    json_put_name(json, "file", profile_text(view->analysis->profile, row->path));
    json_put_optional(json, "line", row->number, row->number != 0);
    figures_write(json, view, row->tally);
    json_put_text(json, "text", text_of(view, row).data ? buffer_text(&text) : NULL);
    json_close_object(json);
    buffer_free(&text);
}

const struct view_type source_view = {
    .name = "source",
    .description = N_("one function's source, with the weight of each line"),
    .hints = N_("Esc back  * hottest line"),
    .state_size = sizeof(struct source),
    .of_one_function = true,
    .lacks = lacks,
    .build = build,
    .release = release,
    .draw_heading = draw_heading,
    .draw_row = draw_row,
    .draw_detail = draw_detail,
    .write_members = write_members,
    .write_row = write_row,
    .row_key = row_key,
    .seek = seek,
    .act = act,
};
