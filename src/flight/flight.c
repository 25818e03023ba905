#include "flight/flight.h"

#include "analysis/matching.h"
#include "base/i18n.h"
#include "base/units.h"
#include "model/coarsen.h"
#include "model/merge.h"

#include <inttypes.h>
#include <sys/param.h>

#define AFTER_EVENT (3 * NS_PER_SECOND)
#define LONGEST_PAUSE (60 * NS_PER_SECOND)

enum { KEPT_SAMPLES = 100000, SPARE_ROWS = 100000 };

/* Between one sampler's last sample and the next one's first. */
struct gap {
    int64_t start, end; /* the end is NO_TIME until that sample comes */
};

struct flight {
    const struct flight_options *options;
    const struct scope *scope;
    run_time_reader *read_run_time;
    struct folder folder;
    ARRAY(struct trigger_watch *) watches;
    bool has_subject;

    struct profile *window;
    struct coarsener coarsener;
    int64_t lead;         /* how much more than the kept time the triggers need */
    int64_t trimmed_at;   /* in the window's time */
    uint64_t needed_rows; /* what the window had after its last renewal */
    ARRAY(struct gap) gaps;
    /* The counts of notes at the end of the last kept time, and of the one before it. */
    uint64_t notes_then[NOTE_KIND_COUNT], notes_before[NOTE_KIND_COUNT];
    int64_t notes_noted_at;

    struct event event;
    struct buffer event_text;
    int64_t due, pause_end;
};

struct flight *flight_new(const struct flight_options *options, const char *path,
                          const struct scope *scope, run_time_reader *read_run_time,
                          struct error *error)
{
    struct flight *flight = memory_zeroed(1, sizeof *flight);

    flight->options = options;
    flight->scope = scope;
    flight->read_run_time = read_run_time;
    flight->window = profile_new();
    flight->coarsener.budget = KEPT_SAMPLES;
    flight->due = INT64_MAX;
    for (uint32_t i = 0; i < options->triggers.count; i++) {
        ARRAY_PUSH(&flight->watches, trigger_watch_new(&options->triggers.items[i]));
        flight->lead = MAX(flight->lead, trigger_lead(&options->triggers.items[i]));
    }
    if (folder_init(&flight->folder, path, options->limits, error))
        return flight;
    flight_free(flight);
    return NULL;
}

void flight_free(struct flight *flight)
{
    if (!flight)
        return;
    for (uint32_t i = 0; i < flight->watches.count; i++)
        trigger_watch_free(flight->watches.items[i]);
    ARRAY_FREE(&flight->watches);
    ARRAY_FREE(&flight->gaps);
    folder_free(&flight->folder);
    profile_free(flight->window);
    buffer_free(&flight->event_text);
    free(flight);
}

const struct profile *flight_profile(const struct flight *flight)
{
    return flight->window;
}

bool flight_has_subject(const struct flight *flight)
{
    return flight->has_subject;
}

int64_t flight_due(const struct flight *flight)
{
    return flight->due;
}

/* Watching */

static void hold_event(struct flight *flight, int64_t now)
{
    if (!flight->event.trigger || flight->due != INT64_MAX)
        return;
    flight->due = MAX(now + AFTER_EVENT, flight->pause_end);
    flight->coarsener.seam = flight->event.start;
}

static void watch(struct flight *flight, struct batch batch, int64_t now)
{
    const struct profile *window = flight->window;
    struct error costly; /* a pattern that gives up matches nothing */
    bool *threads = matching_threads(window, flight->scope->threads, &costly);
    bool *of_process = matching_processes(window, flight->scope->processes, &costly);
    bool *processes = memory_zeroed(window->processes.count, sizeof *processes);

    if (threads && of_process && window->end != NO_TIME) {
        for (thread_id thread = 1; thread < window->threads.count; thread++) {
            threads[thread] &= of_process[thread];
            processes[window->threads.items[thread].process] |= threads[thread];
            flight->has_subject |= threads[thread];
        }
        batch.profile = window;
        batch.threads = threads;
        batch.processes = processes;
        for (uint32_t i = 0; i < flight->watches.count; i++)
            trigger_watch_update(flight->watches.items[i], &batch, &flight->event);
    }
    hold_event(flight, now);
    free(threads);
    free(of_process);
    free(processes);
}

int64_t flight_poll(struct flight *flight, int64_t now)
{
    int64_t next = INT64_MAX;

    for (uint32_t i = 0; i < flight->watches.count; i++) {
        trigger_watch_poll(flight->watches.items[i], flight->read_run_time, now, &flight->event);
        next = MIN(next, trigger_watch_next_poll(flight->watches.items[i]));
    }
    hold_event(flight, now);
    return MIN(next, flight->due);
}

