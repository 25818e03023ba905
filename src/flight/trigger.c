#include "flight/trigger.h"

#include "base/i18n.h"
#include "base/map.h"
#include "base/units.h"

#include <ctype.h>
#include <strings.h>
#include <sys/param.h>

/* CPU time is summed in buckets, of which the newest are not checked: samples come a little late.
 */
#define BUCKET (100 * NS_PER_MS)
enum { BUCKETS_A_SECOND = 10, LATE_BUCKETS = 5, BUCKET_COUNT = 256 };

/* Stalls are looked for ten times within their limit, but within these bounds. */
#define SHORTEST_POLL (20 * NS_PER_MS)
#define LONGEST_POLL (250 * NS_PER_MS)

struct watched_thread {
    pid_t pid, tid;
    int64_t run_time;  /* negative before the first poll */
    int64_t ran_until; /* the poll at which that had last changed */
    bool is_stalled;
};

struct trigger_watch {
    const struct trigger *trigger;

    int64_t buckets[BUCKET_COUNT]; /* a ring, of the last second checked and what came since */
    int64_t checked;               /* the number of the first bucket that is not */
    bool is_busy;

    ARRAY(struct watched_thread) threads;
    int64_t polled_at;

    struct map
        latched; /* by pid, whether it is over the limit; by tid, whether it led a deadlock */
};

/* Parsing */

const char *trigger_prefix(size_t kind)
{
    static const char *const prefixes[] = {[TRIGGER_CPU] = "cpu>",
                                           [TRIGGER_STALL] = "stall>",
                                           [TRIGGER_RSS] = "rss>",
                                           [TRIGGER_DEADLOCK] = "deadlock",
                                           [TRIGGER_END] = "end"};

    return kind < COUNT_OF(prefixes) ? prefixes[kind] : NULL;
}

bool trigger_parse_size(struct span text, int64_t *bytes)
{
    enum { SCALE = 3, ONE = 1000 };
    static const char units[] = "kmgt";
    int64_t thousandths;

    if (!span_take_decimal(&text, SCALE, &thousandths))
        return false;
    text = span_trim(text);

    const char *unit = text.length ? strchr(units, tolower((unsigned char)text.data[0])) : NULL;
    if (unit) {
        text = span_skip(text, 1);
        span_take_prefix(&text, "i");
    }
    if (!span_take_prefix(&text, "B"))
        span_take_prefix(&text, "b");
    *bytes = units_scale(thousandths, INT64_C(1) << (unit ? 10 * (unit - units + 1) : 0), ONE);
    return text.length == 0 && *bytes > 0;
}

static bool parse_limit(struct trigger *trigger, struct span text)
{
    enum { PERCENT_SCALE = 7 }; /* of a second, in nanoseconds */

    if (trigger->kind == TRIGGER_RSS)
        return trigger_parse_size(text, &trigger->limit);

    const bool is_cpu = trigger->kind == TRIGGER_CPU;
    const unsigned scale = is_cpu ? PERCENT_SCALE : span_take_suffix(&text, "ms") ? 6 : 9;
    span_take_suffix(&text, is_cpu ? "%" : "s");
    return span_take_decimal(&text, scale, &trigger->limit) && text.length == 0 &&
           trigger->limit > 0 && trigger->limit < INT64_MAX / 4;
}

bool trigger_parse(struct trigger *trigger, const char *text, struct error *error)
{
    struct span limit = span_of(text), name = limit;
    const bool has_limit = span_take_until(&limit, '>', &name);

    name = span_trim(name);
    for (enum trigger_kind kind = 0; trigger_prefix(kind); kind++) {
        struct span prefix = span_of(trigger_prefix(kind));
        const bool needs_limit = span_take_suffix(&prefix, ">");
        if (name.length != prefix.length || strncasecmp(name.data, prefix.data, name.length) != 0)
            continue;
        *trigger = (struct trigger){.kind = kind, .text = text};
        if (needs_limit && !has_limit)
            return FAIL(error,
                        _("--when %s needs a limit; quote the condition, or the shell takes > "
                          "for a redirection"),
                        text);
        if (needs_limit ? parse_limit(trigger, span_trim(limit)) : !has_limit)
            return true;
    }
    return FAIL(error,
                _("--when takes cpu>PERCENT, stall>SECONDS, rss>SIZE (such as 2G), deadlock or "
                  "end, not '%s'"),
                text);
}

