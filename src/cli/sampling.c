#include "cli/sampling.h"

#include "base/i18n.h"
#include "base/interrupt.h"
#include "base/units.h"
#include "cli/message.h"
#include "export/recorder.h"
#include "model/coarsen.h"
#include "sampler/launch.h"
#include "sampler/proc/procfs.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/signalfd.h>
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
    struct flight *flight; /* takes the place of the recorder, with --keep */
    int requests;          /* readable on SIGUSR1 */
    unsigned flight_files;
    bool has_warned;
    int64_t began;
    struct sampler_options renewal; /* of a sampler that has taken over; it has its own pids */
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

/* SIGUSR1 asks for a file. A command would inherit the mask, so it must be launched first. */
static bool catch_requests(struct sampling *sampling, struct error *error)
{
    sigset_t request;

    sigemptyset(&request);
    sigaddset(&request, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &request, NULL);
    if (sampling->requests < 0)
        sampling->requests = signalfd(-1, &request, SFD_CLOEXEC | SFD_NONBLOCK);
    return sampling->requests >= 0 || FAIL(error, _("cannot catch SIGUSR1: %s"), strerror(errno));
}

static int64_t read_run_time(pid_t pid, pid_t tid)
{
    const struct task_id id = {pid, tid};
    struct schedstat counters;
    struct task_stat stat;

    return procfs_stat(id, -1, &stat) && !procfs_has_ended(&stat) &&
                   procfs_schedstat(id, -1, &counters)
               ? counters.run
               : -1;
}

static bool open_flight(struct sampling *sampling, struct error *error)
{
    const struct options *options = sampling->run->options;

    sampling->flight =
        flight_new(&options->flight, options->output, &options->query.scope, read_run_time, error);
    return sampling->flight && catch_requests(sampling, error);
}

