/* The chosen function's instructions with their weights, between its source lines. */
#include "analysis/lines.h"
#include "base/i18n.h"
#include "views/code/listing.h"
#include "views/code/source_file.h"
#include "views/figures.h"
#include "views/names.h"

#include <inttypes.h>
#include <sys/param.h>

struct asm_row {
    uint32_t instruction;
    bool is_source; /* the line that the instruction, and those after it, came from */
    bool is_target; /* a jump in the function leads here */
};

struct asm_source {
    const char *path; /* borrowed from the listing */
    struct source_file file;
};

struct asm_state {
    ARRAY(struct asm_row) rows;
    uint32_t *row_of_instruction;
    ARRAY(struct asm_source) sources;
    uint32_t hottest; /* the instruction */
    int address_digits;
    struct code_listing listing; /* kept across builds */
};

static const char *lacks(const struct analysis *analysis)
{
    for (frame_id frame = 0; frame < analysis->profile->frames.count; frame++)
        if (listing_has_code(&analysis->profile->frames.items[frame]))
            return NULL;
    return _("This profile has no addresses of instructions. A sampled process, a recording, "
             "perf.data and pprof files have them.");
}

static struct asm_state *state_of(const struct view *view)
{
    return view->state;
}

static const char *why_empty(const struct view *view)
{
    const struct error *problem = &state_of(view)->listing.problem;

    return error_is_set(problem) ? problem->message : NULL;
}

static const struct source_file *find_source(const struct asm_state *state, const char *path)
{
    for (uint32_t i = 0; i < state->sources.count; i++)
        if (strcmp(state->sources.items[i].path, path) == 0)
            return &state->sources.items[i].file;
    return NULL;
}

static void add_source_row(struct view *view, uint32_t instruction)
{
    struct asm_state *state = state_of(view);
    const struct source_place *place = &state->listing.places[instruction];

    if (!place->file || !place->line ||
        (instruction > 0 && place[-1].line == place->line && place[-1].file &&
         strcmp(place[-1].file, place->file) == 0))
        return;
    ARRAY_PUSH(&state->rows, (struct asm_row){.instruction = instruction, .is_source = true});
    if (find_source(state, place->file))
        return;
    ARRAY_PUSH(&state->sources, (struct asm_source){.path = place->file});
    source_file_read(&ARRAY_LAST(&state->sources).file, view->analysis->profile, place->file,
                     view->display);
}

/* The instruction that a jump leads to, or NO_INDEX if it is no jump or leaves the function. */
static uint32_t target_of(const struct code_listing *listing, uint32_t index)
{
    const struct instruction *instruction = &listing->instructions.items[index];

    return instruction->kind == INSTRUCTION_JUMP ? listing_find(listing, instruction->target)
                                                 : NO_INDEX;
}

static bool is_hotter(const struct tally *a, const struct tally *b)
{
    const struct weights *x = &a->of[LAYER_NOW], *y = &b->of[LAYER_NOW];

    return x->total != y->total ? x->total > y->total : x->self > y->self;
}

static void build(struct view *view)
{
    struct asm_state *state = state_of(view);
    const struct code_listing *listing = &state->listing;

    if (position_function(&view->position) == NO_INDEX)
        position_choose(&view->position, lines_hottest_with(view->analysis, listing_has_code));
    listing_load(&state->listing, view->analysis, view->display,
                 position_function(&view->position));
    if (listing->instructions.count == 0)
        return;
    state->row_of_instruction = memory_zeroed(listing->instructions.count, sizeof(uint32_t));
    state->hottest = 0;
    for (uint32_t i = 0; i < listing->instructions.count; i++) {
        add_source_row(view, i);
        state->row_of_instruction[i] = state->rows.count;
        ARRAY_PUSH(&state->rows, (struct asm_row){.instruction = i});
        if (is_hotter(&listing->tallies[i], &listing->tallies[state->hottest]))
            state->hottest = i;
    }
    for (uint32_t i = 0; i < listing->instructions.count; i++)
        if (target_of(listing, i) != NO_INDEX)
            state->rows.items[state->row_of_instruction[target_of(listing, i)]].is_target = true;
    state->address_digits =
        snprintf(NULL, 0, "%" PRIx64, ARRAY_LAST(&listing->instructions).address);
    view->row_count = state->rows.count;
    view->cursor = state->row_of_instruction[state->hottest];
    if (!view->moved)
        view->top = view->cursor - MIN(view->cursor, view_list_height(view) / 2);
}

static void release(struct view *view)
{
    struct asm_state *state = state_of(view);

    for (uint32_t i = 0; i < state->sources.count; i++)
        source_file_free(&state->sources.items[i].file);
    ARRAY_FREE(&state->sources);
    ARRAY_FREE(&state->rows);
    free(state->row_of_instruction);
    state->row_of_instruction = NULL;
    view->row_count = 0;
}

static void forget(struct view *view)
{
    listing_free(&state_of(view)->listing);
}

static void seek(struct view *view)
{
    release(view);
    build(view);
    view->top = view->cursor - MIN(view->cursor, view_list_height(view) / 2);
}

static const struct asm_row *row_at(const struct view *view, uint32_t row)
{
    return &state_of(view)->rows.items[row];
}

static uint64_t row_key(const struct view *view, uint32_t row)
{
    return state_of(view)->listing.instructions.items[row_at(view, row)->instruction].address * 2 +
           row_at(view, row)->is_source;
}