int64_t trigger_lead(const struct trigger *trigger)
{
    return 2 * NS_PER_SECOND + (trigger->kind == TRIGGER_STALL ? trigger->limit : 0);
}

/* Events */

static void begin(const struct trigger_watch *watch, struct event *event, int64_t task,
                  int64_t time)
{
    if (!event->trigger)
        *event = (struct event){watch->trigger, task, MAX(time, 0), 0};
    else if (event->trigger == watch->trigger && event->task == task)
        event->end = 0; /* it had only let up */
}

static void end(const struct trigger_watch *watch, struct event *event, int64_t task, int64_t time)
{
    if (event->trigger == watch->trigger && event->task == task && event->end == 0)
        event->end = time;
}

static int64_t weight_of(const struct batch *batch, metric_id metric, sample_id id)
{
    return metric == NO_INDEX ? 0 : profile_weight(batch->profile, id, metric);
}

/* CPU */

static int64_t *bucket_at(struct trigger_watch *watch, int64_t number)
{
    return &watch->buckets[(number + BUCKET_COUNT) % BUCKET_COUNT];
}

static bool is_busy_bucket(struct trigger_watch *watch, int64_t number)
{
    return *bucket_at(watch, number) * BUCKETS_A_SECOND > watch->trigger->limit;
}

/* Checks each second that ends before this bucket. The event is the busy part of those seconds. */
static void check_until(struct trigger_watch *watch, int64_t until, struct event *event)
{
    for (int64_t left = BUCKET_COUNT; watch->checked < until && left > 0; left--) {
        const int64_t last = watch->checked++, first = last - BUCKETS_A_SECOND + 1;
        int64_t sum = 0;

        *bucket_at(watch, first - 1) = 0;
        for (int64_t number = first; number <= last; number++)
            sum += *bucket_at(watch, number);
        if (watch->is_busy == (sum > watch->trigger->limit))
            continue;
        watch->is_busy = !watch->is_busy;

        int64_t edge = watch->is_busy ? first : last;
        while (watch->is_busy && edge < last && !is_busy_bucket(watch, edge))
            edge++;
        while (!watch->is_busy && edge > first && !is_busy_bucket(watch, edge - 1))
            edge--;
        (watch->is_busy ? begin : end)(watch, event, NO_TASK, edge * BUCKET);
    }
    watch->checked = MAX(watch->checked, until); /* once round the ring, all of it is empty */
}

/* Spreads the time over the buckets that the sample touches. */
static void add_cpu(struct trigger_watch *watch, const struct sample *sample, int64_t cpu)
{
    const int64_t length = MAX(sample->length, 1), stop = sample->start + length;

    for (int64_t number = MAX(sample->start / BUCKET, watch->checked - BUCKETS_A_SECOND);
         number * BUCKET < stop; number++)
        *bucket_at(watch, number) += units_scale(
            cpu, MIN(stop, (number + 1) * BUCKET) - MAX(sample->start, number * BUCKET), length);
}

static void watch_cpu(struct trigger_watch *watch, const struct batch *batch, struct event *event)
{
    const struct profile *profile = batch->profile;
    const metric_id cpu = profile_find_metric(profile, METRIC_CPU);
    const int64_t newest = profile->end / BUCKET;

    /* After a long gap, what would not fit in the ring is passed over. */
    check_until(watch, newest - BUCKET_COUNT + 2 * BUCKETS_A_SECOND, event);
    for (sample_id id = batch->first_sample; id < profile->samples.count; id++)
        if (batch->threads[profile->samples.items[id].thread] && weight_of(batch, cpu, id) > 0)
            add_cpu(watch, &profile->samples.items[id], weight_of(batch, cpu, id));
    check_until(watch, batch->is_last ? newest + 1 : newest - LATE_BUCKETS, event);
}

/*
 * Stalls. The samples only say which threads there are. Whether one has run is asked of the kernel,
 * since a thread that runs briefly is charged for it late, and its sleeps look like one.
 */

static void learn_threads(struct trigger_watch *watch, const struct batch *batch)
{
    const struct profile *profile = batch->profile;
    struct map known = {0};

    for (uint32_t row = 0; row < watch->threads.count; row++)
        *map_slot(&known, (uint64_t)watch->threads.items[row].tid) = true;
    for (sample_id id = batch->first_sample; id < profile->samples.count; id++) {
        const thread_id row = profile->samples.items[id].thread;
        const struct thread *thread = &profile->threads.items[row];
        if (!batch->threads[row] || thread->tid == NO_TASK ||
            map_get(&known, (uint64_t)thread->tid) == true)
            continue;
        *map_slot(&known, (uint64_t)thread->tid) = true;
        ARRAY_PUSH(&watch->threads,
                   (struct watched_thread){(pid_t)thread->pid, (pid_t)thread->tid, .run_time = -1});
    }
    map_free(&known);
}

