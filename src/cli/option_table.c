#include "cli/option_table.h"

#include "base/i18n.h"
#include "base/units.h"
#include "import/import.h"

#include <limits.h>
#include <sys/stat.h>

enum {
    VIEW = 1 << VERB_VIEW,
    RECORD = 1 << VERB_RECORD,
    REPORT = 1 << VERB_REPORT,
    EXPORT = 1 << VERB_EXPORT,
    SHOWING = VIEW | REPORT,
    ASKING = SHOWING | EXPORT,
    ANY = ASKING | RECORD,
};

enum { WIDEST_REPORT = 10000 };

const struct verb_row verb_rows[VERB_COUNT] = {
    [VERB_VIEW] = {"view", "tprof [view] [OPTION...] [SOURCE]",
                   N_("open the screen; a process is shown live"),
                   N_("  tprof                            choose from a list of processes\n"
                      "  tprof -p 4121                    watch a process and its descendants\n"
                      "  tprof -p nginx                   watch every process of that name\n"
                      "  tprof view perf.folded           open a file of any known format\n"
                      "  tprof -- make -j8                run a command, then look at it\n"
                      "  tprof new.pb.gz --base old.pb.gz\n"
                      "  ssh -n host tprof record -p 4121 -o - | tprof view -\n")},
    [VERB_RECORD] = {"record", "tprof record [OPTION...] SOURCE",
                     N_("sample into a recording, which is a pprof file"),
                     N_("  tprof record -p 4121 -d 30 -o server.pb.gz\n"
                        "  tprof record --locks -- ./server --port 8080\n"
                        "  tprof record -p 4121 --keep 30 --when 'cpu>90' -o /var/tmp\n")},
    [VERB_REPORT] = {"report", "tprof report [OPTION...] SOURCE",
                     N_("print a view as text or JSON"),
                     N_("  tprof report -p 4121 -d 5 --view functions --top 20\n"
                        "  tprof report server.pb.gz --metric offcpu --thread worker\n"
                        "  tprof report perf.data --focus malloc --format json\n"
                        "  tprof report new.pb.gz --base old.pb.gz --fail-above 5\n")},
    [VERB_EXPORT] = {"export", "tprof export [OPTION...] SOURCE --to FORMAT",
                     N_("write a profile for another tool"),
                     N_("  tprof export server.pb.gz --to svg -o server.svg\n"
                        "  perf script | tprof export - --to folded --by-thread\n")},
};

const char *verb_names(size_t index)
{
    return index < VERB_COUNT ? verb_rows[index].name : NULL;
}

static const char *engine_names(size_t index)
{
    static const char *const names[] = {
        [ENGINE_AUTO] = "auto", [ENGINE_PTRACE] = "ptrace", [ENGINE_PERF] = "perf"};

    return index < COUNT_OF(names) ? names[index] : NULL;
}

static const char *format_names(size_t index)
{
    static const char *const names[] = {
        [FORMAT_TEXT] = "text", [FORMAT_JSON] = "json", [FORMAT_MARKDOWN] = "markdown"};

    return index < COUNT_OF(names) ? names[index] : NULL;
}

/* Only for completion: a file has metrics of its own. */
static const char *metric_names(size_t index)
{
    static const char *const names[] = {METRIC_CPU, METRIC_OFFCPU, METRIC_WALL};

    return index < COUNT_OF(names) ? names[index] : NULL;
}

static const char *view_names(size_t index)
{
    return view_type_at(index) ? view_type_at(index)->name : NULL;
}

static const char *exporter_names(size_t index)
{
    return export_at(index) ? export_at(index)->name : NULL;
}

/* Every view's, with repeats. */
static const char *sort_names(size_t index)
{
    const struct view_type *type;

    for (size_t i = 0; (type = view_type_at(i)); i++)
        for (const char *const *sort = type->sorts; sort && *sort; sort++)
            if (index-- == 0)
                return *sort;
    return NULL;
}

enum number { NUMBER_RATE, NUMBER_FILES, NUMBER_TOP, NUMBER_WIDTH };

static bool take_number(struct options *options, const char *value, int variant,
                        struct error *error)
{
    static const struct {
        const char *option;
        uint64_t least, most;
    } ranges[] = {
        [NUMBER_RATE] = {"-F", 1, SAMPLER_MAX_RATE},
        [NUMBER_FILES] = {"--max-files", 1, 1000000},
        [NUMBER_TOP] = {"--top", 1, INT_MAX},
        [NUMBER_WIDTH] = {"--width", 40, WIDEST_REPORT},
    };
    struct span text = span_trim(span_of(value));
    uint64_t number;

