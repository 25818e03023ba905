#include "cli/options.h"

#include "base/i18n.h"
#include "base/output.h"

#include <unistd.h>

enum { DEFAULT_RATE = 99 };

void options_init(struct options *options)
{
    *options = (struct options){
        .sampling.rate = DEFAULT_RATE, .view.type = &tree_view, .display.medium = MEDIUM_TEXT};
    query_init(&options->query);
}

void options_free(struct options *options)
{
    ARRAY_FREE(&options->files);
    ARRAY_FREE(&options->bases);
    query_free(&options->query);
}

bool options_check_source(const struct options *options, struct error *error)
{
    const int sources = (options->files.count > 0) + (options->sampling.pid != 0) +
                        (options->sampling.command != NULL);

    if (sources == 0)
        return FAIL(error, "%s",
                    _("no source: give a FILE (- for standard input), -p PID, or -- COMMAND"));
    if (sources > 1)
        return FAIL(error, "%s", _("give one kind of source: files, -p PID, or -- COMMAND"));
    if (options->bases.count && options->query.has_base_scope)
        return FAIL(error, "%s",
                    _("give one base: a file with --base, or a part of the source with "
                      "--base-thread and --base-time"));
    if (options->has_gate && !options->bases.count && !options->query.has_base_scope)
        return FAIL(error, "%s",
                    _("--fail-above needs something to compare with: give --base FILE"));
    if (options->sampling.count_locks && !options->sampling.command)
        return FAIL(error, "%s",
                    _("--locks needs a command to launch: tprof --locks -- COMMAND; the locks view "
                      "works with -p too, without counts"));
    return true;
}

/* Also makes the sort the view's own string. */
static bool check_view(struct view_options *view, struct error *error)
{
    const char *const *sorts = view->type->sorts;
    struct buffer all = {0};

    if (view->zoom && !view->type->zoom_to)
        return FAIL(error, _("the view '%s' cannot zoom"), view->type->name);
    if (!view->sort)
        return true;
    if (!sorts)
        return FAIL(error, _("the view '%s' has only one order"), view->type->name);
    for (; *sorts && strcmp(*sorts, view->sort) != 0; sorts++)
        buffer_printf(&all, "%s%s", all.length ? ", " : "", *sorts);
    if (!*sorts)
        error_format(error, _("the view '%s' cannot sort by '%s'; the choices are: %s"),
                     view->type->name, view->sort, buffer_text(&all));
    buffer_free(&all);
    view->sort = *sorts;
    return *sorts != NULL;
}

static bool check_output(const struct options *options, struct error *error)
{
    const bool showing = options->verb == VERB_VIEW || options->verb == VERB_REPORT;
    const bool to_stdout = options->output && strcmp(options->output, "-") == 0;

    if (options->verb == VERB_EXPORT && !options->exporter)
        return FAIL(error, "%s", _("export needs --to FORMAT"));
    if (showing && options->output && !options_sample(options))
        return FAIL(error, "%s",
                    _("-o records a process; to write a file's profile elsewhere use 'tprof "
                      "export', or redirect the report"));
    if (showing && to_stdout)
        return FAIL(
            error, "%s",
            _("standard output shows the view; only 'tprof record' can write a recording there"));

    const char *path = options->output ? options->output : options->exporter ? "-" : NULL;
    if (path && (!options->exporter || options->exporter->binary) && output_is_stdout(path) &&
        isatty(STDOUT_FILENO))
        return FAIL(error, "%s",
                    _("this would write binary data to the terminal; use -o FILE, or a pipe"));
    return true;
}

/* A base within the same source differs from the rest only in what was said of it. */
static void complete_base(struct options *options)
{
    const struct scope *scope = &options->query.scope;
    struct scope *base = &options->query.base_scope;

    if (!base->threads)
        base->threads = pattern_share(scope->threads);
    base->processes = pattern_share(scope->processes);
    if (!options->base_time_given) {
        base->from = scope->from;
        base->to = scope->to;
    }
}

bool options_complete(struct options *options, struct error *error)
{
    if (options->query.has_base_scope)
        complete_base(options);
    return check_view(&options->view, error) && check_output(options, error);
}