int64_t trigger_watch_next_poll(const struct trigger_watch *watch)
{
    const int64_t period = MIN(MAX(watch->trigger->limit / 10, SHORTEST_POLL), LONGEST_POLL);

    return watch->threads.count ? watch->polled_at + period : INT64_MAX;
}

void trigger_watch_poll(struct trigger_watch *watch, run_time_reader *read, int64_t now,
                        struct event *event)
{
    uint32_t kept = 0;

    if (now < trigger_watch_next_poll(watch))
        return;
    for (uint32_t row = 0; row < watch->threads.count; row++) {
        struct watched_thread thread = watch->threads.items[row];
        const int64_t run_time = read(thread.pid, thread.tid);

        if (run_time != thread.run_time) {
            if (thread.is_stalled)
                end(watch, event, thread.tid, watch->polled_at);
            thread = (struct watched_thread){thread.pid, thread.tid, run_time, now, false};
        } else if (run_time >= 0 && !thread.is_stalled &&
                   now - thread.ran_until > watch->trigger->limit) {
            thread.is_stalled = true;
            begin(watch, event, thread.tid, thread.ran_until);
        }
        if (run_time >= 0)
            watch->threads.items[kept++] = thread;
    }
    watch->threads.count = kept;
    watch->polled_at = now;
}

/* Memory and deadlocks */

/* Sets the latch, and is true if that changed it. */
static bool set_latch(struct trigger_watch *watch, int64_t task, bool on)
{
    if (on == (map_get(&watch->latched, (uint64_t)task) == true))
        return false;
    *map_slot(&watch->latched, (uint64_t)task) = on;
    return true;
}

/* What made a process pass the limit came before that, so the event starts a second earlier. */
static void watch_memory(struct trigger_watch *watch, const struct batch *batch,
                         struct event *event)
{
    for (uint32_t row = batch->first_reading; row < batch->profile->readings.count; row++) {
        const struct resident_reading *reading = &batch->profile->readings.items[row];
        const int64_t pid = batch->profile->processes.items[reading->process].pid;
        const bool over = reading->bytes > watch->trigger->limit;
        if (!batch->processes[reading->process] || !set_latch(watch, pid, over))
            continue;
        if (over)
            begin(watch, event, pid, reading->time - NS_PER_SECOND);
        else
            end(watch, event, pid, reading->time);
    }
}

static void watch_deadlocks(struct trigger_watch *watch, const struct batch *batch,
                            struct event *event)
{
    const struct lock_tables *locks = &batch->profile->locks;

    for (struct deadlock deadlock = {0}; locks_next_deadlock(locks, &deadlock);) {
        const struct deadlock_link *links = &locks->deadlocks.items[deadlock.first];
        bool chosen = false;
        for (uint32_t i = 0; i < deadlock.count; i++)
            chosen |= batch->threads[links[i].thread];
        if (chosen && set_latch(watch, links->leader, true))
            begin(watch, event, links->leader, links->since);
    }
}

struct trigger_watch *trigger_watch_new(const struct trigger *trigger)
{
    struct trigger_watch *watch = memory_zeroed(1, sizeof *watch);

    watch->trigger = trigger;
    return watch;
}

void trigger_watch_free(struct trigger_watch *watch)
{
    ARRAY_FREE(&watch->threads);
    map_free(&watch->latched);
    free(watch);
}

void trigger_watch_update(struct trigger_watch *watch, const struct batch *batch,
                          struct event *event)
{
    switch (watch->trigger->kind) {
    case TRIGGER_CPU:
        watch_cpu(watch, batch, event);
        break;
    case TRIGGER_STALL:
        learn_threads(watch, batch);
        break;
    case TRIGGER_RSS:
        watch_memory(watch, batch, event);
        break;
    case TRIGGER_DEADLOCK:
        watch_deadlocks(watch, batch, event);
        break;
    case TRIGGER_END:
        if (batch->is_last)
            begin(watch, event, NO_TASK, batch->profile->end - NS_PER_SECOND);
        break;
    }
}