    if (!span_take_unsigned(&text, 10, &number) || text.length || number < ranges[variant].least ||
        number > ranges[variant].most)
        return FAIL(error, _("%s takes one whole number from %lu to %lu, not '%s'"),
                    ranges[variant].option, (unsigned long)ranges[variant].least,
                    (unsigned long)ranges[variant].most, value);
    if (variant == NUMBER_RATE)
        options->sampling.rate = (unsigned)number;
    else if (variant == NUMBER_FILES)
        options->flight.limits.files = (uint32_t)number;
    else if (variant == NUMBER_TOP)
        options->query.top = (uint32_t)number;
    else
        options->display.width = number;
    return true;
}

static bool take_selection(struct options *options, const char *value, int variant,
                           struct error *error)
{
    (void)variant;
    return options_add_processes(options, value, error);
}

static bool take_cgroup(struct options *options, const char *value, int variant,
                        struct error *error)
{
    (void)variant;
    if (options->sampling.selection.cgroup)
        return FAIL(error, "%s", _("--cgroup takes one cgroup, with all those below it"));
    options->sampling.selection.cgroup = value;
    return true;
}

static bool take_sysroot(struct options *options, const char *value, int variant,
                         struct error *error)
{
    struct stat folder;

    (void)variant;
    options->sysroot = value;
    return (stat(value, &folder) == 0 && S_ISDIR(folder.st_mode)) ||
           FAIL(error, _("--sysroot takes a folder, and '%s' is none"), value);
}

enum duration { DURATION_SAMPLING, DURATION_KEPT };

static bool take_duration(struct options *options, const char *value, int variant,
                          struct error *error)
{
    struct span text = span_of(value);
    int64_t *duration =
        variant == DURATION_KEPT ? &options->flight.keep : &options->sampling.duration;

    span_take_suffix(&text, "s");
    if (span_take_decimal(&text, 9, duration) && text.length == 0 && *duration > 0 &&
        *duration < INT64_MAX / 4)
        return true;
    return FAIL(error, _("%s takes a number of seconds above zero, not '%s'"),
                variant == DURATION_KEPT ? "--keep" : "-d", value);
}

static bool take_trigger(struct options *options, const char *value, int variant,
                         struct error *error)
{
    struct trigger trigger;

    (void)variant;
    if (!trigger_parse(&trigger, value, error))
        return false;
    ARRAY_PUSH(&options->flight.triggers, trigger);
    return true;
}

static bool take_size(struct options *options, const char *value, int variant, struct error *error)
{
    (void)variant;
    return trigger_parse_size(span_trim(span_of(value)), &options->flight.limits.bytes) ||
           FAIL(error, _("--max-size takes a size such as 500M, not '%s'"), value);
}

enum choice { CHOICE_ENGINE, CHOICE_INPUT, CHOICE_VIEW, CHOICE_FORMAT, CHOICE_EXPORTER };

static bool take_choice(struct options *options, const char *value, int variant,
                        struct error *error)
{
    static const struct {
        choices *list;
        const char *complaint;
    } kinds[] = {
        [CHOICE_ENGINE] = {engine_names, N_("unknown engine")},
        [CHOICE_INPUT] = {import_format_name, N_("unknown input format")},
        [CHOICE_VIEW] = {view_names, N_("unknown view")},
        [CHOICE_FORMAT] = {format_names, N_("unknown report format")},
        [CHOICE_EXPORTER] = {exporter_names, N_("unknown export format")},
    };
    const int index = choices_find(kinds[variant].list, value, _(kinds[variant].complaint), error);

    if (index < 0)
        return false;
    options->view.type_given |= variant == CHOICE_VIEW;
    if (variant == CHOICE_ENGINE)
        options->sampling.engine = (enum engine_choice)index;
    else if (variant == CHOICE_INPUT)
        options->input_format = value;
    else if (variant == CHOICE_VIEW)
        options->view.type = view_type_at((size_t)index);
    else if (variant == CHOICE_FORMAT)
        options->format = (enum report_format)index;
    else
        options->exporter = export_at((size_t)index);
    return true;
}

/* For these two the variant is the place of a field in struct options. */
#define TEXT(field) take_text, offsetof(struct options, field)
#define FLAG(field) take_flag, offsetof(struct options, field)

static bool take_text(struct options *options, const char *value, int variant, struct error *error)
{
    (void)error;
    memcpy((char *)options + variant, &value, sizeof value);
    return true;
}

