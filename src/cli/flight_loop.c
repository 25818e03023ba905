#include "cli/flight_loop.h"

#include "base/i18n.h"
#include "base/interrupt.h"
#include "base/units.h"
#include "cli/message.h"
#include "cli/sampling_end.h"
#include "sampler/proc/procfs.h"
#include "sampler/sampler.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <unistd.h>

struct loop {
    struct run_state *run;
    struct sampler *sampler;
    struct feed *feed;
    bool open; /* more may come from the feed */
    int64_t began;
    struct sampler_options renewal; /* of a sampler that has taken over; it has its own pids */

    struct flight *flight;
    int requests; /* readable on SIGUSR1 */
    unsigned files;
    bool has_warned;
};

/* SIGUSR1 asks for a file. A command would inherit the mask, so it must be launched first. */
static bool catch_requests(struct loop *loop, struct error *error)
{
    sigset_t request;

    sigemptyset(&request);
    sigaddset(&request, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &request, NULL);
    if (loop->requests < 0)
        loop->requests = signalfd(-1, &request, SFD_CLOEXEC | SFD_NONBLOCK);
    return loop->requests >= 0 || FAIL(error, _("cannot catch SIGUSR1: %s"), strerror(errno));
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

static bool start(struct loop *loop)
{
    const struct options *options = loop->run->options;
    struct error *error = &loop->run->error;
    struct sampler_options wanted = options->sampling;

    wanted.clock_origin = loop->began = units_now();
    if (!wanted.command && !catch_requests(loop, error))
        return false;
    loop->sampler = sampler_open(&wanted, error);
    if (!loop->sampler || !interrupt_catch(error) || !(loop->feed = feed_new(error)))
        return false;
    run_prepare_writing(loop->run);
    loop->flight =
        flight_new(&options->flight, options->output, &options->query.scope, read_run_time, error);
    loop->open = loop->flight && catch_requests(loop, error) &&
                 sampler_start(loop->sampler, &loop->feed, 1, error);
    return loop->open;
}

static int64_t time_now(const struct loop *loop)
{
    return units_now() - loop->began;
}

static bool take(void *context)
{
    struct loop *loop = context;

    loop->open = flight_take(loop->flight, loop->feed, time_now(loop));
    return loop->open;
}

/* A file that cannot be written is no reason to give up on later ones. */
static void write_file(struct loop *loop, bool requested)
{
    struct flight_file file;
    struct error error;
    const bool written = requested
                             ? flight_write_now(loop->flight, &file, &error)
                             : flight_write_event(loop->flight, time_now(loop), &file, &error);

    if (!written) {
        loop->run->status = message_failure(&error);
        return;
    }
    loop->files++;
    if (file.removed)
        message(ngettext("recorded in %s: %s; removed %u older file",
                         "recorded in %s: %s; removed %u older files", file.removed),
                file.path, requested ? "SIGUSR1" : file.event, file.removed);
    else
        message(_("recorded in %s: %s"), file.path, requested ? "SIGUSR1" : file.event);
}

/* A request that comes before the first samples waits for them. */
static void write_what_is_due(struct loop *loop)
{
    struct signalfd_siginfo request;

    if (flight_profile(loop->flight)->end != NO_TIME &&
        read(loop->requests, &request, sizeof request) > 0)
        write_file(loop, true);
    if (flight_due(loop->flight) <= time_now(loop))
        write_file(loop, false);
}

/* A slip in a pattern would otherwise show only days later, as the lack of a file. */
static void check_subject(struct loop *loop)
{
    if (loop->has_warned || flight_has_subject(loop->flight) ||
        flight_profile(loop->flight)->end < NS_PER_SECOND)
        return;
    loop->has_warned = true;
    message("%s", _("no thread matches --thread and --process yet; the conditions wait for one"));
}

/* Lets a new sampler take over, which frees all that the old one and its feed have gathered. */
static void renew(struct loop *loop)
{
    const struct sampler_options *first = &loop->run->options->sampling;
    struct sampler_options *next = &loop->renewal;
    struct error *error = &loop->run->error;
    struct index_list living = {0};

    sampling_end_drain(loop->sampler, loop->feed, take, loop);
    if (first->duration && time_now(loop) >= first->duration)
        return;
    sampler_close(loop->sampler, &(struct sampler_outcome){0});
    feed_free(loop->feed);
    flight_renew(loop->flight);

    ARRAY_FREE(&next->selection.pids);
    *next = *first;
    memset(&next->selection.pids, 0, sizeof next->selection.pids);
    if (first->selection.pids.count)
        flight_list_living(loop->flight, &living);
    for (uint32_t i = 0; i < living.count; i++)
        ARRAY_PUSH(&next->selection.pids, (pid_t)living.items[i]);
    ARRAY_FREE(&living);
    next->resumes = true;
    next->clock_origin = loop->began;
    next->duration = first->duration ? MAX(first->duration - time_now(loop), 1) : 0;

    loop->feed = feed_new(error);
    loop->sampler = loop->feed ? sampler_open(next, error) : NULL;
    loop->open = loop->sampler && sampler_start(loop->sampler, &loop->feed, 1, error);
}

static void keep_recent(struct loop *loop)
{
    enum { LONGEST_SLEEP_MS = 60000 };

    if (isatty(STDERR_FILENO))
        message(_("keeping the last %s; kill -USR1 %d writes them, and Ctrl-C ends it"),
                units_duration((double)loop->run->options->flight.keep).text, (int)getpid());
    while (loop->open && !interrupt_signal()) {
        const bool has_samples = flight_profile(loop->flight)->end != NO_TIME;
        const int64_t now = time_now(loop);
        const int64_t left = flight_poll(loop->flight, now) - now;
        struct pollfd sources[] = {{feed_descriptor(loop->feed), POLLIN, 0},
                                   {interrupt_descriptor(), POLLIN, 0},
                                   {has_samples ? loop->requests : -1, POLLIN, 0}};

        poll(sources, COUNT_OF(sources), (int)MIN(MAX(left, 0) / NS_PER_MS + 1, LONGEST_SLEEP_MS));
        if (sources[0].revents)
            take(loop);
        write_what_is_due(loop);
        check_subject(loop);
        /* A command is the child of its sampler's helper, and --memory counts from the attach. */
        if (loop->open && options_attach(loop->run->options) &&
            !loop->run->options->sampling.memory && flight_needs_renewal(loop->flight))
            renew(loop);
    }
}

static void finish(struct loop *loop)
{
    if (loop->open)
        sampling_end_drain(loop->sampler, loop->feed, take, loop);
    flight_end(loop->flight);
    write_what_is_due(loop);
    notes_merge(&loop->run->profile->notes, &flight_profile(loop->flight)->notes);
    if (loop->files == 0 && loop->run->status == EXIT_SUCCESS)
        message("%s", _("there was no event, so nothing was recorded"));
}

bool flight_loop_run(struct run_state *run)
{
    struct loop loop = {.run = run, .requests = -1};
    const bool started = start(&loop);

    if (started) {
        keep_recent(&loop);
        finish(&loop);
        if (run->options->sampling.command)
            sampling_end_await_command(run, loop.sampler);
    }
    sampling_end_close(run, loop.sampler);
    feed_free(loop.feed);
    flight_free(loop.flight);
    ARRAY_FREE(&loop.renewal.selection.pids);
    if (loop.requests >= 0)
        close(loop.requests);
    return started;
}
