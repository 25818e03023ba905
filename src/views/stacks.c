/* The heaviest whole stacks, each of which opens into its frames. */
#include "analysis/stacks.h"

#include "base/i18n.h"
#include "views/figures.h"
#include "views/names.h"
#include "views/open_rows.h"

#include <sys/param.h>

enum {
    DEFAULT_TOP = 10,
    OPEN_DEPTH = 6,
    LEVEL_WIDTH = 8,
    COUNT_WIDTH = 9,
    SUM_WIDTH = 13,
    REPORT_COLUMNS = 100
};

enum row_kind { ROW_TITLE, ROW_STACK, ROW_FRAME };

struct stack_row {
    enum row_kind kind;
    bool by_count, open;
    struct whole_stack stack;
    node_id node;
    uint32_t number; /* a title's unique stacks, a stack's rank, a frame's level */
    uint64_t key;
};

struct listing {
    struct stacks stacks;
    ARRAY(struct stack_row) rows;
    struct index_list nodes;
    struct map thread_of_frame; /* by its own_frame, with --by-thread */
    struct open_rows opened;
};

static uint32_t top_of(const struct view *view)
{
    return view->analysis->query->top ? view->analysis->query->top : DEFAULT_TOP;
}

/* Replaces `nodes` with those of the stack, the leaf first, without its thread. */
static void list_nodes(const struct tree *tree, const struct whole_stack *stack,
                       struct index_list *nodes)
{
    nodes->count = 0;
    for (node_id node = stack->leaf; node != stack->thread; node = tree_parent(tree, node))
        ARRAY_PUSH(nodes, node);
}

static void add_stack(struct view *view, struct stack_row row)
{
    struct listing *listing = view->state;
    const struct tree *tree = &view->analysis->tree;
    const enum medium medium = view->display->medium;

    trie_path(tree->shape, row.stack.leaf, &listing->nodes);
    row.key = hash_pair(
        hash_bytes(listing->nodes.items, listing->nodes.count * sizeof(function_id)) ^ row.by_count,
        NO_INDEX);
    list_nodes(tree, &row.stack, &listing->nodes);

    const bool usually = listing->stacks.inner && listing->nodes.count <= OPEN_DEPTH;
    row.open = medium == MEDIUM_SCREEN ? open_rows_has(&listing->opened, row.key, usually)
                                       : medium == MEDIUM_TEXT;
    ARRAY_PUSH(&listing->rows, row);
    row.kind = ROW_FRAME;
    for (uint32_t level = 0; row.open && level < listing->nodes.count; level++) {
        row.node = listing->nodes.items[listing->nodes.count - 1 - level];
        row.number = level;
        row.key = hash_pair((uint32_t)(row.key >> 32), level);
        ARRAY_PUSH(&listing->rows, row);
    }
}

static void add_ranking(struct view *view, bool by_count)
{
    struct listing *listing = view->state;
    const uint32_t top = top_of(view);

    stacks_sort(&listing->stacks, by_count);

    const struct whole_stack *all = listing->stacks.all.items;
    for (uint32_t begin = 0, end; begin < listing->stacks.all.count; begin = end) {
        for (end = begin + 1;
             end < listing->stacks.all.count && all[end].thread == all[begin].thread;)
            end++;
        ARRAY_PUSH(&listing->rows,
                   (struct stack_row){ROW_TITLE, by_count, false, all[begin], all[begin].thread,
                                      end - begin, hash_pair(by_count, begin)});
        for (uint32_t i = begin; i < end && i - begin < top; i++)
            add_stack(view, (struct stack_row){ROW_STACK, by_count, false, all[i], all[i].leaf,
                                               i - begin + 1, 0});
    }
}

static void lay_out(struct view *view)
{
    struct listing *listing = view->state;

    listing->rows.count = 0;
    add_ranking(view, view_sorts_by(view, "count") && listing->stacks.counted);
    if (!view->sort && listing->stacks.inner && view->display->medium != MEDIUM_JSON)
        add_ranking(view, true);
    view->row_count = listing->rows.count;
}

static void build(struct view *view)
{
    struct listing *listing = view->state;
    const struct profile *profile = view->analysis->profile;

    stacks_init(&listing->stacks, view->analysis);
    if (view->analysis->query->grouping == GROUP_BY_THREAD)
        for (thread_id id = 0; id < profile->threads.count; id++)
            if (!profile->threads.items[id].in_base)
                *map_slot(&listing->thread_of_frame, profile->threads.items[id].own_frame) = id;
    lay_out(view);
    if (!view->moved)
        view->cursor = 1;
}