/* The window is cut back only now and then, since each cut passes over all of it. */
static void trim(struct flight *flight)
{
    struct profile *window = flight->window;
    const int64_t keep = flight->options->keep;
    const int64_t needed =
        MIN(window->end - flight->lead, flight->event.trigger ? flight->event.start : INT64_MAX);

    if (window->end - flight->trimmed_at >= MAX(keep / 10, NS_PER_SECOND)) {
        flight->trimmed_at = window->end;
        if (needed - keep > window->start)
            profile_forget_before(window, needed - keep);
        coarsen_join_waits(window);
    }
    coarsen(&flight->coarsener, window);
    if (needed - flight->notes_noted_at < keep)
        return;
    flight->notes_noted_at = window->end;
    for (enum note_kind kind = 0; kind < NOTE_KIND_COUNT; kind++) {
        flight->notes_before[kind] = flight->notes_then[kind];
        flight->notes_then[kind] = window->notes.of[kind].count;
    }
}

static void close_gap(struct flight *flight, sample_id first)
{
    const struct profile *window = flight->window;
    int64_t end = INT64_MAX;

    if (flight->gaps.count == 0 || ARRAY_LAST(&flight->gaps).end != NO_TIME)
        return;
    for (sample_id id = first; id < window->samples.count; id++)
        end = MIN(end, window->samples.items[id].start);
    if (end != INT64_MAX)
        ARRAY_LAST(&flight->gaps).end = end;
}

bool flight_take(struct flight *flight, struct feed *feed, int64_t now)
{
    const struct batch batch = {.first_sample = flight->window->samples.count,
                                .first_reading = flight->window->readings.count};
    const struct origin origin = flight->window->origin;
    const bool open = feed_take(feed, flight->window);

    if (flight->needed_rows) { /* a later sampler goes by the pids that it took over */
        flight->window->origin.title = origin.title;
        flight->window->origin.pid = origin.pid;
    }
    close_gap(flight, batch.first_sample);
    watch(flight, batch, now);
    if (flight->window->end != NO_TIME)
        trim(flight);
    return open;
}

void flight_end(struct flight *flight)
{
    watch(flight,
          (struct batch){.first_sample = flight->window->samples.count,
                         .first_reading = flight->window->readings.count,
                         .is_last = true},
          0);
    if (flight->event.trigger)
        flight->due = 0;
}

/* Copies */

/* A new profile with only the rows that the samples need. */
static struct profile *copy_of(const struct profile *profile)
{
    struct merger merger = {.into = profile_new(), .from = profile};

    merger_copy_all(&merger);
    merger_free(&merger);
    return merger.into;
}

/* A deadlock stays on record, but not in the files of a time when its threads are long gone. */
static void end_old_deadlocks(struct profile *profile)
{
    bool *sampled = memory_zeroed(profile->threads.count, sizeof *sampled);

    for (sample_id id = 0; id < profile->samples.count; id++)
        sampled[profile->samples.items[id].thread] = true;
    for (uint32_t i = 0; i < profile->locks.deadlocks.count; i++)
        profile->locks.deadlocks.items[i].ended |=
            !sampled[profile->locks.deadlocks.items[i].thread];
    free(sampled);
}

/* The window from this time on. Losses long before it are no reason to distrust it. */
static struct profile *excerpt(const struct flight *flight, int64_t from)
{
    static const enum note_kind losses[] = {NOTE_LOST_SAMPLES, NOTE_LOST_EVENTS};
    struct profile *whole = copy_of(flight->window);

    profile_forget_before(whole, MAX(from, 0));
    end_old_deadlocks(whole);
    for (size_t i = 0; i < COUNT_OF(losses); i++)
        whole->notes.of[losses[i]].count -= flight->notes_before[losses[i]];
    for (uint32_t i = 0; i < flight->gaps.count; i++) {
        const struct gap *gap = &flight->gaps.items[i];

        if (gap->start > whole->start && gap->end != NO_TIME)
            notes_add(&whole->notes, NOTE_REMARK,
                      _("tprof attached afresh %s into this recording, and missed %s"),
                      units_duration((double)(gap->start - whole->start)).text,
                      units_duration((double)MAX(0, gap->end - gap->start)).text);
    }

    struct profile *part = copy_of(whole);
    profile_free(whole);
    return part;
}

static uint64_t rows_of(const struct profile *profile)
{
    return (uint64_t)profile->stacks.nodes.count + profile->frames.count + profile->threads.count +
           profile->contexts.count + profile->locks.rows.count + profile->strings.strings.count;
}

