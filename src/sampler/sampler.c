#include "sampler/sampler.h"

#include "base/i18n.h"
#include "base/interrupt.h"
#include "sampler/access.h"
#include "sampler/collector.h"
#include "sampler/launch.h"
#include "sampler/publisher.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

struct sampler {
    struct sampler_options options;
    struct lock_preload preload;
    struct helper helper;
    struct engine engine;
    struct collector collector;
    struct publisher publisher;
    pthread_t collector_thread, publisher_thread;
    bool collecting, publishing;
};

/* Each thread takes a descriptor or two. The command has been forked, and keeps the old limit. */
static int raise_descriptor_limit(void)
{
    struct rlimit limit;

    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    getrlimit(RLIMIT_NOFILE, &limit);
    return (int)(MIN(limit.rlim_cur, INT_MAX) / 2);
}

static bool check_target(struct sampler *sampler, struct error *error)
{
    const struct sampler_options *options = &sampler->options;
    struct buffer path = {0};

    if (!options->command)
        return access_check_process(options->pid, options->engine != ENGINE_PERF, error);

    const bool ready =
        launch_check(options->command[0], &path, error) &&
        (!options->count_locks || lock_preload_open(&sampler->preload, buffer_text(&path), error));
    buffer_free(&path);
    return ready;
}

static bool prepare(struct sampler *sampler, struct error *error)
{
    struct collector *collector = &sampler->collector;
    struct survey *survey = &collector->survey;

    survey->raw = profile_new();
    survey->stacks = stack_reader_new(survey->raw);
    sampler->publisher.raw_frames = survey->stacks->raw_frames;
    survey->engine = &sampler->engine;
    survey->descriptor_budget = raise_descriptor_limit();
    ledger_prepare(survey->raw);
    pace_init(&survey->pace, sampler->options.rate);

    collector->helper = &sampler->helper;
    if (sampler->preload.counters)
        collector->counts = lock_reader_new(&sampler->preload, survey->raw);
    collector->duration = sampler->options.duration;
    collector->stop = eventfd(0, EFD_CLOEXEC);
    if (collector->stop < 0)
        return FAIL(error, _("cannot make an event descriptor: %s"), strerror(errno));
    collector->batches = sampler->publisher.batches = feed_new(error);
    return collector->batches &&
           engine_open(&sampler->engine, sampler->options.engine, &sampler->helper, error) &&
           access_check_system(!sampler->engine.has_perf, error);
}

struct sampler *sampler_open(const struct sampler_options *options, struct error *error)
{
    struct sampler *sampler = memory_zeroed(1, sizeof *sampler);

    sampler->options = *options;
    sampler->options.preload = &sampler->preload;
    if (!check_target(sampler, error) ||
        !helper_start(&sampler->helper, &sampler->options, error)) {
        lock_preload_close(&sampler->preload);
        free(sampler);
        return NULL;
    }
    if (prepare(sampler, error))
        return sampler;
    sampler_close(sampler, &(struct sampler_outcome){0});
    return NULL;
}

static string_id command_line(struct profile *profile, char *const *command)
{
    struct buffer line = {0};

    for (char *const *word = command; *word; word++)
        buffer_printf(&line, "%s%s", word == command ? "" : " ", *word);
    const string_id string = profile_string(profile, buffer_span(&line));
    buffer_free(&line);
    return string;
}

static bool meet_target(struct sampler *sampler, struct error *error)
{
    char *const *command = sampler->options.command;
    const pid_t pid = command ? sampler->helper.command : sampler->options.pid;
    struct survey *survey = &sampler->collector.survey;
    struct family *family = &sampler->collector.family;
    struct timespec today;

    family_init(survey, family, pid, command ? sampler->helper.pid : 0);
    clock_gettime(CLOCK_REALTIME, &today);
    if (family->members.count == 0)
        return FAIL(error, _("process %d ended before it could be sampled"), pid);
    survey->raw->origin = (struct origin){
        .title = command ? command_line(survey->raw, command) : family->members.items[0]->name,
        .pid = pid,
        .began_at = pace_nanoseconds(today),
        .rate = sampler->options.rate,
    };
    return !command || launch_release(sampler->helper.gate, command[0], error);
}

static bool start_thread(pthread_t *thread, void *(*run)(void *), void *argument, const char *name,
                         struct error *error)
{
    const int cause = interrupt_start_thread(thread, run, argument);

    if (cause != 0)
        return FAIL(error, _("cannot start a thread: %s"), strerror(cause));
    pthread_setname_np(*thread, name);
    return true;
}

bool sampler_start(struct sampler *sampler, struct feed *const *feeds, size_t feed_count,
                   struct error *error)
{
    for (size_t i = 0; i < feed_count; i++)
        sampler->publisher.feeds[i] = feeds[i];
    sampler->publisher.feed_count = feed_count;
    sampler->publishing = start_thread(&sampler->publisher_thread, publisher_run,
                                       &sampler->publisher, "publisher", error);
    sampler->collecting = sampler->publishing && meet_target(sampler, error) &&
                          start_thread(&sampler->collector_thread, collector_run,
                                       &sampler->collector, "collector", error);
    if (sampler->publishing && !sampler->collecting) {
        feed_close(sampler->collector.batches);
        pthread_join(sampler->publisher_thread, NULL);
    }
    return sampler->collecting;
}

void sampler_stop(struct sampler *sampler)
{
    eventfd_write(sampler->collector.stop, 1);
}

void sampler_signal_command(struct sampler *sampler, int signal)
{
    if (signal != 0)
        helper_ask(&sampler->helper, &(struct tracer_request){.signal = signal});
}

static void join_threads(struct sampler *sampler)
{
    if (!sampler->collecting)
        return;
    sampler_stop(sampler);
    pthread_join(sampler->collector_thread, NULL);
    pthread_join(sampler->publisher_thread, NULL);
    sampler->collecting = false;
}

bool sampler_await_command(struct sampler *sampler, int interruption)
{
    join_threads(sampler);
    return helper_await_command(&sampler->helper, interruption);
}

void sampler_close(struct sampler *sampler, struct sampler_outcome *outcome)
{
    struct collector *collector = &sampler->collector;

    join_threads(sampler);
    *outcome = (struct sampler_outcome){.target_ended = collector->target_ended,
                                        .command_status = sampler->helper.command_status};
    if (sampler->helper.lost)
        error_format(&outcome->failure, _("tprof's helper process was killed, so sampling ended"));

    helper_end(&sampler->helper);
    engine_close(&sampler->engine);
    family_free(&collector->family);
    lock_watch_free(&collector->locks);
    lock_reader_free(collector->counts);
    lock_preload_close(&sampler->preload);
    survey_free(&collector->survey);
    stack_reader_free(collector->survey.stacks);
    feed_free(collector->batches);
    close(collector->stop);
    free(sampler);
}
