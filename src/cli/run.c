#include "cli/run.h"

#include "analysis/gate.h"
#include "base/i18n.h"
#include "base/output.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/message.h"
#include "export/recorder.h"
#include "model/merge.h"
#include "report/markdown.h"
#include "report/report.h"

#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

void run_init(struct run_state *run, const struct options *options)
{
    *run = (struct run_state){
        .options = options,
        .view = options->view,
        .display = options->display,
        .profile = profile_new(),
        .is_private = options_sample(options) || options->verb == VERB_RECORD,
    };
    query_copy(&run->query, &options->query);
}

void run_free(struct run_state *run)
{
    tui_close(run->tui);
    query_free(&run->query);
    profile_free(run->profile);
    profile_free(run->base);
    buffer_free(&run->source_words);
    buffer_free(&run->command_words);
}

void run_prepare_writing(const struct run_state *run)
{
    if (run->is_private)
        umask(umask(0077) | 0077);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

static bool add_base(struct run_state *run)
{
    const bool merged = !run->base || merge_profiles(run->profile, run->base, true, &run->error);

    profile_free(run->base);
    run->base = NULL;
    return merged;
}

static void add_word(struct buffer *words, const char *word)
{
    buffer_add_text(words, words->length ? " " : "");
    text_add_shell_word(words, word);
}

static void add_option(struct buffer *words, const char *name, const char *value)
{
    if (!value)
        return;
    add_word(words, name);
    add_word(words, value);
}

static void add_selection(struct buffer *words, const struct process_selection *selection)
{
    for (uint32_t i = 0; i < selection->pids.count; i++)
        add_option(words, "-p", units_exact(selection->pids.items[i], 0).text);
    for (uint32_t i = 0; i < selection->names.count; i++)
        add_option(words, "-p", selection->names.items[i]);
    add_option(words, "--cgroup", selection->cgroup);
    if (selection->all)
        add_word(words, "--all");
    if (selection->no_children)
        add_word(words, "--no-children");
}

/* A recording stands for the process that it was made of. */
static void describe_source(struct run_state *run)
{
    const struct options *options = run->options;
    struct buffer *words = &run->source_words;

    for (uint32_t i = 0; i < options->files.count; i++)
        add_word(words, options->files.items[i]);
    if (options->output) {
        add_word(words, options->output);
    } else if (options_attach(options)) {
        add_selection(words, &options->sampling.selection);
        add_option(words, "-d",
                   options->sampling.duration ? units_exact(options->sampling.duration, 9).text
                                              : "10");
    } else if (options->sampling.command) {
        add_selection(words, &options->sampling.selection);
        if (options->sampling.count_locks)
            add_word(words, "--locks");
        for (char *const *word = options->sampling.command; *word; word++)
            add_word(&run->command_words, *word);
    }
    if (options->sampling.memory && !options->output)
        add_word(words, "--memory");
    add_option(words, "--input-format", options->input_format);
    add_option(words, "--instr-map", options->instr_map);
    add_option(words, "--sysroot", options->sysroot);
    for (uint32_t i = 0; i < options->bases.count; i++)
        add_option(words, "--base", options->bases.items[i]);
}

void run_exit_now(void)
{
    _exit(EXIT_SUCCESS);
}

void run_fail_now(void)
{
    _exit(EXIT_FAILURE);
}

bool run_open_screen(struct run_state *run)
{
    if (run->tui)
        return true;
    if (!add_base(run))
        return false;
    describe_source(run);

    const struct tui_setup setup = {&run->query,
                                    &run->view,
                                    run->display,
                                    buffer_text(&run->source_words),
                                    run->command_words.data,
                                    options_sample(run->options) ? NULL : run_exit_now};
    run->tui = tui_open(run->profile, &setup, &run->error);
    return run->tui != NULL;
}

static bool check_growth(const struct view *view, struct error *error)
{
    return !view->overgrown ||
           FAIL(error, "%s",
                _("the stacks are so deep that the rows grow past the limit for this view; try a "
                  "higher --threshold, or --top"));
}

static bool report(struct run_state *run, const struct analysis *analysis, const struct gate *gate)
{
    const struct options *options = run->options;
    struct output output;
    struct view view;

    view_init(&view, run->view.type, &run->display);
    view.sort = run->view.sort;
    view_build(&view, analysis);

    bool done = view_options_apply(&run->view, &view, &run->error) &&
                check_growth(&view, &run->error) && output_open(&output, "-", &run->error);
    if (done) {
        if (options->format == FORMAT_MARKDOWN)
            report_write_markdown(output.stream, &view, gate);
        else
            report_write(output.stream, &view,
                         options->ascii_given || (options->display.ascii && isatty(STDOUT_FILENO)));
        done = output_close(&output, true, &run->error);
    }
    view_free(&view);
    return done;
}

static void tell_regression(const struct analysis *analysis, const struct regression *regression)
{
    const char *name = regression->function == NO_INDEX
                           ? NULL
                           : profile_display_name(analysis->profile, regression->function).data;

    if (!name)
        message(_("the total grew by %.1f%%"), regression->growth);
    else if (regression->noise == NOISE_WITHIN)
        message(_("%s grew most, by %.1f%% of the base's total, but that is within noise"), name,
                regression->growth);
    else if (regression->of_self)
        message(_("%s itself grew by %.1f%% of the base's total"), name, regression->growth);
    else
        message(_("%s with its callees grew by %.1f%% of the base's total"), name,
                regression->growth);
}

static void tell_verdict(struct run_state *run, const struct analysis *analysis,
                         const struct gate *gate)
{
    enum { NAMED_FUNCTIONS = 20 };

    if (gate->total_failed)
        tell_regression(analysis, &gate->total);
    for (uint32_t i = 0; i < gate->functions.count && i < NAMED_FUNCTIONS; i++)
        tell_regression(analysis, &gate->functions.items[i]);
    if (gate->functions.count > NAMED_FUNCTIONS)
        message(ngettext("and %u more function", "and %u more functions",
                         gate->functions.count - NAMED_FUNCTIONS),
                gate->functions.count - NAMED_FUNCTIONS);
    if (gate->failed && run->status == EXIT_SUCCESS)
        run->status = EXIT_REGRESSION;
}

static bool report_and_judge(struct run_state *run, const struct analysis *analysis)
{
    struct gate gate;

    if (!run->options->has_gate)
        return report(run, analysis, NULL);
    /* A gate that has nothing to judge must not seem to pass. */
    if (analysis->total == 0 || analysis->base_total == 0)
        return FAIL(&run->error, "%s",
                    _("--fail-above has nothing to compare: the query leaves one side empty"));
    gate_init(&gate, analysis, run->options->fail_above);

    const bool done = report(run, analysis, &gate);
    if (done)
        tell_verdict(run, analysis, &gate);
    gate_free(&gate);
    return done;
}

/* Files need no sampling to become a recording. */
static bool record_files(struct run_state *run, const struct analysis *analysis)
{
    char *path =
        run->options->output ? memory_string(run->options->output) : recorder_new_name(PACKAGE, "");

    const bool done = export_write(export_find("pprof"), analysis, path, &run->error);
    if (done && !run->options->output)
        message(_("recorded in %s"), path);
    free(path);
    return done;
}

static bool write_result(struct run_state *run)
{
    const struct options *options = run->options;
    struct analysis *analysis =
        add_base(run) ? analysis_new(run->profile, &run->query, &run->error) : NULL;
    bool done;

    if (!analysis)
        return false;
    if (analysis->idle && (options->verb == VERB_EXPORT || options->display.medium == MEDIUM_JSON))
        message("%s", _("almost no CPU used: showing wall time"));
    if (options->verb == VERB_EXPORT && export_drops_base(options->exporter, analysis))
        message(_("%s holds only the later side of a comparison; folded, svg and pprof show both"),
                options->exporter->name);
    if (options->verb == VERB_EXPORT)
        done = export_write(options->exporter, analysis, options->output ? options->output : "-",
                            &run->error);
    else
        done = options->verb == VERB_RECORD ? record_files(run, analysis)
                                            : report_and_judge(run, analysis);
    analysis_free(analysis);
    return done;
}

/* A flight recorder's file opens on its event. A report stays one of the whole file. */
static void turn_to_event(struct run_state *run)
{
    const struct options *options = run->options;
    const struct profile *profile = run->profile;
    const char *event = profile_text(profile, profile->origin.event);
    struct buffer during = {0}, before = {0};
    struct query query;

    if (run->tui || options->time_given || options->bases.count ||
        profile->origin.event == EMPTY_STRING)
        return;
    query_copy(&query, &run->query);
    if (options->opens && span_starts_with(span_of(event), trigger_prefix(TRIGGER_DEADLOCK))) {
        run->view.type = options->view.type_given || options->view.sort || options->view.zoom
                             ? run->view.type
                             : &locks_view;
        run->view.type_given = true;
    } else if (options->opens) {
        selection_choose_event(profile, &run->query);
    } else if (options->verb == VERB_REPORT && selection_choose_event(profile, &query)) {
        scope_add_time(&query.scope, &during);
        scope_add_time(&query.base_scope, &before);
        message(_("recorded for %s; --time %s --base-time %s compares that with the time before"),
                event, buffer_text(&during), buffer_text(&before));
    }
    query_free(&query);
    buffer_free(&during);
    buffer_free(&before);
}

bool run_finish(struct run_state *run)
{
    const struct options *options = run->options;

    if (run->quit)
        return true;
    turn_to_event(run);
    if (options->verb == VERB_VIEW) {
        if (!run_open_screen(run))
            return false;
        if (options->sampling.command)
            tui_set_status(run->tui, TUI_ENDED);
        tui_wait(run->tui, -1);
        return true;
    }
    message_notes(&run->profile->notes);
    return (options->verb == VERB_RECORD && options_sample(options)) || write_result(run);
}
