/* Files and pipes as the source. */
#include "base/i18n.h"
#include "cli/run.h"
#include "import/import.h"
#include "model/merge.h"
#include "tui/progress.h"

#include <poll.h>

enum { QUIET_MS = 100 };

struct loading {
    struct run_state *run;
    const char *path;
    bool may_go_live; /* it is the only file, and it is for the screen */
    struct progress progress;
};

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
    static const char *const timeless[] = {"tree", "flame", "functions", "callers", "stacks"};

    if (options->verb != VERB_REPORT || scope_limits_time(&options->query.scope) ||
        options->query.has_base_scope)
        return false;
    for (size_t i = 0; i < COUNT_OF(timeless); i++)
        if (strcmp(options->request.type->name, timeless[i]) == 0)
            return true;
    return false;
}

static bool load(struct run_state *run, struct profile *profile, const char *path, bool may_go_live)
{
    struct loading loading = {.run = run,
                              .path = strcmp(path, "-") == 0 ? _("standard input") : path,
                              .may_go_live = may_go_live};
    const struct import_options options = {run->options->input_format, run->options->instr_map,
                                           before_read, &loading, needs_only_totals(run->options)};
    struct error error = {0};
    const bool loaded = import_file(profile, path, &options, &error);

    progress_end(&loading.progress);
    if (error_is_set(&error) && !error_is_set(&run->error))
        run->error = error;
    if (run->quit && run->options->verb != VERB_VIEW)
        run->status = EXIT_FAILURE;
    return loaded || run->quit;
}

bool files_load_base(struct run_state *run)
{
    if (!run->options->base)
        return true;
    run->base = profile_new();
    return load(run, run->base, run->options->base, false);
}

static bool merge_file(struct run_state *run, const char *path)
{
    struct profile *other = profile_new();
    const bool merged = load(run, other, path, false) &&
                        (run->quit || merge_profiles(run->profile, other, false, &run->error));

    profile_free(other);
    return merged;
}

static void name_merged(struct profile *profile, uint32_t others)
{
    char *title = memory_format("%s +%u", profile_text(profile, profile->origin.title), others);

    profile->origin.title = profile_string(profile, span_of(title));
    profile->origin.pid = 0;
    free(title);
}

bool files_load(struct run_state *run)
{
    const struct options *options = run->options;

    run_survive_failed_writes();
    if (!load(run, run->profile, options->files.items[0],
              options->verb == VERB_VIEW && options->files.count == 1))
        return false;
    if (run->tui)
        tui_set_status(run->tui, TUI_STOPPED);
    for (uint32_t i = 1; i < options->files.count && !run->quit; i++)
        if (!merge_file(run, options->files.items[i]))
            return false;
    if (options->files.count > 1)
        name_merged(run->profile, options->files.count - 1);
    return true;
}
