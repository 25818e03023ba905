#include "sampler/collector.h"

#include "sampler/access.h"
#include "sampler/launch.h"
#include "sampler/proc/priority.h"
#include "sampler/tasks/engine.h"

#include <sys/param.h>

#define BATCH_INTERVAL (250 * NS_PER_MS)
#define LONGEST_BATCH NS_PER_SECOND

/* Every thread is a sample of every batch, so many threads make batches rarer. */
#define BATCH_DELAY_PER_THREAD NS_PER_MS

/* A batch costs as much as several ticks, which matters while tprof is short of CPU. */
enum { TICKS_PER_BATCH = 8 };

static void collect(struct collection *collection)
{
    struct collector *collector = (struct collector *)collection;

    collection->engine->collect(collection->engine, &collector->set, units_now());
    if (collector->faults)
        faults_collect(collector->faults);
    collection->collected_at = collection_now(collection);
}

static void begin_memory(struct collector *collector)
{
    if (collector->wants_memory && !collector->has_tried_memory) {
        collector->has_tried_memory = true;
        collector->faults =
            faults_open(&collector->collection, &collector->set, collector->helper->command != 0);
    }
}

void collector_begin(struct collector *collector, int64_t clock_origin)
{
    struct collection *collection = &collector->collection;
    const struct process_set *set = &collector->set;

    begin_memory(collector);
    if (collector->faults)
        collection->raw->default_metric = profile_find_metric(collection->raw, METRIC_RESIDENT);
    collection->collect = collect;
    collect(collection);
    for (uint32_t i = 0; i < set->members.count; i++)
        collection->threads.all += set->members.items[i]->tasks.count;
    for (uint32_t i = 0; i < set->members.count; i++)
        for (uint32_t k = 0; k < set->members.items[i]->tasks.count; k++)
            collection->engine->prepare(collection->engine, set->members.items[i]->tasks.items[k]);
    collection->began = clock_origin ? clock_origin : units_now();
    collection->ticked_at = collection->due = clock_origin ? collection_now(collection) : 0;
    for (uint32_t i = 0; i < set->members.count; i++)
        process_begin(collection, set->members.items[i]);
}

static void tick(struct collector *collector)
{
    struct collection *collection = &collector->collection;

    collect(collection);
    discovery_update(collector->discovery, collection, &collector->set, collection->is_closing);
    process_set_visit(collection, &collector->set, collection->is_closing);
    lock_watch_visit(&collector->locks, collection, &collector->set);
    begin_memory(collector);
    if (collector->faults)
        faults_count(collector->faults);
}

/* One process of each user stands for the rest. */
static void explain_obstacles(struct collector *collector)
{
    for (uint32_t i = 0; i < collector->set.members.count; i++) {
        const struct process *process = collector->set.members.items[i];
        struct error error = {0};

        if (!process->obstacle || map_get(&collector->explained_users, process->user) != NO_INDEX)
            continue;
        *map_slot(&collector->explained_users, process->user) = 0;
        if (!access_check_process(process->pid, false, &error))
            notes_add(&collector->collection.raw->notes, NOTE_REMARK, "%s", error.message);
    }
}

static void hand_on(struct collector *collector)
{
    struct collection *collection = &collector->collection;
    struct profile *raw = collection->raw;

    process_set_settle(collection, &collector->set, collector->helper->reaped,
                       collection->is_closing);
    if (collector->faults)
        faults_settle(collector->faults);
    if (collection->counts)
        lock_reader_read(collection->counts, collection->is_closing);
    explain_obstacles(collector);
    raw->origin.engine = profile_string(raw, span_of(collection->engine->name));
    feed_put(collector->batches, raw);
    profile_clear_samples(raw);
    notes_clear(&raw->notes);
}

/* False if told to end. */
static bool sleep_until(struct collector *collector, int64_t time, struct engine_waits *waits)
{
    struct collection *collection = &collector->collection;

    for (;;) {
        const int64_t left = MAX(0, time - collection_now(collection));

        waits->count = 0;
        ARRAY_PUSH(waits, (struct pollfd){.fd = collector->stop, .events = POLLIN});
        collection->engine->list_waits(collection->engine, waits);
        if (collector->faults)
            faults_list_waits(collector->faults, waits);

        const int ready =
            ppoll(waits->items, waits->count,
                  &(struct timespec){left / NS_PER_SECOND, left % NS_PER_SECOND}, NULL);
        if (waits->items[0].revents)
            return false;
        if (ready == 0 || left == 0 || collector->helper->lost)
            return true;
        collect(collection);
    }
}

/* A command's end is the end of sampling, whatever it leaves running. */
static bool has_ended(const struct collector *collector)
{
    const struct helper *helper = collector->helper;

    if (helper->command)
        return helper->command_status != -1;
    return collector->set.members.count == 0 && !collector->outlasts_members;
}

static int64_t batch_interval(const struct collection *collection, unsigned ticks)
{
    if (ticks < TICKS_PER_BATCH && !collection->idle_until)
        return LONGEST_BATCH;
    return MIN(LONGEST_BATCH,
               MAX(BATCH_INTERVAL, collection->threads.all * BATCH_DELAY_PER_THREAD));
}

void *collector_run(void *argument)
{
    struct collector *collector = argument;
    struct collection *collection = &collector->collection;
    const int64_t start = collection->due;
    const int64_t end = collector->duration ? start + collector->duration : INT64_MAX;
    struct engine_waits waits = {0};
    int64_t handed_at = start;
    unsigned ticks = 0;
    bool was_held_up = false;

    priority_ask_for_prompt_wakeups();
    do {
        const int64_t began = collection_now(collection);

        tick(collector);
        ticks++;
        /* A slow tick counts time whose samples only the next one reads, so a batch waits once. */
        was_held_up = !was_held_up && collection->ticked_at - began > 2 * collection->period;
        if (!was_held_up &&
            collection->ticked_at - handed_at >=
                (handed_at > start ? batch_interval(collection, ticks) : BATCH_INTERVAL / 2)) {
            hand_on(collector);
            handed_at = collection->ticked_at;
            ticks = 0;
        }
        ticker_advance(&collector->ticker, collection);
    } while (!has_ended(collector) && !collector->helper->lost &&
             sleep_until(collector, MIN(collection->due, end), &waits) &&
             collection_now(collection) < end);

    collection->is_closing = true;
    tick(collector);
    collector->target_ended = has_ended(collector);
    if (collector->target_ended && collector->program) {
        collection->raw->origin.is_window = false;
        launch_note_end(&collection->raw->notes, collector->program,
                        collector->helper->command_status, collector->set.members.count);
    }
    hand_on(collector);
    process_set_free(collection, &collector->set);
    map_free(&collector->explained_users);
    ARRAY_FREE(&waits);
    feed_close(collector->batches);
    return NULL;
}