static void release(struct view *view)
{
    struct listing *listing = view->state;

    stacks_free(&listing->stacks);
    ARRAY_FREE(&listing->rows);
    ARRAY_FREE(&listing->nodes);
    map_free(&listing->thread_of_frame);
}

static void forget(struct view *view)
{
    open_rows_free(&((struct listing *)view->state)->opened);
}

static const struct stack_row *row_at(const struct view *view, uint32_t row)
{
    return &((const struct listing *)view->state)->rows.items[row];
}

static uint64_t row_key(const struct view *view, uint32_t row)
{
    return row_at(view, row)->key;
}

static function_id row_function(const struct view *view, uint32_t row)
{
    return row_at(view, row)->kind == ROW_TITLE
               ? NO_INDEX
               : tree_function(&view->analysis->tree, row_at(view, row)->node);
}

static void moved(struct view *view, int column)
{
    (void)column;
    position_choose(&view->position, NO_INDEX);
    if (row_at(view, view->cursor)->kind == ROW_TITLE)
        return;
    trie_path(view->analysis->tree.shape, row_at(view, view->cursor)->node, &view->position.path);
    view->position.rooted = true;
}

static enum effect act(struct view *view, enum action action, struct query *query)
{
    struct listing *listing = view->state;
    const bool for_all = action == ACTION_OPEN_ALL || action == ACTION_CLOSE_ALL;

    (void)query;
    if (row_at(view, view->cursor)->kind == ROW_TITLE && !for_all)
        return EFFECT_NONE;
    if (action == ACTION_ZOOM_IN)
        return EFFECT_SHOW_IN_TREE;

    uint32_t parent = view->cursor;
    while (row_at(view, parent)->kind == ROW_FRAME)
        parent--;
    return open_rows_act(&listing->opened, view, action, parent, row_at(view, parent)->open,
                         lay_out);
}

/* Ticks stay ticks here, to compare with llvm-xray. */
static struct figure sum_figure(const struct analysis *analysis, int64_t sum)
{
    if (span_is(profile_span(analysis->profile, analysis_metric(analysis)->unit), UNIT_TICKS))
        return units_exact(sum, 0);
    return figure_amount(analysis->profile, analysis->metric, sum);
}

static size_t figures_column(const struct view *view)
{
    return MIN(view->display->width,
               view->display->medium == MEDIUM_SCREEN ? SIZE_MAX : REPORT_COLUMNS) -
           COUNT_WIDTH - SUM_WIDTH;
}

static void add_calls(struct line *line, const struct view *view, struct calls calls, enum ink ink)
{
    const struct listing *listing = view->state;

    line->marking = false;
    line_pad(line, figures_column(view));
    line_add(line, INK_PLAIN, " ");
    line_add_right(line, ink, listing->stacks.counted ? units_exact(calls.count, 0).text : "",
                   COUNT_WIDTH - 1);
    line_add(line, INK_PLAIN, " ");
    line_add_right(line, ink, sum_figure(view->analysis, calls.sum).text, SUM_WIDTH - 1);
}

static void draw_heading(const struct view *view, struct line *line)
{
    line_add_left(line, INK_DIM, _("  level"), LEVEL_WIDTH);
    line_add(line, INK_DIM, _("function"));
    line_pad(line, figures_column(view));
    line_add_right(line, INK_DIM,
                   ((const struct listing *)view->state)->stacks.counted ? _("count") : "",
                   COUNT_WIDTH);
    line_add_right(line, INK_DIM, _("sum"), SUM_WIDTH);
}

static void draw_title(const struct view *view, const struct stack_row *row, struct line *line)
{
    const uint32_t top = MIN(row->number, top_of(view));

    if (row->node != TRIE_ROOT) {
        names_add_frame(line, view, tree_frame(&view->analysis->tree, row->node),
                        view->display->width / 3);
        line_add(line, INK_BOLD, ": ");
    }
    line_printf(line, INK_BOLD, ngettext("%u unique stack", "%u unique stacks", row->number),
                row->number);
    line_printf(line, INK_BOLD,
                row->by_count ? _(", top %u by leaf count") : _(", top %u by leaf sum"), top);
}

/* A closed stack shows its leaf and as many callers as fit. */
static void draw_stack(const struct view *view, const struct stack_row *row, struct line *line)
{
    const struct tree *tree = &view->analysis->tree;
    const size_t end = figures_column(view);

    line_printf(line, INK_DIM, "%s ",
                display_glyph(view->display, row->open ? GLYPH_OPEN : GLYPH_CLOSED));
    line_add_left(line, INK_BOLD, figure_share(row->stack.calls.sum, view->analysis->total).text,
                  FIGURE_WIDTH);
    names_add_callers(line, view, row->node,
                      row->open ? tree_parent(tree, row->node) : row->stack.thread, end);
    if (!row->open)
        add_calls(line, view, row->stack.calls, INK_BOLD);
}

