/* Weight by library or package, each of which opens into its functions. */
#include "analysis/modules.h"

#include "base/i18n.h"
#include "base/text.h"
#include "views/figures.h"
#include "views/names.h"
#include "views/open_rows.h"
#include "views/order.h"

#include <sys/param.h>

enum { BAR_WIDTH = 6, FUNCTIONS_IN_REPORT = 5 };

struct module_row {
    uint32_t module;      /* of `modules` */
    function_id function; /* NO_INDEX in the module's own row */
    bool open;
};

struct module_list {
    struct functions functions;
    struct modules modules;
    struct ranking order; /* of the modules */
    ARRAY(struct module_row) rows;
    struct open_rows opened;
};

static struct module_list *list_of(const struct view *view)
{
    return view->state;
}

static const struct module_row *row_at(const struct view *view, uint32_t row)
{
    return &list_of(view)->rows.items[row];
}

static const struct module_summary *module_of(const struct view *view, uint32_t module)
{
    return &list_of(view)->modules.rows.items[module];
}

static uint64_t key_of(const struct view *view, uint32_t module, function_id function)
{
    const struct span name = module_of(view, module)->name;

    return hash_pair(hash_bytes(name.data, name.length), function);
}

static uint64_t row_key(const struct view *view, uint32_t row)
{
    return key_of(view, row_at(view, row)->module, row_at(view, row)->function);
}

static function_id row_function(const struct view *view, uint32_t row)
{
    return row_at(view, row)->function;
}

/* Replaces `ranking` with the module's functions in the view's order, and returns how many show. */
static uint32_t rank_functions(const struct view *view, uint32_t module, struct ranking *ranking)
{
    const struct index_list *functions = &module_of(view, module)->functions;
    const uint32_t count = view->display->medium == MEDIUM_TEXT
                               ? MIN(functions->count, FUNCTIONS_IN_REPORT)
                               : functions->count;

    ranking->count = 0;
    for (uint32_t i = 0; i < functions->count; i++)
        ARRAY_PUSH(ranking, order_rank(view, order_of_functions(view),
                                       &list_of(view)->functions.tallies[functions->items[i]],
                                       functions->items[i], i));
    order_sort_first(view, ranking, count);
    return count;
}

static bool holds_match(const struct view *view, uint32_t module)
{
    const struct index_list *functions = &module_of(view, module)->functions;

    for (uint32_t i = 0; view->analysis->search.functions && i < functions->count; i++)
        if (analysis_matches(view->analysis, functions->items[i]))
            return true;
    return false;
}

static void lay_out(struct view *view)
{
    struct module_list *list = view->state;
    const enum medium medium = view->display->medium;
    struct ranking functions = {0};

    list->rows.count = 0;
    for (uint32_t i = 0; i < view_limit(view, list->order.count); i++) {
        const uint32_t module = list->order.items[i].item;
        const bool open = medium == MEDIUM_SCREEN
                              ? open_rows_has(&list->opened, key_of(view, module, NO_INDEX),
                                              holds_match(view, module))
                              : medium == MEDIUM_TEXT;
        const uint32_t count = open ? rank_functions(view, module, &functions) : 0;
        ARRAY_PUSH(&list->rows, (struct module_row){module, NO_INDEX, open});
        for (uint32_t k = 0; k < count; k++)
            ARRAY_PUSH(&list->rows,
                       (struct module_row){module, functions.items[k].function, false});
    }
    view->row_count = list->rows.count;
    ARRAY_FREE(&functions);
}

static int compare_modules(const void *left, const void *right, void *view)
{
    const struct ranked *a = left, *b = right;
    const int order = order_by_figures(a, b);

    return order ? order
                 : strcmp(module_of(view, a->item)->name.data, module_of(view, b->item)->name.data);
}

static void build(struct view *view)
{
    struct module_list *list = view->state;

    functions_init(&list->functions, view->analysis);
    modules_init(&list->modules, &list->functions);
    for (uint32_t module = 0; module < list->modules.rows.count; module++)
        ARRAY_PUSH(&list->order, order_rank(view, order_of_functions(view),
                                            &module_of(view, module)->tally, NO_INDEX, module));
    ARRAY_SORT(&list->order, compare_modules, view);
    lay_out(view);
}

static void release(struct view *view)
{
    struct module_list *list = view->state;

    modules_free(&list->modules);
    functions_free(&list->functions);
    ARRAY_FREE(&list->order);
    ARRAY_FREE(&list->rows);
    *list = (struct module_list){.opened = list->opened};
}