static bool take_flag(struct options *options, const char *value, int variant, struct error *error)
{
    (void)value;
    (void)error;
    *(bool *)((char *)options + variant) = true;
    return true;
}

static bool take_metric(struct options *options, const char *value, int variant,
                        struct error *error)
{
    (void)variant;
    (void)error;
    query_set_metric(&options->query, value);
    return true;
}

static struct scope *scope_of(struct options *options, int side)
{
    options->query.has_base_scope |= side == SIDE_BASE;
    return side == SIDE_BASE ? &options->query.base_scope : &options->query.scope;
}

/* What either matches, so that an option given again adds to the choice. */
static struct pattern *widen(const struct pattern *old, const char *value, struct error *error)
{
    return old ? pattern_either(pattern_source(old), value, error) : pattern_new(value, error);
}

static bool take_threads(struct options *options, const char *value, int side, struct error *error)
{
    struct scope *scope = scope_of(options, side);

    scope_set_threads(scope, widen(scope->threads, value, error));
    return scope->threads != NULL;
}

static bool take_processes(struct options *options, const char *value, int side,
                           struct error *error)
{
    struct scope *scope = scope_of(options, side);

    scope_set_processes(scope, widen(scope->processes, value, error));
    return scope->processes != NULL;
}

static bool take_base(struct options *options, const char *value, int variant, struct error *error)
{
    (void)variant;
    (void)error;
    ARRAY_PUSH(&options->bases, value);
    return true;
}

static bool take_limit(struct options *options, const char *value, int variant, struct error *error)
{
    struct span text = span_trim(span_of(value));
    int64_t billionths;

    (void)variant;
    span_take_suffix(&text, "%");
    if (!span_take_decimal(&text, 9, &billionths) || text.length)
        return FAIL(error, _("--fail-above takes a percentage, such as 5 or 2.5, not '%s'"), value);
    options->has_gate = true;
    options->fail_above = (double)billionths / 1e9;
    return true;
}

static bool take_time(struct options *options, const char *value, int side, struct error *error)
{
    options->time_given |= side == SIDE_NOW;
    options->base_time_given |= side == SIDE_BASE;
    return scope_parse_time(scope_of(options, side), value, error);
}

static bool take_grouping(struct options *options, const char *value, int grouping,
                          struct error *error)
{
    (void)value;
    (void)error;
    options->query.grouping = (enum grouping)grouping;
    return true;
}

static bool take_transform(struct options *options, const char *value, int kind,
                           struct error *error)
{
    struct pattern *pattern = value ? pattern_new(value, error) : NULL;

    if (value && !pattern)
        return false;
    query_add_transform(&options->query, (enum transform_kind)kind, pattern);
    return true;
}

static bool take_search(struct options *options, const char *value, int variant,
                        struct error *error)
{
    (void)variant;
    query_set_search(&options->query, pattern_new(value, error));
    return options->query.search != NULL;
}

static bool take_threshold(struct options *options, const char *value, int variant,
                           struct error *error)
{
    (void)variant;
    options->display.fixed_threshold = true;
    return query_parse_threshold(&options->query, value, error);
}

static bool take_figures(struct options *options, const char *value, int figures,
                         struct error *error)
{
    (void)value;
    (void)error;
    options->display.figures = (enum figures)figures;
    return true;
}

