#include "cli/sampling.h"

#include "base/i18n.h"
#include "base/interrupt.h"
#include "cli/message.h"
#include "export/recorder.h"
#include "model/coarsen.h"
#include "sampler/launch.h"

#include <poll.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum { KEPT_SAMPLES = 200000, SIGNAL_STATUS_BASE = 128, GRACE_SECONDS = 3 };

struct sampling {
    struct run_state *run;
    struct sampler *sampler;
    struct feed *feed, *recorder_feed;
    struct recorder *recorder;
    char *path; /* of the recording, or NULL */
    struct coarsener coarsener;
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

    sampling->path = options->output ? memory_string(options->output) : run_new_recording_name();
    if (!(sampling->recorder_feed = feed_new(error)) || !output_open(output, sampling->path, error))
        return false;
    /* The umask does not reach a file behind a name such as /dev/stdout. */
    if (strcmp(sampling->path, "-") != 0 && fileno(output->stream) >= 0)
        fchmod(fileno(output->stream), S_IRUSR | S_IWUSR);
    return true;
}

/* An export is opened only at the end, when a mistyped path would cost all the samples. */
static bool try_export(const char *path, struct error *error)
{
    struct output output;
    struct stat old;

    if (stat(path, &old) == 0 && S_ISFIFO(old.st_mode))
        return true;
    if (!output_open(&output, path, error))
        return false;
    output_close(&output, false, error);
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
    if ((exports && !try_export(options->output, error)) ||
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

static void take(struct sampling *sampling)
{
    struct run_state *run = sampling->run;

    sampling->open = feed_take(sampling->feed, run->profile);
    if (run->options->verb == VERB_RECORD)
        profile_clear_samples(run->profile);
    else if (!run->tui)
        coarsen(&sampling->coarsener, run->profile);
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
    while (sampling->open && !(run->quit = !tui_wait(run->tui, feed_descriptor(sampling->feed)))) {
        take(sampling);
        if (recorder_has_ended(sampling) && !finish_recording(sampling, &run->error))
            tui_tell(run->tui, "%s", run->error.message);
    }
    return true;
}

static void gather(struct sampling *sampling)
{
    const struct options *options = sampling->run->options;

    if (options->sampling.pid && !options->sampling.duration && isatty(STDERR_FILENO))
        message(_("sampling process %d; Ctrl-C ends it"), (int)options->sampling.pid);
    while (sampling->open && wait_and_take(sampling))
        continue;
}

static void drain(struct sampling *sampling)
{
    struct pollfd feed = {feed_descriptor(sampling->feed), POLLIN, 0};

    sampler_stop(sampling->sampler);
    while (sampling->open) {
        poll(&feed, 1, -1);
        take(sampling);
    }
}

/* Once sampling is over, Ctrl-C is a new wish; the screen needs the old one gone. */
static void settle_interrupt(struct run_state *run)
{
    if (run->options->verb == VERB_VIEW && interrupt_signal() && interrupt_signal() != SIGINT)
        run->quit = true;
    interrupt_forget();
}

/*
 * A signal sent to tprof alone is meant for the command too, which gets a moment to act on it. As
 * the first process of a container tprof must wait for good, since its end would kill the command.
 */
static bool pass_signal_on(struct sampling *sampling)
{
    const int timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);

    sampler_signal_command(sampling->sampler, interrupt_signal());
    timerfd_settime(timer, 0, &(struct itimerspec){.it_value.tv_sec = GRACE_SECONDS}, NULL);

    const bool ended = sampler_await_command(sampling->sampler, timer);
    close(timer);
    return ended || getpid() == 1;
}

static void see_command_out(struct sampling *sampling)
{
    struct run_state *run = sampling->run;
    const struct sampler_options *wanted = &run->options->sampling;

    if (!interrupt_signal() && wanted->duration && run->profile->end >= wanted->duration &&
        isatty(STDERR_FILENO))
        message(_("sampling is done; waiting for %s to end"), wanted->command[0]);
    while (!sampler_await_command(sampling->sampler, interrupt_descriptor())) {
        if (!interrupt_was_typed() && !pass_signal_on(sampling)) {
            message(_("%s got the signal but has not ended; it is left running"),
                    wanted->command[0]);
            if (run->options->verb == VERB_RECORD)
                run->status = SIGNAL_STATUS_BASE + interrupt_signal();
            return;
        }
        settle_interrupt(run);
    }
}

static void tell_outcome(struct run_state *run, const struct sampler_outcome *outcome)
{
    const int status = outcome->command_status;

    if (run->options->verb == VERB_RECORD && status != -1)
        run->status =
            WIFSIGNALED(status) ? SIGNAL_STATUS_BASE + WTERMSIG(status) : WEXITSTATUS(status);
    else if (run->options->has_gate && status > 0) /* it may be faster only because it failed */
        run->status = EXIT_FAILURE;
    if (status != -1 && !outcome->target_ended)
        launch_note_end(&run->profile->notes, run->options->sampling.command[0], status, 0);
    if (run->tui) {
        tui_set_status(run->tui, outcome->target_ended ? TUI_ENDED : TUI_STOPPED);
        if (outcome->target_ended && !error_is_set(&run->error))
            tui_tell(run->tui, "%s", _("The process has exited; its profile stays."));
    }
    if (error_is_set(&outcome->failure)) {
        notes_add(&run->profile->notes, NOTE_REMARK, "%s", outcome->failure.message);
        run->status = EXIT_FAILURE;
    }
}

bool sampling_run(struct run_state *run)
{
    const struct options *options = run->options;
    struct sampling sampling = {.run = run, .coarsener.budget = KEPT_SAMPLES};
    struct sampler_outcome outcome = {.command_status = -1};
    const bool started = start(&sampling);
    bool done = started;

    if (started && options->verb == VERB_VIEW && options->sampling.pid)
        done = watch(&sampling);
    else if (started)
        gather(&sampling);
    if (sampling.open || started)
        drain(&sampling);
    if (started && options->sampling.command)
        see_command_out(&sampling);

    const bool recorded = sampling.recorder && finish_recording(&sampling, &run->error);
    if (sampling.sampler)
        sampler_close(sampling.sampler, &outcome);
    tell_outcome(run, &outcome);
    settle_interrupt(run);
    /* Ctrl-C only ends sampling: the result may then wait for a pager, or on the screen. */
    if (!run->quit && (options->verb == VERB_VIEW || interrupt_was_typed()))
        interrupt_allow_waiting();
    if (options->verb != VERB_VIEW)
        interrupt_release();
    if (recorded && options->verb == VERB_RECORD && !records_to_stdout(options))
        message(_("recorded in %s"), sampling.path);
    feed_free(sampling.feed);
    feed_free(sampling.recorder_feed);
    free(sampling.path);
    return done;
}
