#include "cli/sampling.h"

#include "base/i18n.h"
#include "base/interrupt.h"
#include "cli/message.h"
#include "cli/sampling_end.h"
#include "export/recorder.h"
#include "model/coarsen.h"
#include "sampler/sampler.h"

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

enum { KEPT_SAMPLES = 200000 };

struct sampling {
    struct run_state *run;
    struct sampler *sampler;
    struct feed *feed, *recorder_feed;
    struct recorder *recorder;
    char *path; /* of the recording, or NULL */
    struct coarsener coarsener;
    bool has_added_memory;
    bool open; /* more may come from the feed */
};

static bool records_to_stdout(const struct options *options)
{
    return options->verb == VERB_RECORD && options->output && output_is_stdout(options->output) &&
           strcmp(options->output, "/dev/null") != 0;
}

static bool open_recording(struct sampling *sampling, struct output *output)
{
    const struct options *options = sampling->run->options;
    struct error *error = &sampling->run->error;

    sampling->path =
        options->output ? memory_string(options->output) : recorder_new_name(PACKAGE, "");
    if (!(sampling->recorder_feed = feed_new(error)) || !output_open(output, sampling->path, error))
        return false;
    /* The umask does not reach a file behind a name such as /dev/stdout. */
    if (strcmp(sampling->path, "-") != 0 && fileno(output->stream) >= 0)
        fchmod(fileno(output->stream), S_IRUSR | S_IWUSR);
    return true;
}

/* The recording takes its name only once the target runs, so a failure leaves an old file alone. */
static bool start(struct sampling *sampling)
{
    const struct options *options = sampling->run->options;
    const bool exports = options->verb == VERB_EXPORT && options->output;
    const bool records = options->verb == VERB_RECORD || (options->output && !exports);
    struct error *error = &sampling->run->error;
    struct sampler_options wanted = options->sampling;
    struct output output;

    wanted.command_output_to_stderr = records_to_stdout(options);
    sampling->sampler = sampler_open(&wanted, error);
    if (!sampling->sampler || !interrupt_catch(error) || !(sampling->feed = feed_new(error)))
        return false;
    run_prepare_writing(sampling->run);
    if ((exports && !output_check(options->output, error)) ||
        (records && !open_recording(sampling, &output)))
        return false;

    struct feed *const feeds[] = {sampling->feed, sampling->recorder_feed};
    sampling->open = sampler_start(sampling->sampler, feeds, records ? 2 : 1, error);
    if (!records)
        return sampling->open;
    if (sampling->open && output_publish(&output, error))
        sampling->recorder = recorder_new(&output, sampling->recorder_feed, error);
    else
        output_close(&output, false, error);
    return sampling->recorder != NULL;
}

/* An export or a range of time needs finer samples than a report of the whole. */
static void limit_samples(struct sampling *sampling)
{
    const struct options *options = sampling->run->options;
    struct profile *profile = sampling->run->profile;
    const bool needs_detail =
        options->verb == VERB_EXPORT || options->time_given || options->base_time_given;

    sampling->coarsener.budget = needs_detail ? KEPT_SAMPLES : coarsen_live_budget(profile);
    coarsen(&sampling->coarsener, profile);
}

static bool take(void *context)
{
    struct sampling *sampling = context;
    struct run_state *run = sampling->run;

    sampling->open = feed_take(sampling->feed, run->profile);
    if (run->options->verb == VERB_RECORD)
        profile_clear_samples(run->profile);
    else if (!run->tui)
        limit_samples(sampling);
    return sampling->open;
}

static bool finish_recording(struct sampling *sampling, struct error *error)
{
    struct recorder *recorder = sampling->recorder;

    sampling->recorder = NULL;
    return !recorder || recorder_finish(recorder, error);
}

static bool recorder_has_ended(const struct sampling *sampling)
{
    struct pollfd end = {sampling->recorder ? recorder_descriptor(sampling->recorder) : -1, POLLIN,
                         0};

    return poll(&end, 1, 0) > 0;
}

/* Takes one batch. False for a signal, and when a recording that is the whole point has failed. */
static bool wait_and_take(struct sampling *sampling)
{
    struct pollfd sources[] = {{feed_descriptor(sampling->feed), POLLIN, 0},
                               {interrupt_descriptor(), POLLIN, 0}};

    poll(sources, COUNT_OF(sources), -1);
    take(sampling);
    return !interrupt_signal() &&
           !(sampling->run->options->verb == VERB_RECORD && recorder_has_ended(sampling));
}

/* The metric comes with a later batch, and the screen then turns to it. */
static void add_memory(struct sampling *sampling)
{
    struct profile *profile = sampling->run->profile;
    const metric_id resident = profile_find_metric(profile, METRIC_RESIDENT);

    if (!sampling->has_added_memory)
        sampler_add_memory(sampling->sampler);
    sampling->has_added_memory = true;
    if (resident != NO_INDEX)
        profile->default_metric = resident;
}

static bool watch(struct sampling *sampling)
{
    struct run_state *run = sampling->run;

    if (!wait_and_take(sampling)) {
        run->quit = true;
        return true;
    }
    if (!run_open_screen(run))
        return false;
    tui_set_status(run->tui, TUI_SAMPLING);
    if (!sampling->recorder && !run->options->sampling.memory) /* a recording's metrics are fixed */
        tui_offer_memory(run->tui);
    while (sampling->open && !(run->quit = !tui_wait(run->tui, feed_descriptor(sampling->feed)))) {
        take(sampling);
        if (tui_wants_memory(run->tui))
            add_memory(sampling);
        if (recorder_has_ended(sampling) && !finish_recording(sampling, &run->error))
            tui_tell(run->tui, "%s", run->error.message);
    }
    return true;
}

static void gather(struct sampling *sampling)
{
    const struct options *options = sampling->run->options;

    if (options_attach(options) && !options->sampling.duration && isatty(STDERR_FILENO))
        message("%s", _("sampling; Ctrl-C ends it"));
    while (sampling->open && wait_and_take(sampling))
        continue;
}

bool sampling_run(struct run_state *run)
{
    const struct options *options = run->options;
    struct sampling sampling = {.run = run};
    const bool started = start(&sampling);
    bool done = started;

    if (started && options->verb == VERB_VIEW && options_attach(options))
        done = watch(&sampling);
    else if (started)
        gather(&sampling);
    if (sampling.open)
        sampling_end_drain(sampling.sampler, sampling.feed, take, &sampling);
    if (started && options->sampling.command)
        sampling_end_await_command(run, sampling.sampler);

    const bool recorded = sampling.recorder && finish_recording(&sampling, &run->error);
    sampling_end_close(run, sampling.sampler);
    if (recorded && options->verb == VERB_RECORD && !records_to_stdout(options))
        message(_("recorded in %s"), sampling.path);
    feed_free(sampling.feed);
    feed_free(sampling.recorder_feed);
    free(sampling.path);
    return done;
}
