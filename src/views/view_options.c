#include "views/view_options.h"

#include "analysis/functions.h"
#include "base/i18n.h"
#include "base/text.h"
#include "base/units.h"

#include <math.h>

/* Of namesakes, one that is spelled out wins, then the program's, and then the heaviest. */
static function_id function_named(const struct analysis *analysis, const char *name)
{
    const struct profile *profile = analysis->profile;
    const string_id string = string_pool_find(&profile->strings, span_of(name));
    function_id found = NO_INDEX;
    struct functions functions;
    int best_rank = -1;
    int64_t best_weight = 0;

    functions_init(&functions, analysis);
    for (function_id function = 0; function < profile->functions.count; function++) {
        const struct function *row = &profile->functions.items[function];
        if (row->name != string && row->qualified_name != string)
            continue;
        const int64_t weight = functions.tallies[function].of[LAYER_NOW].total +
                               functions.tallies[function].of[LAYER_BASE].total;
        const int rank =
            4 * (weight > 0) + 2 * (row->qualified_name == string) +
            (frame_kind_realm(profile_function_frame(profile, function)->kind) == FRAME_USER);
        if (rank > best_rank || (rank == best_rank && weight > best_weight)) {
            found = function;
            best_rank = rank;
            best_weight = weight;
        }
    }
    functions_free(&functions);
    return found;
}

static bool choose_function(struct view *view, const char *name, struct error *error)
{
    const function_id function = function_named(view->analysis, name);
    struct position position = {0};

    if (function == NO_INDEX)
        return FAIL(error, _("there is no function named '%s'; give its whole name"), name);
    position_choose(&position, function);
    view_seek(view, &position);
    position_free(&position);
    if (view->row_count && position_function(&view->position) != function)
        return FAIL(error, _("the function '%s' is in no row of this view"), name);
    return true;
}

bool view_options_apply(const struct view_options *options, struct view *view, struct error *error)
{
    if (options->function && !choose_function(view, options->function, error))
        return false;
    view->moved |= options->zoom != NULL;
    return !options->zoom || view->type->zoom_to(view, options->zoom, error);
}

struct command_line {
    struct buffer *text;
    size_t width;
};

/* A line that would be too long is continued, so that it can be pasted from the screen. */
static void add_option(const struct command_line *command, const char *name, const char *value)
{
    const struct span so_far = buffer_span(command->text);
    const char *newline = span_find_last(so_far, '\n');
    struct buffer word = {0}, option = {0};

    buffer_printf(&option, " --%s", name);
    if (value) {
        text_add_shell_word(&word, value);
        buffer_add_byte(&option, ' ');
        text_add_printable(&option, buffer_span(&word), false);
    }
    if (text_width(newline ? span_between(newline + 1, span_end(so_far)) : so_far) +
            text_width(buffer_span(&option)) + 2 >
        command->width)
        buffer_add_text(command->text, " \\\n");
    buffer_add(command->text, buffer_span(&option));
    buffer_free(&word);
    buffer_free(&option);
}

static void add_scope(const struct command_line *command, const struct scope *scope,
                      const char *threads, const char *time, bool always)
{
    struct buffer range = {0};

    if (scope->threads)
        add_option(command, threads, pattern_source(scope->threads));
    scope_add_time(scope, &range);
    if (always || scope_limits_time(scope))
        add_option(command, time, buffer_text(&range));
    buffer_free(&range);
}

static void add_query(const struct command_line *command, const struct analysis *analysis)
{
    static const char *const transforms[] = {[TRANSFORM_FOCUS] = "focus",
                                             [TRANSFORM_EXCLUDE] = "exclude",
                                             [TRANSFORM_HIDE] = "hide",
                                             [TRANSFORM_FOLD] = "fold"};
    static const char *const groupings[] = {[GROUP_BY_THREAD] = "by-thread",
                                            [GROUP_BY_THREAD_NAME] = "by-thread-name",
                                            [GROUP_BY_PROCESS] = "by-process",
                                            [GROUP_BY_PROCESS_NAME] = "by-process-name"};
    const struct query *query = analysis->query;

    if (query->metric)
        add_option(command, "metric", query->metric);
    if (query->scope.processes)
        add_option(command, "process", pattern_source(query->scope.processes));
    add_scope(command, &query->scope, "thread", "time", false);
    if (query->has_base_scope && query->scope.threads && !query->base_scope.threads)
        add_option(command, "base-thread", ".*"); /* or --thread would apply to the base too */
    if (query->has_base_scope)
        add_scope(command, &query->base_scope, "base-thread", "base-time", true);
    if (query->grouping != GROUP_NONE)
        add_option(command, groupings[query->grouping], NULL);
    for (uint32_t i = 0; i < query->transforms.count; i++) {
        const struct transform *transform = &query->transforms.items[i];
        if (transform->pattern)
            add_option(command, transforms[transform->kind], pattern_source(transform->pattern));
        else
            add_option(command, "fold-recursion", NULL);
    }
    if (query->native)
        add_option(command, "native", NULL);
    if (query->search)
        add_option(command, "search", pattern_source(query->search));
    if (query->threshold != DEFAULT_THRESHOLD)
        add_option(command, "threshold", units_exact(llround(query->threshold * 1e9), 9).text);
    if (query->top)
        add_option(command, "top", units_exact(query->top, 0).text);
}

void view_options_add_words(const struct view *view, struct buffer *out)
{
    const struct command_line *command = &(struct command_line){out, view->display->width};
    const struct profile *profile = view->analysis->profile;
    const struct display *display = view->display;

    if (view->type != &tree_view)
        add_option(command, "view", view->type->name);
    add_query(command, view->analysis);
    if (view->sort)
        add_option(command, "sort", view->sort);
    if (display->figures != FIGURES_AUTOMATIC)
        add_option(command,
                   display->figures == FIGURES_SHARES  ? "shares"
                   : display->figures == FIGURES_RATES ? "rates"
                                                       : "amounts",
                   NULL);
    if (display->state_bars)
        add_option(command, "state-bars", NULL);
    if (display->merge_workers && view->type == &processes_view && !view->analysis->query->grouping)
        add_option(command, "by-process-name", NULL);
    if (view->bottom_up)
        add_option(command, "upright", NULL);
    if (display->merge_recursion || view->zoom_is_merged)
        add_option(command, "merge-recursion", NULL);
    if (display->source_dir)
        add_option(command, "source-dir", display->source_dir);
    const function_id function =
        view->type->of_one_function ? position_function(&view->position) : view->subject;
    if (function != NO_INDEX)
        add_option(command, "function", profile_display_name(profile, function).data);
    if (view->type->zoom_to && position_zoom_depth(&view->position)) {
        struct buffer path = {0};
        position_add_zoom(&view->position, profile, &path);
        add_option(command, "zoom", buffer_text(&path));
        buffer_free(&path);
    }
}
