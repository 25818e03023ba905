#include "tui/keys.h"

#include "base/i18n.h"
#include "base/text.h"
#include "tui/page.h"

#include <sys/param.h>

enum { LABEL_WIDTH = 16 };

/* A row with only `help` starts a section, and one without `help` is not listed. */
struct binding {
    const char *label;
    int keys[3];
    command *run;
    int argument;
    const char *help; /* marked with N_, as is the footer's word */
    const char *footer;
};

void keys_open_help(struct overlay *overlay, struct footer *footer)
{
    struct buffer text = {0};

    keys_add_help(&text);
    page_open(overlay, footer, _("Help"), text, true);
}

static void command_help(struct tui *tui, int argument)
{
    (void)argument;
    keys_open_help(&tui->overlay, &tui->footer);
}

// clang-format off
static const struct binding bindings[] = {
    {.help = N_("Moving")},
    {"k Up", {'k', KEY_CODE_UP}, command_act, ACTION_UP, N_("up; in the icicle, to the caller"), NULL},
    {"j Down", {'j', KEY_CODE_DOWN}, command_act, ACTION_DOWN, N_("down; in the icicle, to the widest callee"), NULL},
    {"h Left", {'h', KEY_CODE_LEFT}, command_act, ACTION_LEFT, N_("close, or go to the caller; left in icicle and timeline"), NULL},
    {"l Right", {'l', KEY_CODE_RIGHT}, command_act, ACTION_RIGHT, N_("open, or go to the callee; right in icicle and timeline"), NULL},
    {"^B PgUp", {CONTROL('B'), KEY_CODE_PAGE_UP}, command_act, ACTION_PAGE_UP, N_("a page up"), NULL},
    {"^F PgDn", {CONTROL('F'), KEY_CODE_PAGE_DOWN}, command_act, ACTION_PAGE_DOWN, N_("a page down"), NULL},
    {"^U", {CONTROL('U')}, command_act, ACTION_HALF_PAGE_UP, N_("half a page up"), NULL},
    {"^D", {CONTROL('D')}, command_act, ACTION_HALF_PAGE_DOWN, N_("half a page down"), NULL},
    {"g Home", {'g', KEY_CODE_HOME}, command_act, ACTION_FIRST, N_("the first row"), NULL},
    {"G End", {'G', KEY_CODE_END}, command_act, ACTION_LAST, N_("the last row"), NULL},
    {"Space", {' '}, command_act, ACTION_TOGGLE, N_("open or close a row; in the timeline, start a range"), NULL},
    {"+ =", {'+', '='}, command_act, ACTION_MORE, N_("open a row; in icicle and chart, zoom in"), NULL},
    {"-", {'-'}, command_act, ACTION_LESS, N_("close a row; in icicle and chart, zoom out"), NULL},
    {"< ,", {'<', ','}, command_act, ACTION_PAN_LEFT, N_("pan the chart to earlier times"), NULL},
    {"> .", {'>', '.'}, command_act, ACTION_PAN_RIGHT, N_("pan the chart to later times"), NULL},
    {"{", {'{'}, command_act, ACTION_PREVIOUS_THREAD, N_("the chart's previous thread"), NULL},
    {"}", {'}'}, command_act, ACTION_NEXT_THREAD, N_("the chart's next thread"), NULL},
    {"E", {'E'}, command_act, ACTION_OPEN_ALL, N_("open all"), NULL},
    {"C", {'C'}, command_act, ACTION_CLOSE_ALL, N_("close all"), NULL},
    {"*", {'*'}, command_act, ACTION_HOT_PATH, N_("follow the hottest path"), NULL},
    {"Enter", {KEY_CODE_ENTER}, command_act, ACTION_ZOOM_IN, N_("zoom in, or narrow to a thread, a range or a slice"), NULL},
    {"Esc Backspace", {KEY_CODE_ESCAPE, KEY_CODE_BACKSPACE}, command_back, 0, N_("zoom out, or else end the search"), NULL},
    {"0", {'0'}, command_act, ACTION_ZOOM_RESET, N_("reset the zoom"), NULL},
    {NULL, {KEY_CODE_WHEEL_UP}, command_wheel, ACTION_UP, NULL, NULL},
    {NULL, {KEY_CODE_WHEEL_DOWN}, command_wheel, ACTION_DOWN, NULL, NULL},

    {.help = N_("Searching")},
    {"/", {'/'}, command_search, 0, N_("search as you type, with the matched share"), N_("search")},
    {"n", {'n'}, command_match, ACTION_NEXT_MATCH, N_("the next match"), NULL},
    {"N", {'N'}, command_match, ACTION_PREVIOUS_MATCH, N_("the previous match"), NULL},
    {"#", {'#'}, command_search_function, 0, N_("search for this function"), NULL},

    {.help = N_("Filtering")},
    {"f", {'f'}, command_transform, TRANSFORM_FOCUS, N_("focus: keep the stacks through this function"), N_("focus")},
    {"x", {'x'}, command_transform, TRANSFORM_EXCLUDE, N_("exclude: drop the stacks through this function"), NULL},
    {"m", {'m'}, command_transform, TRANSFORM_HIDE, N_("hide: merge this function into its callers"), NULL},
    {"r", {'r'}, command_transform, TRANSFORM_FOLD, N_("fold this function's recursion, or all if it has none"), NULL},
    {"\\", {'\\'}, command_transform_by_pattern, 0, N_("one of those four, by pattern"), NULL},
    {"I", {'I'}, command_native, 0, N_("show or hide the interpreter's frames between a script's"), NULL},
    {"M", {'M'}, command_metric, 0, N_("the next metric"), N_("metric")},
    {"H", {'H'}, command_memory, 0, N_("what grows: sample page faults too, and show memory"), NULL},
    {"t", {'t'}, command_threads, 0, N_("pick threads, or put them at the root"), N_("threads")},
    {"T", {'T'}, command_time, 0, N_("type a range of time; view 6 picks one with the keys"), NULL},
    {"B", {'B'}, command_base, 0, N_("take what is shown as the base for comparison"), NULL},
    {"u", {'u'}, command_history, -1, N_("undo"), NULL},
    {"^R", {CONTROL('R')}, command_history, 1, N_("redo"), NULL},

    {.help = N_("Showing")},
    {"[", {'['}, command_step_threshold, -1, N_("lower the threshold, to open more rows"), NULL},
    {"]", {']'}, command_step_threshold, 1, N_("raise the threshold"), NULL},
    {"L", {'L'}, command_type_threshold, 0, N_("type the threshold"), NULL},
    {"s", {'s'}, command_sort, 0, N_("the next order"), NULL},
    {"%", {'%'}, command_figures, 0, N_("shares or amounts; in a comparison also per second"), NULL},
    {"b", {'b'}, command_state_bars, 0, N_("scheduling states on each row of the tree"), NULL},
    {"o", {'o'}, command_colours, 0, N_("colour the icicle by kind of frame or by name"), NULL},
    {"U", {'U'}, command_upright, 0, N_("the flame graph upright, or hanging as an icicle"), NULL},
    {"p", {'p'}, command_workers, 0, N_("list the processes of one name as one, or apart"), NULL},
    {"i", {'i'}, command_details, 0, N_("details: the whole name, its stack, each warning's remedy"), NULL},

    {.help = N_("Keeping")},
    {"y", {'y'}, command_copy, 0, N_("copy the stack to the clipboard"), NULL},
    {"w", {'w'}, command_save, 0, N_("save the view, or export; the file's ending decides"), NULL},
    {"c", {'c'}, command_show_command, 0, N_("show the command that prints this view"), NULL},
    {"z", {'z'}, command_freeze, 0, N_("freeze a live view, or let it go on"), NULL},
    {"R", {'R'}, command_restart, 0, N_("start a live view afresh"), NULL},
    {"^L", {CONTROL('L')}, command_repaint, 0, N_("draw the screen again"), NULL},
    {"? F1", {'?', KEY_CODE_F1}, command_help, 0, N_("this help"), NULL},
    {"q", {'q'}, command_quit, 0, N_("quit"), NULL},

    {.help = N_("Views")},
    {"v", {'v'}, command_pick_view, 0, N_("list the views, to pick one"), NULL},
    {"Tab", {'\t'}, command_next_view, 1, N_("the next view; the chosen function comes along"), NULL},
    {"Shift-Tab", {KEY_CODE_BACK_TAB}, command_next_view, -1, N_("the previous view"), NULL},
};
// clang-format on