static void forget(struct view *view)
{
    open_rows_free(&list_of(view)->opened);
}

static enum effect act(struct view *view, enum action action, struct query *query)
{
    uint32_t parent = view->cursor;

    (void)query;
    if (action == ACTION_ZOOM_IN && row_function(view, parent) != NO_INDEX)
        return EFFECT_SHOW_IN_TREE;
    while (row_function(view, parent) != NO_INDEX)
        parent--;
    return open_rows_act(&list_of(view)->opened, view,
                         action == ACTION_ZOOM_IN ? ACTION_TOGGLE : action, parent,
                         row_at(view, parent)->open, lay_out);
}

static const struct tally *tally_at(const struct view *view, uint32_t row)
{
    const function_id function = row_function(view, row);

    return function == NO_INDEX ? &module_of(view, row_at(view, row)->module)->tally
                                : &list_of(view)->functions.tallies[function];
}

static void draw_heading(const struct view *view, struct line *line)
{
    figures_add_heading(line, view, true);
}

static void draw_row(const struct view *view, uint32_t index, struct line *line)
{
    const struct module_row *row = row_at(view, index);
    const struct weights now = tally_at(view, index)->of[LAYER_NOW];

    figures_add_columns(line, view, tally_at(view, index), true);
    if (!view->analysis->selection.compared) {
        figures_add_bar(line, view->display, view_sorts_by(view, "total") ? now.total : now.self,
                        view->analysis->total, BAR_WIDTH);
        line_add(line, INK_PLAIN, " ");
    }
    line_printf(line, INK_DIM, "%s ",
                row->function != NO_INDEX
                    ? "   "
                    : display_glyph(view->display, row->open ? GLYPH_OPEN : GLYPH_CLOSED));
    line->marking = true;
    if (row->function != NO_INDEX)
        names_add_function(line, view, row->function, line_room(line));
    else
        line_add_span(line, INK_BOLD,
                      text_tail(module_of(view, row->module)->name, line_room(line)));
}

static void draw_detail(const struct view *view, struct line *line)
{
    const struct module_row *row = row_at(view, view->cursor);
    const struct module_summary *module = module_of(view, row->module);
    struct line figures = {.limit = line->limit, .ascii = line->ascii};

    figures_add_sentence(&figures, view, tally_at(view, view->cursor));
    if (row->function != NO_INDEX) {
        names_add_detail(line, view,
                         view->analysis->profile->functions.items[row->function].first_frame,
                         &figures);
    } else {
        line_add_span(line, INK_BOLD, text_tail(module->name, line->limit / 2));
        line_add(line, INK_PLAIN, "  ");
        line_printf(line, INK_DIM, ngettext("%u function", "%u functions", module->functions.count),
                    module->functions.count);
        line_add(line, INK_PLAIN, "  ");
        line_append(line, &figures);
    }
    line_free(&figures);
}

static void write_row(const struct view *view, uint32_t index, struct json_writer *json)
{
    const uint32_t module = row_at(view, index)->module;
    struct ranking functions = {0};

    json_open_object(json, NULL);
    json_put_text(json, "name", module_of(view, module)->name.data);
    figures_write(json, view, tally_at(view, index));
    json_open_array(json, "functions");
    for (uint32_t i = 0, count = rank_functions(view, module, &functions); i < count; i++) {
        const function_id function = functions.items[i].function;
        json_open_object(json, NULL);
        json_put_text(json, "name", profile_function_name(view->analysis->profile, function));
        figures_write(json, view, &list_of(view)->functions.tallies[function]);
        json_close_object(json);
    }
    json_close_array(json);
    json_close_object(json);
    ARRAY_FREE(&functions);
}

const struct view_type modules_view = {
    .name = "modules",
    .description = N_("weight by library or package, opening into functions"),
    .hints = N_("Space open  Enter in tree  s sort"),
    .sorts = (const char *const[]){"self", "total", "name", "change", "self-change", NULL},
    .state_size = sizeof(struct module_list),
    .timeless = true,
    .opens_rows = true,
    .build = build,
    .release = release,
    .forget = forget,
    .draw_heading = draw_heading,
    .draw_row = draw_row,
    .draw_detail = draw_detail,
    .write_row = write_row,
    .row_key = row_key,
    .row_function = row_function,
    .act = act,
};