static enum effect act(struct view *view, enum action action, struct query *query)
{
    const struct asm_state *state = state_of(view);
    const struct asm_row *row = row_at(view, view->cursor);
    uint32_t next = NO_INDEX;

    (void)query;
    if (action == ACTION_HOT_PATH)
        next = state->hottest;
    else if (action == ACTION_ZOOM_IN && !row->is_source)
        next = target_of(&state->listing, row->instruction);
    if (next == NO_INDEX)
        return EFFECT_NONE;
    view->cursor = state->row_of_instruction[next];
    return EFFECT_DONE;
}

/* The instruction, and after a call or a jump to another function that one's name. */
static void add_text(struct buffer *out, const struct code_listing *listing, uint32_t index)
{
    const struct instruction *instruction = &listing->instructions.items[index];
    struct buffer name = {0};

    buffer_add_text(out, instruction->text);
    if (instruction->target && target_of(listing, index) == NO_INDEX)
        listing_add_symbol(listing, instruction->target, &name);
    if (name.length)
        buffer_printf(out, " <%s>", buffer_text(&name));
    buffer_free(&name);
}

static void draw_source(const struct view *view, const struct source_place *place,
                        struct line *line)
{
    const struct source_file *file = find_source(state_of(view), place->file);

    line_printf(line, INK_DIM, "%.*s:%u  ", SPAN_ARGS(span_basename(span_of(place->file))),
                place->line);
    if (place->line <= file->lines.count)
        line_add_code(line, INK_SCRIPT, span_trim(file->lines.items[place->line - 1]));
}

static void draw_row(const struct view *view, uint32_t index, struct line *line)
{
    const struct asm_state *state = state_of(view);
    const struct asm_row *row = row_at(view, index);
    const struct tally *tally = &state->listing.tallies[row->instruction];
    const bool has_weight =
        !row->is_source && (tally->of[LAYER_NOW].total || tally->of[LAYER_BASE].total);
    const bool is_hottest = has_weight && row->instruction == state->hottest;
    const uint32_t target = target_of(&state->listing, row->instruction);
    struct buffer text = {0};

    line->marking = true;
    figures_add_columns_or_blank(line, view, has_weight ? tally : NULL);
    line->marking = false;
    if (row->is_source) {
        draw_source(view, &state->listing.places[row->instruction], line);
        return;
    }
    line_add(line, INK_MORE, is_hottest ? "* " : "  ");
    line_printf(line, row->is_target ? INK_BOLD : INK_DIM, "%*" PRIx64 "%s ", state->address_digits,
                state->listing.instructions.items[row->instruction].address,
                row->is_target ? ":" : " ");
    line_printf(
        line, INK_KERNEL, "%s ",
        target == NO_INDEX
            ? " "
            : display_glyph(view->display, target > row->instruction ? GLYPH_DOWN : GLYPH_UP));
    add_text(&text, &state->listing, row->instruction);
    line_add_span(line,
                  is_hottest   ? INK_MORE
                  : has_weight ? INK_BOLD
                               : INK_PLAIN,
                  buffer_span(&text));
    buffer_free(&text);
}

static void draw_heading(const struct view *view, struct line *line)
{
    figures_add_heading(line, view, !view->analysis->selection.compared);
    names_add_function(line, view, state_of(view)->listing.function, line_room(line));
}

static void draw_detail(const struct view *view, struct line *line)
{
    const struct code_listing *listing = &state_of(view)->listing;
    const struct asm_row *row = row_at(view, view->cursor);

    line_add_span(line, INK_DIM, span_basename(span_of(binary_image(listing->binary)->path)));
    line_add(line, INK_PLAIN, "  ");
    if (!row->is_source)
        figures_add_sentence(line, view, &listing->tallies[row->instruction]);
}

static void write_members(const struct view *view, struct json_writer *json)
{
    const struct code_listing *listing = &state_of(view)->listing;

    json_put_text(
        json, "function",
        view->row_count ? profile_function_name(view->analysis->profile, listing->function) : NULL);
    json_put_text(json, "problem",
                  view->row_count         ? NULL
                  : listing->problem_code ? listing->problem_code
                                          : "no_addresses");
}

static void write_row(const struct view *view, uint32_t index, struct json_writer *json)
{
    const struct code_listing *listing = &state_of(view)->listing;
    const uint32_t instruction = row_at(view, index)->instruction;
    const struct source_place *place = &listing->places[instruction];
    struct buffer text = {0};

    if (row_at(view, index)->is_source)
        return;
    json_open_object(json, NULL);
    buffer_printf(&text, "0x%" PRIx64, listing->instructions.items[instruction].address);
    json_put_text(json, "address", buffer_text(&text));
    buffer_clear(&text);
    add_text(&text, listing, instruction);
    json_put_text(json, "text", buffer_text(&text));
    json_put_text(json, "file", place->file);
    json_put_optional(json, "line", place->line, place->line != 0);
    figures_write(json, view, &listing->tallies[instruction]);
    json_close_object(json);
    buffer_free(&text);
}

const struct view_type asm_view = {
    .name = "asm",
    .description = N_("one function's instructions, with the weight of each"),
    .hints = N_("Esc back  * hottest  Enter follow jump"),
    .state_size = sizeof(struct asm_state),
    .of_one_function = true,
    .lacks = lacks,
    .why_empty = why_empty,
    .build = build,
    .release = release,
    .forget = forget,
    .draw_heading = draw_heading,
    .draw_row = draw_row,
    .draw_detail = draw_detail,
    .write_members = write_members,
    .write_row = write_row,
    .row_key = row_key,
    .seek = seek,
    .act = act,
};
