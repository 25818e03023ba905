#include "sampler/sampler.h"

#include "base/i18n.h"
#include "base/interrupt.h"
#include "sampler/access.h"
#include "sampler/collector.h"
#include "sampler/engines.h"
#include "sampler/launch.h"
#include "sampler/proc/priority.h"
#include "sampler/publisher.h"

#include <errno.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct sampler {
    struct sampler_options options;
    struct inheritance inheritance;
    struct lock_preload preload;
    struct helper helper;
    struct collector collector;
    struct publisher publisher;
    pthread_t collector_thread, publisher_thread;
    bool collecting, publishing;
};

static bool check_target(struct sampler *sampler, struct error *error)
{
    const struct sampler_options *options = &sampler->options;
    struct buffer path = {0};

    for (uint32_t i = 0; i < options->selection.pids.count && !options->resumes; i++)
        if (!access_check_process(options->selection.pids.items[i], options->engine != ENGINE_PERF,
                                  error))
            return false;
    if (!options->command)
        return true;

    const bool ready =
        access_check_launch(error) && launch_check(options->command[0], &path, error) &&
        (!options->count_locks || lock_preload_open(&sampler->preload, buffer_text(&path), error));
    buffer_free(&path);
    return ready;
}

static pid_t launch(const void *context, int gate)
{
    const struct sampler *sampler = context;

    return launch_fork(&sampler->options, &sampler->inheritance, gate);
}

static bool start_helper(struct sampler *sampler, struct error *error)
{
    sigprocmask(SIG_SETMASK, NULL, &sampler->inheritance.blocked);
    sigaction(SIGCHLD, NULL, &sampler->inheritance.on_child);
    return helper_start(&sampler->helper, sampler->options.command ? launch : NULL, sampler, error);
}

/* A name must be that of some process now, and of one that may be traced. */
static bool check_name(const struct sampler *sampler, uint32_t index, struct error *error)
{
    const struct collector *collector = &sampler->collector;
    pid_t refused = 0;

    for (uint32_t i = 0; i < collector->set.members.count; i++) {
        const struct process *process = collector->set.members.items[i];

        if (!discovery_name_matches(collector->discovery, index, process->name))
            continue;
        if (!process->obstacle)
            return true;
        refused = refused ? refused : process->pid;
    }
    if (refused)
        return access_check_process(refused, false, error);
    return FAIL(error, _("no process is called %s; find its name or pid with ps or pgrep"),
                sampler->options.selection.names.items[index]);
}

static bool find_members(struct sampler *sampler, struct error *error)
{
    const struct process_selection *selection = &sampler->options.selection;
    struct collector *collector = &sampler->collector;
    const pid_t command = sampler->helper.command;

    collector->set.reaper = command ? sampler->helper.pid : 0;
    collector->set.follows_children = !selection->no_children;
    collector->outlasts_members = selection_is_open(selection);
    if (!(collector->discovery = discovery_new(selection, sampler->helper.pid, error)))
        return false;
    if (command)
        process_set_admit(&collector->collection, &collector->set, command, true);
    discovery_begin(collector->discovery, &collector->collection, &collector->set);
    for (uint32_t i = 0; i < selection->names.count && !sampler->options.resumes; i++)
        if (!check_name(sampler, i, error))
            return false;
    if (collector->set.members.count == 0 && !collector->outlasts_members &&
        !sampler->options.resumes)
        return FAIL(error, _("process %d ended before it could be sampled"),
                    command ? command : selection->pids.items[0]);
    return true;
}