// clang-format off
static const struct option_row rows[] = {
    {"pid", 'p', "PID", OPTIONS_SOURCE, ANY, take_selection, 0, NULL, N_("sample these processes and their descendants: pids or names, with commas")},
    {"cgroup", 0, "CGROUP", OPTIONS_SOURCE, ANY, take_cgroup, 0, NULL, N_("sample a container or a systemd unit")},
    {"all", 'a', NULL, OPTIONS_SOURCE, ANY, FLAG(sampling.selection.all), NULL, N_("sample every process that you may trace")},
    {"base", 0, "FILE", OPTIONS_SOURCE, ASKING, take_base, 0, NULL, N_("compare with this profile; again for more runs")},
    {"input-format", 0, "NAME", OPTIONS_SOURCE, ANY, take_choice, CHOICE_INPUT, import_format_name, N_("read files as this format, whatever they hold")},
    {"instr-map", 0, "FILE", OPTIONS_SOURCE, ANY, TEXT(instr_map), NULL, N_("names for an XRay log: its map, or the program")},
    {"sysroot", 0, "DIR", OPTIONS_SOURCE, ANY, take_sysroot, 0, NULL, N_("find the programs of a perf.data or a core file under this folder")},

    {"frequency", 'F', "HZ", OPTIONS_SAMPLING, ANY, take_number, NUMBER_RATE, NULL, N_("samples a second (99)")},
    {"duration", 'd', "SECONDS", OPTIONS_SAMPLING, ANY, take_duration, DURATION_SAMPLING, NULL, N_("stop sampling after this long")},
    {"no-children", 0, NULL, OPTIONS_SAMPLING, ANY, FLAG(sampling.selection.no_children), NULL, N_("leave out the descendants")},
    {"engine", 0, "NAME", OPTIONS_SAMPLING, ANY, take_choice, CHOICE_ENGINE, engine_names, N_("auto, ptrace or perf (auto)")},
    {"locks", 0, NULL, OPTIONS_SAMPLING, ANY, FLAG(sampling.count_locks), NULL, N_("with a COMMAND: count every pthread call")},
    {"memory", 0, NULL, OPTIONS_SAMPLING, ANY, FLAG(sampling.memory), NULL, N_("also find which stacks made the process grow")},

    {"keep", 0, "SECONDS", OPTIONS_FLIGHT, RECORD, take_duration, DURATION_KEPT, NULL, N_("hold only the last seconds; write them to a new file on SIGUSR1 and on each event")},
    {"when", 0, "CONDITION", OPTIONS_FLIGHT, RECORD, take_trigger, 0, trigger_prefix, N_("an event: 'cpu>PERCENT', 'stall>SECONDS' with --thread, 'rss>SIZE', deadlock or end")},
    {"max-files", 0, "N", OPTIONS_FLIGHT, RECORD, take_number, NUMBER_FILES, NULL, N_("remove this run's oldest beyond so many (20)")},
    {"max-size", 0, "SIZE", OPTIONS_FLIGHT, RECORD, take_size, 0, NULL, N_("or beyond this size in all (200M)")},

    {"metric", 0, "NAME", OPTIONS_QUERY, ASKING, take_metric, 0, metric_names, N_("cpu, offcpu, wall, or one of the file's own")},
    {"thread", 0, "REGEX", OPTIONS_QUERY, ANY, take_threads, SIDE_NOW, NULL, N_("keep the threads with such a name, or this tid")},
    {"by-thread", 0, NULL, OPTIONS_QUERY, ASKING, take_grouping, GROUP_BY_THREAD, NULL, N_("put each thread at the root")},
    {"by-thread-name", 0, NULL, OPTIONS_QUERY, ASKING, take_grouping, GROUP_BY_THREAD_NAME, NULL, N_("the same, merging the threads of one name")},
    {"process", 0, "REGEX", OPTIONS_QUERY, ANY, take_processes, SIDE_NOW, NULL, N_("keep the processes with such a name or command line, or this pid")},
    {"by-process", 0, NULL, OPTIONS_QUERY, ASKING, take_grouping, GROUP_BY_PROCESS, NULL, N_("put each process at the root")},
    {"by-process-name", 0, NULL, OPTIONS_QUERY, ASKING, take_grouping, GROUP_BY_PROCESS_NAME, NULL, N_("the same, merging the processes of one name")},
    {"time", 0, "FROM:TO", OPTIONS_QUERY, ASKING, take_time, SIDE_NOW, NULL, N_("seconds from the start; an end may be empty")},
    {"base-thread", 0, "REGEX", OPTIONS_QUERY, ASKING, take_threads, SIDE_BASE, NULL, N_("compare with these threads of the same source")},
    {"base-time", 0, "FROM:TO", OPTIONS_QUERY, ASKING, take_time, SIDE_BASE, NULL, N_("compare with this time of the same source")},
    {"focus", 0, "REGEX", OPTIONS_QUERY, ASKING, take_transform, TRANSFORM_FOCUS, NULL, N_("keep the stacks through a match, from there on")},
    {"exclude", 0, "REGEX", OPTIONS_QUERY, ASKING, take_transform, TRANSFORM_EXCLUDE, NULL, N_("drop the stacks through a match")},
    {"hide", 0, "REGEX", OPTIONS_QUERY, ASKING, take_transform, TRANSFORM_HIDE, NULL, N_("merge matching frames into their callers")},
    {"fold", 0, "REGEX", OPTIONS_QUERY, ASKING, take_transform, TRANSFORM_FOLD, NULL, N_("merge the recursion of matching functions")},
    {"fold-recursion", 0, NULL, OPTIONS_QUERY, ASKING, take_transform, TRANSFORM_FOLD, NULL, N_("merge all direct and indirect recursion")},
    {"native", 0, NULL, OPTIONS_QUERY, ASKING, FLAG(query.native), NULL, N_("also show an interpreter's own frames")},
    {"search", 0, "REGEX", OPTIONS_QUERY, ASKING, take_search, 0, NULL, N_("mark matches and give their share")},
    {"threshold", 0, "PERCENT", OPTIONS_QUERY, ASKING, take_threshold, 0, NULL, N_("smaller rows stay closed (1); 0 opens all")},
    {"top", 0, "N", OPTIONS_QUERY, ASKING, take_number, NUMBER_TOP, NULL, N_("the number of rows")},
    {"sort", 0, "KEY", OPTIONS_QUERY, ASKING, TEXT(view.sort), sort_names, N_("the order, such as total, self, name or count")},
    {"fail-above", 0, "PERCENT", OPTIONS_QUERY, SHOWING, take_limit, 0, NULL, N_("with a base: exit 3 if anything grew by more than this share of its total")},

    {"view", 0, "VIEW", OPTIONS_OUTPUT, SHOWING, take_choice, CHOICE_VIEW, view_names, N_("one of the views below (tree)")},
    {"format", 0, "FORMAT", OPTIONS_OUTPUT, SHOWING, take_choice, CHOICE_FORMAT, format_names, N_("text, json, or markdown for a short summary (text)")},
    {"to", 0, "FORMAT", OPTIONS_OUTPUT, EXPORT, take_choice, CHOICE_EXPORTER, exporter_names, N_("one of the export formats below")},
    {"output", 'o', "FILE", OPTIONS_OUTPUT, ANY, TEXT(output), NULL, N_("the recording or export; - is standard output")},
    {"keep-arguments", 0, NULL, OPTIONS_OUTPUT, ANY, FLAG(keep_arguments), NULL, N_("write command lines whole, with any secrets")},
    {"zoom", 0, "PATH", OPTIONS_OUTPUT, SHOWING, TEXT(view.zoom), NULL, N_("start a tree at this path, such as 'main;run'")},
    {"function", 0, "NAME", OPTIONS_OUTPUT, SHOWING, TEXT(view.function), NULL, N_("choose this function, for its source or callers")},
    {"source-dir", 0, "DIR", OPTIONS_OUTPUT, SHOWING, TEXT(display.source_dir), NULL, N_("also look for source files here")},
    {"shares", 0, NULL, OPTIONS_OUTPUT, SHOWING, take_figures, FIGURES_SHARES, NULL, N_("show percentages")},
    {"amounts", 0, NULL, OPTIONS_OUTPUT, SHOWING, take_figures, FIGURES_AMOUNTS, NULL, N_("show times, bytes or counts")},
    {"rates", 0, NULL, OPTIONS_OUTPUT, SHOWING, take_figures, FIGURES_RATES, NULL, N_("compare amounts per second")},
    {"state-bars", 0, NULL, OPTIONS_OUTPUT, SHOWING, FLAG(display.state_bars), NULL, N_("show scheduling states on each row of the tree")},
    {"merge-recursion", 0, NULL, OPTIONS_OUTPUT, SHOWING, FLAG(display.merge_recursion), NULL, N_("in a tree, show direct recursion as one row, as the screen does")},
    {"upright", 0, NULL, OPTIONS_OUTPUT, SHOWING, FLAG(display.upright), NULL, N_("draw the flame graph from the bottom up")},
    {"width", 0, "COLUMNS", OPTIONS_OUTPUT, SHOWING, take_number, NUMBER_WIDTH, NULL, N_("the width of a report's icicle or timeline")},
    {"ascii", 0, NULL, OPTIONS_OUTPUT, SHOWING, FLAG(ascii_given), NULL, N_("use only ASCII")},

    {"help", 'h', NULL, OPTIONS_OTHER, ANY, FLAG(help), NULL, N_("show this help")},
    {"help-keys", 0, NULL, OPTIONS_OTHER, ANY, FLAG(help_keys), NULL, N_("show the keys of the screen")},
    {"version", 'V', NULL, OPTIONS_OTHER, ANY, FLAG(version), NULL, N_("show the version")},
};
// clang-format on

const struct option_row *option_row_at(size_t index)
{
    return index < COUNT_OF(rows) ? &rows[index] : NULL;
}

const char *option_names(size_t index)
{
    return index < COUNT_OF(rows) ? rows[index].name : NULL;
}