bool flight_needs_renewal(const struct flight *flight)
{
    return !flight->event.trigger && rows_of(flight->window) > 2 * flight->needed_rows + SPARE_ROWS;
}

/* The new sampler finds the deadlocks that last by itself. */
void flight_renew(struct flight *flight)
{
    struct profile *old = flight->window;
    uint32_t kept = 0;

    for (uint32_t i = 0; i < flight->gaps.count; i++)
        if (flight->gaps.items[i].start > old->start)
            flight->gaps.items[kept++] = flight->gaps.items[i];
    flight->gaps.count = kept;
    ARRAY_PUSH(&flight->gaps, (struct gap){old->end, NO_TIME});
    for (uint32_t i = 0; i < old->locks.deadlocks.count; i++)
        old->locks.deadlocks.items[i].ended = true;
    flight->window = copy_of(old);
    flight->needed_rows = rows_of(flight->window);
    profile_free(old);
    memory_return_spare();
}

void flight_list_living(const struct flight *flight, struct index_list *pids)
{
    const struct profile *window = flight->window;
    bool *listed = memory_zeroed(window->processes.count, sizeof *listed);

    for (sample_id id = 0; id < window->samples.count; id++) {
        const struct sample *sample = &window->samples.items[id];
        const struct thread *thread = &window->threads.items[sample->thread];
        if (thread->pid == NO_TASK || listed[thread->process] ||
            sample->start + sample->length < window->end - NS_PER_SECOND)
            continue;
        listed[thread->process] = true;
        ARRAY_PUSH(pids, (uint32_t)thread->pid);
    }
    free(listed);
}

/* Writing */

static bool write_and_free(struct flight *flight, struct profile *profile, struct span reason,
                           struct flight_file *file, struct error *error)
{
    file->path = folder_write(&flight->folder, profile, reason, &file->removed, error);
    profile_free(profile);
    memory_return_spare();
    return file->path != NULL;
}

bool flight_write_now(struct flight *flight, struct flight_file *file, struct error *error)
{
    *file = (struct flight_file){0};
    if (flight->window->samples.count == 0)
        return FAIL(error, "%s", _("nothing has been sampled yet, so there is nothing to write"));
    return write_and_free(flight, excerpt(flight, flight->window->end - flight->options->keep),
                          span_of("request"), file, error);
}

/* This is a name, in recordings too, and so is not translated. */
static void describe_event(struct flight *flight)
{
    const struct profile *window = flight->window;
    const struct event *event = &flight->event;
    const bool of_process = event->trigger->kind == TRIGGER_RSS;

    buffer_clear(&flight->event_text);
    buffer_add_text(&flight->event_text, event->trigger->text);
    for (thread_id id = window->threads.count; event->task != NO_TASK && --id > 0;) {
        const struct thread *thread = &window->threads.items[id];
        if ((of_process ? thread->pid : thread->tid) != event->task)
            continue;
        buffer_printf(
            &flight->event_text, " in %s (%" PRId64 ")",
            profile_text(window, of_process ? profile_process_name(window, id) : thread->name),
            event->task);
        break;
    }
}

/* The metric in which an event of this kind shows, if the profile has it. */
static metric_id metric_of_event(const struct profile *profile, enum trigger_kind kind)
{
    const char *name = kind == TRIGGER_STALL || kind == TRIGGER_DEADLOCK ? METRIC_WALL
                       : kind == TRIGGER_RSS                             ? METRIC_RESIDENT
                                                                         : METRIC_CPU;
    const metric_id metric = profile_find_metric(profile, name);

    return metric == NO_INDEX ? profile->default_metric : metric;
}

bool flight_write_event(struct flight *flight, int64_t now, struct flight_file *file,
                        struct error *error)
{
    const struct event event = flight->event;
    struct profile *profile = excerpt(flight, event.start - flight->options->keep);
    struct span reason = span_of(trigger_prefix(event.trigger->kind));

    describe_event(flight);
    profile->origin.event = profile_string(profile, buffer_span(&flight->event_text));
    profile->origin.event_start = event.start;
    profile->origin.event_end = event.end;
    profile->default_metric = metric_of_event(profile, event.trigger->kind);

    flight->event = (struct event){0};
    flight->due = INT64_MAX;
    flight->pause_end = now + MIN(flight->options->keep, LONGEST_PAUSE);
    span_take_suffix(&reason, ">");
    *file = (struct flight_file){.event = buffer_text(&flight->event_text)};
    return write_and_free(flight, profile, reason, file, error);
}