static struct calls calls_of(const struct view *view, const struct whole_stack *stack, node_id node)
{
    return node == stack->leaf ? stack->calls
                               : stacks_above(&((const struct listing *)view->state)->stacks, node);
}

static void draw_row(const struct view *view, uint32_t index, struct line *line)
{
    const struct stack_row *row = row_at(view, index);

    line->marking = true;
    if (row->kind == ROW_TITLE) {
        draw_title(view, row, line);
    } else if (row->kind == ROW_STACK) {
        draw_stack(view, row, line);
    } else {
        line_printf(line, INK_DIM, "  #%-*u ", LEVEL_WIDTH - 4, row->number);
        names_add_frame(line, view, tree_frame(&view->analysis->tree, row->node),
                        figures_column(view) - MIN(figures_column(view), line->width));
        add_calls(line, view, calls_of(view, &row->stack, row->node),
                  row->node == row->stack.leaf ? INK_BOLD : INK_PLAIN);
    }
}

static void draw_detail(const struct view *view, struct line *line)
{
    const struct stack_row *row = row_at(view, view->cursor);
    const int64_t sum = calls_of(view, &row->stack, row->node).sum;
    struct line figures = {.limit = line->limit, .ascii = line->ascii};

    if (row->kind == ROW_TITLE)
        return;
    line_printf(&figures, INK_PLAIN, _("%s, %s of all"),
                figure_amount(view->analysis->profile, view->analysis->metric, sum).text,
                figure_share(sum, view->analysis->total).text);
    names_add_detail(line, view, tree_frame(&view->analysis->tree, row->node), &figures);
    line_free(&figures);
}

static void write_calls(struct json_writer *json, const struct view *view, struct calls calls)
{
    json_put_optional(json, "count", calls.count,
                      ((const struct listing *)view->state)->stacks.counted);
    json_put_decimal(json, "sum", calls.sum, analysis_metric(view->analysis)->scale);
}

static void write_thread(struct json_writer *json, const struct view *view, node_id node)
{
    const struct profile *profile = view->analysis->profile;
    const frame_id frame = tree_frame(&view->analysis->tree, node);
    const thread_id thread =
        map_get(&((const struct listing *)view->state)->thread_of_frame, frame);
    const int64_t tid = thread == NO_INDEX ? NO_TASK : profile->threads.items[thread].tid;

    json_put_optional(json, "tid", tid, tid != NO_TASK);
    json_put_text(json, "thread_name",
                  profile_function_name(profile, profile->frames.items[frame].function));
}

static void write_members(const struct view *view, struct json_writer *json)
{
    json_put_integer(json, "unique_stacks",
                     ((const struct listing *)view->state)->stacks.all.count);
}

static void write_row(const struct view *view, uint32_t index, struct json_writer *json)
{
    const struct stack_row *row = row_at(view, index);
    struct index_list nodes = {0};

    if (row->kind != ROW_STACK)
        return;
    json_open_object(json, NULL);
    write_calls(json, view, row->stack.calls);
    if (row->stack.thread != TRIE_ROOT)
        write_thread(json, view, row->stack.thread);
    json_open_array(json, "frames");
    list_nodes(&view->analysis->tree, &row->stack, &nodes);
    while (nodes.count) {
        const node_id node = nodes.items[--nodes.count];
        json_open_object(json, NULL);
        json_put_text(json, "name",
                      profile_function_name(view->analysis->profile,
                                            tree_function(&view->analysis->tree, node)));
        write_calls(json, view, calls_of(view, &row->stack, node));
        json_close_object(json);
    }
    json_close_array(json);
    json_close_object(json);
    ARRAY_FREE(&nodes);
}

const struct view_type stacks_view = {
    .name = "stacks",
    .description = N_("the heaviest whole stacks"),
    .hints = N_("Space open  Enter in tree  s sort"),
    .sorts = (const char *const[]){"sum", "count", NULL},
    .state_size = sizeof(struct listing),
    .builds_without_search = true,
    .timeless = true,
    .counts_calls = true,
    .opens_rows = true,
    .build = build,
    .release = release,
    .forget = forget,
    .draw_heading = draw_heading,
    .draw_row = draw_row,
    .draw_detail = draw_detail,
    .write_members = write_members,
    .write_row = write_row,
    .row_key = row_key,
    .row_function = row_function,
    .moved = moved,
    .act = act,
};
