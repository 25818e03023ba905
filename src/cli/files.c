#include "cli/files.h"

#include "base/command_line.h"
#include "base/i18n.h"
#include "base/owner.h"
#include "import/import.h"
#include "model/merge.h"
#include "tui/progress.h"

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

enum { QUIET_MS = 100 };

struct loading {
    struct run_state *run;
    const char *path;
    bool may_go_live; /* it is the only file, and it is for the screen */
    struct progress progress;
};

static bool look_at(const char *path, int dash_means, struct stat *file)
{
    return (strcmp(path, "-") == 0 ? fstat(dash_means, file) : stat(path, file)) == 0;
}

/* `perf record --threads` writes a folder, whose file "data" leads to the rest. Free the result. */
static char *file_behind(const char *path)
{
    char *inside = memory_format("%s/data", path);

    if (path[0] && strcmp(path, "-") != 0 && access(inside, F_OK) == 0)
        return inside;
    free(inside);
    return memory_string(path);
}

static void note_owner(struct run_state *run, const struct stat *file)
{
    run->display.source_owner = owner_common(run->display.source_owner, file->st_uid);
}

static bool check_not_output(struct run_state *run, const char *path)
{
    struct stat input, output;

    if (!path || !run->options->output || !look_at(path, STDIN_FILENO, &input) ||
        !look_at(run->options->output, STDOUT_FILENO, &output) || !S_ISREG(input.st_mode) ||
        input.st_dev != output.st_dev || input.st_ino != output.st_ino)
        return true;
    return FAIL(&run->error, _("%s is an input, and -o would destroy it; give another name"),
                run->options->output);
}

static bool examine(struct run_state *run, const char *given)
{
    char *path = file_behind(given);
    struct stat file;

    if (look_at(path, STDIN_FILENO, &file)) {
        run->is_private |= !(file.st_mode & S_IROTH);
        note_owner(run, &file);
    }

    const bool safe = check_not_output(run, path);
    free(path);
    return safe;
}

bool files_examine(struct run_state *run)
{
    const struct options *options = run->options;

    for (uint32_t i = 0; i < options->files.count; i++)
        if (!examine(run, options->files.items[i]))
            return false;
    for (uint32_t i = 0; i < options->bases.count; i++)
        if (!examine(run, options->bases.items[i]))
            return false;
    if (options->sampling.command && strchr(options->sampling.command[0], '/') &&
        !check_not_output(run, options->sampling.command[0]))
        return false;
    return check_not_output(run, options->instr_map);
}

static bool becomes_readable(int descriptor, int timeout_ms)
{
    struct pollfd sources[] = {{descriptor, POLLIN, 0}, {progress_descriptor(), POLLIN, 0}};

    return poll(sources, COUNT_OF(sources), timeout_ms) > 0 && sources[0].revents;
}

/* A pipe that pauses after some samples is a live source. One that never does is a slow file. */
static bool before_read(void *context, const struct import_progress *at)
{
    struct loading *loading = context;
    struct run_state *run = loading->run;
    struct stat file;

    /* The path may have been made to lead elsewhere since it was examined. */
    if (at->done == 0 && fstat(at->descriptor, &file) == 0)
        note_owner(run, &file);
    while (!run->tui) {
        run->quit = !progress_update(&loading->progress, loading->path, at->done, at->size);
        if (run->quit || at->size || becomes_readable(at->descriptor, QUIET_MS))
            return !run->quit;
        if (loading->may_go_live && run->profile->samples.count) {
            progress_end(&loading->progress);
            if (!run_open_screen(run))
                return false;
            tui_set_status(run->tui, TUI_STREAMING);
        }
    }
    run->quit = !tui_wait(run->tui, at->descriptor);
    return !run->quit;
}

/* Whether the result is the same at whatever times the samples were. */
static bool needs_only_totals(const struct options *options)
{
    return options->verb == VERB_REPORT && options->view.type->timeless &&
           !scope_limits_time(&options->query.scope) && !options->query.has_base_scope &&
           !options->bases.count;
}

static void mask(struct profile *profile, string_id *command)
{
    struct buffer masked = {0};

    command_line_add(&masked, profile_span(profile, *command), COMMAND_LINE_MASKED);
    *command = profile_string(profile, buffer_span(&masked));
    buffer_free(&masked);
}

/* A recording has whole command lines after --keep-arguments, and tprof 0.1 always kept one. */
static void mask_commands(struct profile *profile)
{
    mask(profile, &profile->origin.title);
    for (process_id process = 0; process < profile->processes.count; process++)
        mask(profile, &profile->processes.items[process].command);
}

static bool load(struct run_state *run, struct profile *profile, const char *path, bool may_go_live)
{
    struct loading loading = {.run = run,
                              .path = strcmp(path, "-") == 0 ? _("standard input") : path,
                              .may_go_live = may_go_live,
                              .progress.exit_now =
                                  run->options->verb == VERB_VIEW ? run_exit_now : run_fail_now};
    const bool totals_only = needs_only_totals(run->options);
    const struct import_options options = {.format = run->options->input_format,
                                           .instr_map = run->options->instr_map,
                                           .before_read = before_read,
                                           .context = &loading,
                                           .sysroot = run->options->sysroot,
                                           .totals_only = totals_only,
                                           .omits_slices = totals_only &&
                                                           !run->options->view.type->counts_calls};
    struct error error = {0};
    char *file = file_behind(path);
    const bool loaded = import_file(profile, file, &options, &error);

    free(file);
    progress_end(&loading.progress);
    if (profile->origin.sampled && !run->options->keep_arguments &&
        (run->options->verb == VERB_EXPORT || run->options->verb == VERB_RECORD))
        mask_commands(profile);
    if (error_is_set(&error) && !error_is_set(&run->error))
        run->error = error;
    if (run->quit && run->options->verb != VERB_VIEW)
        run->status = EXIT_FAILURE;
    return loaded || run->quit;
}

static bool merge_file(struct run_state *run, struct profile *into, const char *path)
{
    struct profile *other = profile_new();
    const bool merged = load(run, other, path, false) &&
                        (run->quit || merge_profiles(into, other, false, &run->error));

    profile_free(other);
    return merged;
}

static void name_merged(struct profile *profile, uint32_t others)
{
    char *title = memory_format("%s +%u", profile_text(profile, profile->origin.title), others);

    profile->origin.title = profile_string(profile, span_of(title));
    profile->origin.pid = 0;
    profile->origin.event = EMPTY_STRING;
    free(title);
}

static bool load_all(struct run_state *run, struct profile *profile, const struct path_list *paths,
                     bool may_go_live)
{
    if (!load(run, profile, paths->items[0], may_go_live && paths->count == 1))
        return false;
    for (uint32_t i = 1; i < paths->count && !run->quit; i++)
        if (!merge_file(run, profile, paths->items[i]))
            return false;
    if (paths->count > 1)
        name_merged(profile, paths->count - 1);
    return true;
}

bool files_load_base(struct run_state *run)
{
    if (run->options->bases.count == 0)
        return true;
    run->base = profile_new();
    return load_all(run, run->base, &run->options->bases, false);
}

bool files_load(struct run_state *run)
{
    run_prepare_writing(run);
    memory_keep_no_spare();
    if (!load_all(run, run->profile, &run->options->files, run->options->verb == VERB_VIEW))
        return false;
    if (run->tui)
        tui_set_status(run->tui, TUI_STOPPED);
    return true;
}