static bool prepare(struct sampler *sampler, struct error *error)
{
    const struct sampler_options *options = &sampler->options;
    struct collector *collector = &sampler->collector;
    struct collection *collection = &collector->collection;

    collection_init(collection, options->rate, priority_raise_descriptor_limit());
    collection->arguments = options->arguments;
    sampler->publisher.raw_frames = collection->stacks->raw_frames;
    ticker_init(&collector->ticker, options->rate);
    collector->helper = &sampler->helper;
    if (sampler->preload.counters)
        collection->counts = lock_reader_new(&sampler->preload, collection->raw);
    collector->program = options->command ? options->command[0] : NULL;
    collector->wants_memory = options->memory;
    collector->duration = options->duration;
    collector->stop = eventfd(0, EFD_CLOEXEC);
    if (collector->stop < 0)
        return FAIL(error, _("cannot make an event descriptor: %s"), strerror(errno));
    collector->batches = sampler->publisher.batches = feed_new(error);
    return collector->batches &&
           (collection->engine =
                engines_open(options->engine, collection, &sampler->helper, error)) &&
           (strcmp(collection->engine->name, "ptrace") != 0 || access_check_ptrace(error)) &&
           find_members(sampler, error);
}

struct sampler *sampler_open(const struct sampler_options *options, struct error *error)
{
    struct sampler *sampler = memory_zeroed(1, sizeof *sampler);

    sampler->options = *options;
    sampler->options.preload = &sampler->preload;
    if (!access_check_system(error) || !check_target(sampler, error) ||
        !start_helper(sampler, error)) {
        lock_preload_close(&sampler->preload);
        free(sampler);
        return NULL;
    }
    if (prepare(sampler, error))
        return sampler;
    sampler_close(sampler, &(struct sampler_outcome){0});
    return NULL;
}

static void add_to_title(struct buffer *title, const char *part)
{
    buffer_printf(title, "%s%s", title->length ? ", " : "", part);
}

/* Like thread names, a title is data, and is not translated. */
static string_id title_of(const struct sampler *sampler)
{
    const struct sampler_options *options = &sampler->options;
    const struct process_selection *selection = &options->selection;
    const char *previous = "";
    struct buffer title = {0};

    if (options->command)
        command_line_add_list(&title, options->command, options->arguments);
    for (uint32_t i = 0; i < selection->pids.count; i++) {
        const struct process *process =
            process_set_find(&sampler->collector.set, selection->pids.items[i]);

        if (process && strcmp(process->name, previous) != 0)
            add_to_title(&title, previous = process->name);
    }
    for (uint32_t i = 0; i < selection->names.count; i++)
        add_to_title(&title, selection->names.items[i]);
    if (selection->cgroup)
        add_to_title(&title, selection->cgroup);
    if (selection->all)
        add_to_title(&title, "all processes");

    const string_id string = profile_string(sampler->collector.collection.raw, buffer_span(&title));
    buffer_free(&title);
    return string;
}

static bool begin(struct sampler *sampler, struct error *error)
{
    const struct sampler_options *options = &sampler->options;
    const bool is_one =
        options->selection.pids.count == 1 && !selection_is_open(&options->selection);

    collector_begin(&sampler->collector, options->clock_origin);
    sampler->collector.collection.raw->origin = (struct origin){
        .title = title_of(sampler),
        .sampled = true,
        .is_window = true,
        .pid = is_one ? options->selection.pids.items[0] : sampler->helper.command,
        .began_at = units_clock(CLOCK_REALTIME) - collection_now(&sampler->collector.collection),
        .rate = options->rate,
    };
    return !options->command || launch_release(sampler->helper.gate, options->command[0], error);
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
    sampler->collecting = sampler->publishing && begin(sampler, error) &&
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

void sampler_add_memory(struct sampler *sampler)
{
    sampler->collector.wants_memory = true;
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
    process_set_free(&collector->collection, &collector->set);
    if (collector->collection.engine)
        collector->collection.engine->close(collector->collection.engine);
    faults_close(collector->faults);
    discovery_free(collector->discovery);
    lock_watch_free(&collector->locks);
    lock_reader_free(collector->collection.counts);
    lock_preload_close(&sampler->preload);
    collection_free(&collector->collection);
    feed_free(collector->batches);
    close(collector->stop);
    free(sampler);
}