/* The recording takes its name only once the target runs, so a failure leaves an old file alone. */
static bool start(struct sampling *sampling)
{
    const struct options *options = sampling->run->options;
    const bool exports = options->verb == VERB_EXPORT && options->output;
    const bool keeps = options->flight.keep > 0;
    const bool records = !keeps && (options->verb == VERB_RECORD || (options->output && !exports));
    struct error *error = &sampling->run->error;
    struct sampler_options wanted = options->sampling;
    struct output output;

    wanted.command_output_to_stderr = records_to_stdout(options);
    wanted.clock_origin = sampling->began = keeps ? units_now() : 0;
    if (keeps && !wanted.command && !catch_requests(sampling, error))
        return false;
    sampling->sampler = sampler_open(&wanted, error);
    if (!sampling->sampler || !interrupt_catch(error) || !(sampling->feed = feed_new(error)))
        return false;
    run_prepare_writing(sampling->run);
    if ((exports && !output_check(options->output, error)) ||
        (records && !open_recording(sampling, &output)) || (keeps && !open_flight(sampling, error)))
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

static void take(struct sampling *sampling)
{
    struct run_state *run = sampling->run;

    if (sampling->flight) {
        sampling->open =
            flight_take(sampling->flight, sampling->feed, units_now() - sampling->began);
        return;
    }
    sampling->open = feed_take(sampling->feed, run->profile);
    if (run->options->verb == VERB_RECORD)
        profile_clear_samples(run->profile);
    else if (!run->tui)
        limit_samples(sampling);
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

static void drain(struct sampling *sampling)
{
    struct pollfd feed = {feed_descriptor(sampling->feed), POLLIN, 0};

    sampler_stop(sampling->sampler);
    while (sampling->open) {
        poll(&feed, 1, -1);
        take(sampling);
    }
}

/* A file that cannot be written is no reason to give up on later ones. */
static void write_flight_file(struct sampling *sampling, bool requested)
{
    struct flight_file file;
    struct error error;
    const bool written =
        requested
            ? flight_write_now(sampling->flight, &file, &error)
            : flight_write_event(sampling->flight, units_now() - sampling->began, &file, &error);

    if (!written) {
        sampling->run->status = message_failure(&error);
        return;
    }
    sampling->flight_files++;
    if (file.removed)
        message(ngettext("recorded in %s: %s; removed %u older file",
                         "recorded in %s: %s; removed %u older files", file.removed),
                file.path, requested ? "SIGUSR1" : file.event, file.removed);
    else
        message(_("recorded in %s: %s"), file.path, requested ? "SIGUSR1" : file.event);
}

/* A request that comes before the first samples waits for them. */
static void write_what_is_due(struct sampling *sampling)
{
    struct signalfd_siginfo request;

    if (flight_profile(sampling->flight)->end != NO_TIME &&
        read(sampling->requests, &request, sizeof request) > 0)
        write_flight_file(sampling, true);
    if (flight_due(sampling->flight) <= units_now() - sampling->began)
        write_flight_file(sampling, false);
}

/* A slip in a pattern would otherwise show only days later, as the lack of a file. */
static void check_subject(struct sampling *sampling)
{
    if (sampling->has_warned || flight_has_subject(sampling->flight) ||
        flight_profile(sampling->flight)->end < NS_PER_SECOND)
        return;
    sampling->has_warned = true;
    message("%s", _("no thread matches --thread and --process yet; the conditions wait for one"));
}

/* Lets a new sampler take over, which frees all that the old one and its feed have gathered. */
static void renew(struct sampling *sampling)
{
    const struct sampler_options *first = &sampling->run->options->sampling;
    struct sampler_options *next = &sampling->renewal;
    struct error *error = &sampling->run->error;
    struct index_list living = {0};

    drain(sampling);
    if (first->duration && units_now() - sampling->began >= first->duration)
        return;
    sampler_close(sampling->sampler, &(struct sampler_outcome){0});
    feed_free(sampling->feed);
    flight_renew(sampling->flight);

    ARRAY_FREE(&next->selection.pids);
    *next = *first;
    memset(&next->selection.pids, 0, sizeof next->selection.pids);
    if (first->selection.pids.count)
        flight_list_living(sampling->flight, &living);
    for (uint32_t i = 0; i < living.count; i++)
        ARRAY_PUSH(&next->selection.pids, (pid_t)living.items[i]);
    ARRAY_FREE(&living);
    next->resumes = true;
    next->clock_origin = sampling->began;
    next->duration =
        first->duration ? MAX(first->duration - (units_now() - sampling->began), 1) : 0;

    sampling->feed = feed_new(error);
    sampling->sampler = sampling->feed ? sampler_open(next, error) : NULL;
    sampling->open =
        sampling->sampler && sampler_start(sampling->sampler, &sampling->feed, 1, error);
}

static void keep_recent(struct sampling *sampling)
{
    enum { LONGEST_SLEEP_MS = 60000 };

    if (isatty(STDERR_FILENO))
        message(_("keeping the last %s; kill -USR1 %d writes them, and Ctrl-C ends it"),
                units_duration((double)sampling->run->options->flight.keep).text, (int)getpid());
    while (sampling->open && !interrupt_signal()) {
        const bool has_samples = flight_profile(sampling->flight)->end != NO_TIME;
        const int64_t now = units_now() - sampling->began;
        const int64_t left = flight_poll(sampling->flight, now) - now;
        struct pollfd sources[] = {{feed_descriptor(sampling->feed), POLLIN, 0},
                                   {interrupt_descriptor(), POLLIN, 0},
                                   {has_samples ? sampling->requests : -1, POLLIN, 0}};

        poll(sources, COUNT_OF(sources), (int)MIN(MAX(left, 0) / NS_PER_MS + 1, LONGEST_SLEEP_MS));
        if (sources[0].revents)
            take(sampling);
        write_what_is_due(sampling);
        check_subject(sampling);
        /* A command is the child of its sampler's helper, and --memory counts from the attach. */
        if (sampling->open && options_attach(sampling->run->options) &&
            !sampling->run->options->sampling.memory && flight_needs_renewal(sampling->flight))
            renew(sampling);
    }
}

static void end_flight(struct sampling *sampling)
{
    flight_end(sampling->flight);
    write_what_is_due(sampling);
    notes_merge(&sampling->run->profile->notes, &flight_profile(sampling->flight)->notes);
    if (sampling->flight_files == 0 && sampling->run->status == EXIT_SUCCESS)
        message("%s", _("there was no event, so nothing was recorded"));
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

static void await_command(struct sampling *sampling)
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

    if (run->options->verb == VERB_RECORD && status > 0)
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
    struct sampling sampling = {.run = run, .requests = -1};
    struct sampler_outcome outcome = {.command_status = -1};
    const bool started = start(&sampling);
    bool done = started;

    if (started && options->verb == VERB_VIEW && options_attach(options))
        done = watch(&sampling);
    else if (started && sampling.flight)
        keep_recent(&sampling);
    else if (started)
        gather(&sampling);
    if (sampling.open)
        drain(&sampling);
    if (started && sampling.flight)
        end_flight(&sampling);
    if (started && options->sampling.command)
        await_command(&sampling);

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
    flight_free(sampling.flight);
    ARRAY_FREE(&sampling.renewal.selection.pids);
    if (sampling.requests >= 0)
        close(sampling.requests);
    return done;
}
