#include "cli/options.h"

#include "base/i18n.h"
#include "base/output.h"

#include <limits.h>
#include <unistd.h>

enum { DEFAULT_RATE = 99, DEFAULT_MOST_FILES = 20, DEFAULT_MOST_BYTES = 200 << 20 };

void options_init(struct options *options)
{
    *options = (struct options){.sampling.rate = DEFAULT_RATE,
                                .flight.limits = {DEFAULT_MOST_FILES, DEFAULT_MOST_BYTES},
                                .view.type = &tree_view,
                                .display.medium = MEDIUM_TEXT};
    query_init(&options->query);
}

void options_free(struct options *options)
{
    struct process_selection *selection = &options->sampling.selection;

    for (uint32_t i = 0; i < selection->names.count; i++)
        free((void *)selection->names.items[i]);
    ARRAY_FREE(&selection->names);
    ARRAY_FREE(&selection->pids);
    ARRAY_FREE(&options->files);
    ARRAY_FREE(&options->bases);
    ARRAY_FREE(&options->flight.triggers);
    query_free(&options->query);
}

static bool add_pids(struct process_selection *selection, struct span text, struct error *error)
{
    for (struct span word; span_take_word(&text, &word);) {
        struct span digits = word;
        uint64_t pid;
        bool known = false;

        if (!span_take_unsigned(&digits, 10, &pid) || digits.length || pid == 0 || pid > INT_MAX)
            return FAIL(error, _("-p takes pids from 1 to %d, or names, not '%.*s'"), INT_MAX,
                        SPAN_ARGS(word));
        for (uint32_t i = 0; i < selection->pids.count; i++)
            known |= selection->pids.items[i] == (pid_t)pid;
        if (!known)
            ARRAY_PUSH(&selection->pids, (pid_t)pid);
    }
    return true;
}

bool options_add_processes(struct options *options, const char *text, struct error *error)
{
    struct process_selection *selection = &options->sampling.selection;

    if (text[strspn(text, ", \t\r\n")] == '\0')
        return FAIL(error, "%s", _("-p needs a pid or a name, but got nothing"));
    for (; *text; text += strspn(text, ",")) {
        const struct span item = {text, strcspn(text, ",")};
        if (item.data[0] == '-' || strspn(text, "0123456789 \t\r\n") == item.length) {
            if (!add_pids(selection, item, error))
                return false;
        } else {
            ARRAY_PUSH(&selection->names, memory_format("%.*s", SPAN_ARGS(span_trim(item))));
        }
        text += item.length;
    }
    return true;
}

static bool check_selection(const struct options *options, struct error *error)
{
    const struct process_selection *selection = &options->sampling.selection;
    const bool names_some = selection->pids.count || selection->names.count;

    if (selection->all && (names_some || selection->cgroup))
        return FAIL(error, "%s", _("--all takes every process; leave out -p and --cgroup"));
    if (selection->cgroup && !selection->cgroup[0])
        return FAIL(error, "%s", _("--cgroup needs a path or a unit, but got nothing"));
    if (selection->no_children && !names_some && options_attach(options))
        return FAIL(error, "%s", _("--no-children is for -p and for a command"));
    return true;
}

bool options_check_source(struct options *options, struct error *error)
{
    const int sources =
        (options->files.count > 0) + options_attach(options) + (options->sampling.command != NULL);

    options->lists_processes =
        sources == 0 && options->verb == VERB_VIEW && isatty(STDIN_FILENO) && isatty(STDOUT_FILENO);
    if (sources == 0 && !options->lists_processes)
        return FAIL(error, "%s",
                    _("no source: give a FILE (- for standard input), -p PID, or -- COMMAND"));
    if (sources > 1)
        return FAIL(error, "%s", _("give one kind of source: files, processes, or -- COMMAND"));
    if (!check_selection(options, error))
        return false;
    if (options->bases.count && options->query.has_base_scope)
        return FAIL(error, "%s",
                    _("give one base: a file with --base, or a part of the source with "
                      "--base-thread and --base-time"));
    if (options->sysroot && options->files.count == 0 && options->bases.count == 0)
        return FAIL(error, "%s", _("--sysroot is for files; a live process has its own root"));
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

    if (options->output && !options->output[0])
        return FAIL(error, "%s", _("-o needs a name, but got nothing"));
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

static bool check_flight(const struct options *options, struct error *error)
{
    const struct scope *scope = &options->query.scope;

    if (!options->flight.keep)
        return true;
    if (options->output && output_is_stdout(options->output))
        return FAIL(error, "%s", _("--keep writes a new file each time; give -o a folder"));
    if (options->sampling.count_locks)
        return FAIL(error, "%s",
                    _("--locks counts over the whole run, so it cannot go with --keep; waits and "
                      "deadlocks are recorded without it"));
    if ((scope->threads || scope->processes) && options->flight.triggers.count == 0)
        return FAIL(error, "%s",
                    _("with --keep, --thread and --process only say what --when is about"));
    for (uint32_t i = 0; i < options->flight.triggers.count; i++)
        if (options->flight.triggers.items[i].kind == TRIGGER_STALL && !scope->threads)
            return FAIL(error,
                        _("--when %s needs --thread, since any idle thread would seem to stall"),
                        options->flight.triggers.items[i].text);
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
    options->sampling.arguments =
        options->keep_arguments ? COMMAND_LINE_WHOLE : COMMAND_LINE_MASKED;
    options->display.medium = options->format == FORMAT_JSON ? MEDIUM_JSON : MEDIUM_TEXT;
    if (options->format == FORMAT_MARKDOWN) {
        if (options->view.type_given && options->view.type != &functions_view)
            return FAIL(error, _("--format markdown lists functions, and has no view '%s'"),
                        options->view.type->name);
        options->view.type = &functions_view;
    }
    if (options->query.has_base_scope)
        complete_base(options);
    return check_view(&options->view, error) && check_flight(options, error) &&
           check_output(options, error);
}