static const struct binding *binding_of(int key)
{
    for (size_t i = 0; key != 0 && i < COUNT_OF(bindings); i++)
        for (size_t k = 0; k < COUNT_OF(bindings[i].keys); k++)
            if (bindings[i].keys[k] == key)
                return &bindings[i];
    return NULL;
}

void keys_press(struct tui *tui, int key)
{
    const struct binding *binding = binding_of(key);
    const int view = view_index_of_key(key);

    if (binding)
        binding->run(tui, binding->argument);
    else if (view >= 0)
        command_view(tui, view);
    else
        footer_tell(&tui->footer, "%s", _("That key does nothing; ? lists the keys."));
}

bool keys_is_move(int key, enum action *action)
{
    const struct binding *binding = binding_of(key);

    if (!binding || binding->run != command_act)
        return false;
    *action = (enum action)binding->argument;
    return *action <= ACTION_LAST;
}

void keys_add_help(struct buffer *out)
{
    for (size_t i = 0; i < COUNT_OF(bindings); i++) {
        const struct binding *binding = &bindings[i];
        if (binding->label)
            buffer_printf(out, "  %-*s%s\n", LABEL_WIDTH, binding->label, _(binding->help));
        else if (binding->help)
            buffer_printf(out, "%s%s\n", i ? "\n" : "", _(binding->help));
    }

    const struct view_type *type;
    for (size_t i = 0; (type = view_type_at(i)); i++)
        buffer_printf(out, "  %c %-*s%s\n", view_key_at(i), LABEL_WIDTH - 2, type->name,
                      _(type->description));
}

static bool is_of_use(const struct tui *tui, const struct binding *binding)
{
    if (binding->run == command_metric)
        return tui->work.profile->metrics.count > 1;
    return binding->run != command_threads || tui->work.profile->threads.count > 1;
}

void keys_add_footer(struct line *line, const struct tui *tui)
{
    const char *always = _("v views  ? help  q quit");
    struct buffer hints = {0};

    for (size_t i = 0; i < COUNT_OF(bindings); i++) {
        if (!bindings[i].footer || !is_of_use(tui, &bindings[i]))
            continue;
        const bool first = hints.length == 0;
        buffer_printf(&hints, "%s %s  ", bindings[i].label, _(bindings[i].footer));
        if (first && tui->work.view->type->hints)
            buffer_printf(&hints, "%s  ", _(tui->work.view->type->hints));
    }
    footer_add_hints(line, buffer_text(&hints),
                     line->limit - MIN(line->limit, text_width(span_of(always)) + 2));
    footer_add_hints(line, always, line->limit);
    buffer_free(&hints);
}
