#include "sampler/memory/faults.h"

#include "base/i18n.h"
#include "sampler/memory/churn.h"
#include "sampler/memory/events.h"
#include "sampler/memory/pagemap.h"
#include "sampler/memory/touchers.h"
#include "sampler/tasks/rows.h"

#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

#define NAME_UNEXPLAINED "[unexplained]"

#define COUNT_INTERVAL (40 * NS_PER_MS)

/* An ended process's memory is given back a moment later, so that a command's last state stays. */
#define RELEASE_DELAY (500 * NS_PER_MS)

enum {
    /* Times a count's cost, before the next; less once a part of the memory has come or gone. */
    COUNT_DELAY = 25,
    SHORT_COUNT_DELAY = 3,
    LARGE_PART = 16,
    MOST_REOPENED = 512, /* events */
};

/* A process whose faults are sampled, by its own events or by inherited ones. */
struct watched {
    pid_t pid;
    uint32_t program;
    struct index_list descriptors;
    struct growth growth;
    int64_t baseline, resident, unexplained; /* bytes */
    thread_id thread;
    int64_t counted_at, count_cost, ended_at;
    int64_t minor_faults; /* its process's, at the last tick */
};

struct faults {
    struct collection *collection;
    const struct process_set *set;
    bool is_launched; /* so that its program is not yet known */
    bool are_open;    /* the events */
    struct fault_events events;
    ARRAY(struct watched) watched;
    struct touchers touchers;
    struct buffer captured;
    struct churn churn;
    int64_t unsampled; /* faults in the pause, that no toucher has been given yet */
    struct pagemap pagemap;
};

/* Pages and their touchers */

static enum page_state read_page(void *context, uint64_t page, uint64_t until)
{
    return pagemap_read(&((struct faults *)context)->pagemap, page, until);
}

static void change_pages(void *context, uint32_t toucher, int64_t pages)
{
    ((struct faults *)context)->touchers.list.items[toucher].bytes += pages * getpagesize();
}

static struct page_reader reader_of(struct faults *faults)
{
    return (struct page_reader){read_page, change_pages, faults, (uint32_t)getpagesize()};
}

static void set_unexplained(struct faults *faults, struct watched *watched, int64_t bytes)
{
    if (bytes == watched->unexplained)
        return;

    const uint32_t toucher =
        touchers_find(&faults->touchers, collection_stackless(faults->collection, NAME_UNEXPLAINED),
                      watched->thread);
    faults->touchers.list.items[toucher].bytes += bytes - watched->unexplained;
    watched->unexplained = bytes;
}

static void give_back(struct faults *faults, struct watched *watched)
{
    const struct page_reader reader = reader_of(faults);

    growth_clear(&watched->growth, &reader);
    set_unexplained(faults, watched, 0);
    watched->baseline = 0;
}

/* The faults of a pause are divided like those of the spell before it. */
static void divide_unsampled(struct faults *faults, uint32_t spell)
{
    faults->unsampled = touchers_divide_faults(&faults->touchers, spell, faults->unsampled);
}

/* Processes */

/* A script's frames are read after its fault, so tprof must be woken, which costs the target. */
static bool may_run_script(const struct faults *faults, const struct process *process)
{
    return faults->is_launched || stack_process_prefers_stop(process->stacks);
}

static struct watched *find_watched(const struct faults *faults, const struct process *process)
{
    return process->watched ? &faults->watched.items[process->watched - 1] : NULL;
}

/* A child begins with what its parent has, and after an exec with nothing. */
static int64_t baseline_of(const struct faults *faults, const struct process *process)
{
    const struct process *parent = process_set_find(faults->set, process->parent);

    if (!process->is_born || !parent || parent->tasks.count == 0)
        return process->resident;

    const uint64_t image = process->tasks.items[0]->stat.image;
    const bool is_copy = image ? image == parent->tasks.items[0]->stat.image
                               : strcmp(parent->name, process->name) == 0;
    return is_copy ? parent->resident : 0;
}

static struct watched *watch(struct faults *faults, struct process *process)
{
    if (process->watched)
        return find_watched(faults, process);
    ARRAY_PUSH(&faults->watched, (struct watched){.pid = process->pid,
                                                  .program = process->stacks->program,
                                                  .minor_faults = process->minor_faults,
                                                  .baseline = baseline_of(faults, process)});
    process->watched = faults->watched.count;
    return &ARRAY_LAST(&faults->watched);
}

/* For every process if none has any, and else for the newcomers that have inherited none. */
static void open_missing(struct faults *faults)
{
    for (uint32_t i = 0; i < faults->set->members.count; i++) {
        struct process *process = faults->set->members.items[i];
        const bool has_events =
            process->watched || (process->is_born && process->reaper != REAPER_OUTSIDE);

        if ((faults->are_open && has_events) || process->obstacle ||
            process->tasks.items[0]->stat.is_kernel_thread)
            continue;
        process->fault_source = process->pid;
        if (!fault_events_open(&faults->events, faults->collection, process,
                               may_run_script(faults, process),
                               &watch(faults, process)->descriptors))
            notes_add(&faults->collection->raw->notes, NOTE_REMARK,
                      _("the page faults of process %d are not all sampled; raise ulimit -n"),
                      process->pid);
    }
    faults->are_open = true;
}

static void follow_exec(struct faults *faults, struct watched *watched,
                        const struct process *process)
{
    if (watched->program != process->stacks->program)
        give_back(faults, watched);
    watched->program = process->stacks->program;
}

/* Samples */

/* A script that has run on is somewhere that did not touch the page, so its frames are left out. */
static stack_id read_stack(struct faults *faults, struct task *task, struct perf_sample *sample,
                           bool *is_late)
{
    sample->snapshot.is_of_event = true;

    const struct stack_result read = records_read_stack(task, sample, &faults->captured);
    *is_late = read.has_moved_on;
    if (!*is_late)
        return read.stack;
    sample->snapshot.runtime.length = 0;
    return stack_reader_read(task->process->stacks, &task->stacks, &sample->snapshot).stack;
}

static void take_sample(struct faults *faults, struct task *task, const struct ring_record *record)
{
    struct collection *collection = faults->collection;
    struct process *process = task->process;
    struct watched *watched = watch(faults, process);
    const uint64_t page_size = (uint64_t)getpagesize();
    struct perf_sample sample;

    if (!fault_events_read(&faults->events, record, &sample)) {
        growth_touch(&watched->growth, (uint32_t)task->id.tid, sample.address / page_size);
        return;
    }
    if (!sample.has_user_part)
        return;
    follow_exec(faults, watched, process);

    bool is_late;
    const stack_id stack = read_stack(faults, task, &sample, &is_late);
    const uint32_t toucher =
        touchers_find(&faults->touchers, stack, rows_of_task(collection, task));
    const uint64_t size = MAX(1, sample.page_size / page_size);
    toucher_add_faults(&faults->touchers.list.items[toucher], faults->churn.spell, sample.period);
    if (record->time - collection->began > collection->ticked_at)
        faults->unsampled -= sample.period; /* the next look counts them too */

    growth_add(&watched->growth, (uint32_t)task->id.tid,
               (struct page_fault){.page = sample.address / page_size / size * size,
                                   .size = (uint32_t)size,
                                   .period = (uint32_t)sample.period,
                                   .toucher = toucher,
                                   .spell = faults->churn.spell,
                                   .is_vague = is_late});
}

void faults_collect(struct faults *faults)
{
    const int64_t until = units_now();

    for (struct ring_record record; rings_take(&faults->events.rings, until, &record);) {
        struct task *task = record.type == PERF_RECORD_SAMPLE
                                ? process_set_find_task(faults->set, records_task(&record))
                                : NULL;

        if (task)
            take_sample(faults, task, &record);
        else if (record.type == PERF_RECORD_LOST)
            notes_count(&faults->collection->raw->notes, NOTE_LOST_SAMPLES,
                        records_lost_count(&record));
    }
}

void faults_list_waits(const struct faults *faults, struct engine_waits *waits)
{
    rings_list_waits(&faults->events.rings, waits);
}

/* Counts */

/* `pagemap` is -1 for a process that has ended. */
static void count_growth(struct faults *faults, struct watched *watched, int pagemap)
{
    const struct page_reader reader = reader_of(faults);

    faults->pagemap = (struct pagemap){.descriptor = pagemap};
    growth_count(&watched->growth, &reader);
}

static void count_pages(struct faults *faults, struct watched *watched, struct process *process)
{
    struct collection *collection = faults->collection;
    struct task *task = process->tasks.items[0];
    struct task_stat stat;

    follow_exec(faults, watched, process);
    if (!procfs_stat(task->id, task->files.stat, &stat) || stat.is_exiting)
        return;
    faults_collect(faults);
    watched = find_watched(faults, process);

    const int64_t began = units_clock(CLOCK_THREAD_CPUTIME_ID);
    const int pagemap = procfs_open(task->id, "pagemap");
    count_growth(faults, watched, pagemap);
    close(pagemap);

    /* What was given back during the count is not unexplained. */
    int64_t resident = stat.resident;
    if (procfs_stat(task->id, task->files.stat, &stat) && !stat.is_exiting)
        resident = MIN(resident, stat.resident);
    if (watched->thread == NO_THREAD)
        watched->thread = rows_of_task(collection, task);
    set_unexplained(faults, watched,
                    MAX(0, resident - watched->baseline - watched->growth.pages * getpagesize()));
    watched->resident = process->resident;
    watched->counted_at = collection->ticked_at;
    watched->count_cost = units_clock(CLOCK_THREAD_CPUTIME_ID) - began;
}

static bool is_count_due(const struct faults *faults, const struct watched *watched,
                         const struct process *process)
{
    const bool is_large = llabs(process->resident - watched->resident) >
                              watched->growth.pages * getpagesize() / LARGE_PART ||
                          watched->growth.new_faults > watched->growth.faults.count / LARGE_PART;

    return faults->collection->ticked_at - watched->counted_at >=
           MAX(COUNT_INTERVAL, (is_large ? SHORT_COUNT_DELAY : COUNT_DELAY) * watched->count_cost);
}

static void count_changed(struct faults *faults, bool at_once)
{
    for (uint32_t i = 0; i < faults->set->members.count; i++) {
        struct process *process = faults->set->members.items[i];
        struct watched *watched = find_watched(faults, process);

        if (watched && (at_once || is_count_due(faults, watched, process)) &&
            (watched->resident != process->resident || watched->growth.new_faults))
            count_pages(faults, watched, process);
    }
}

/* Pauses */

static bool is_paused(const struct faults *faults)
{
    return faults->churn.phase == CHURN_PAUSE;
}

static void enable_events(const struct faults *faults, bool is_enabled)
{
    for (uint32_t i = 0; i < faults->watched.count; i++)
        fault_events_enable(&faults->watched.items[i].descriptors, is_enabled);
}

/* Even a disabled event costs every fault on the machine a little, so a few are closed. */
static void begin_pause(struct faults *faults)
{
    const struct collection *collection = faults->collection;

    if (2 * (int64_t)collection->threads.all * faults->events.rings.list.count >
        MIN(MOST_REOPENED, collection->descriptor_budget / 4)) {
        enable_events(faults, false);
        return;
    }
    for (uint32_t i = 0; i < faults->watched.count; i++)
        fault_events_close(&faults->watched.items[i].descriptors);
    faults->are_open = false;
}

/* Another stack may have touched the pages of the last samples anew, unseen. */
static void end_pause(struct faults *faults, uint32_t spell)
{
    const struct page_reader reader = reader_of(faults);

    enable_events(faults, true);
    open_missing(faults);
    divide_unsampled(faults, spell);
    for (uint32_t i = 0; i < faults->watched.count; i++) {
        struct watched *watched = &faults->watched.items[i];
        const int64_t pages = watched->growth.pages;

        growth_drop_spell(&watched->growth, spell, &reader);
        if (watched->growth.pages != pages)
            watched->resident = 0; /* so that it is counted again */
    }
}

static bool has_lasted(void *context, uint32_t spell)
{
    struct faults *faults = context;

    count_changed(faults, true);
    for (uint32_t i = 0; i < faults->watched.count; i++)
        if (growth_has_spell(&faults->watched.items[i].growth, spell))
            return true;
    return false;
}

static void follow_churn(struct faults *faults)
{
    struct churn_tick tick = {faults->collection->ticked_at, 0, 0, has_lasted, faults, false};
    const bool was_paused = is_paused(faults);
    const uint32_t spell = faults->churn.spell;

    for (uint32_t i = 0; i < faults->set->members.count; i++) {
        const struct process *process = faults->set->members.items[i];
        struct watched *watched = find_watched(faults, process);

        tick.resident += process->resident;
        if (watched) {
            tick.faults += process->minor_faults - watched->minor_faults;
            watched->minor_faults = process->minor_faults;
        } else if (!process->obstacle && !process->tasks.items[0]->stat.is_kernel_thread) {
            tick.has_newcomer = true;
        }
    }
    faults->unsampled += was_paused ? tick.faults : 0;
    if (faults->collection->is_closing)
        return;
    churn_update(&faults->churn, &tick);
    if (is_paused(faults) && !was_paused)
        begin_pause(faults);
    if (!is_paused(faults) && was_paused)
        end_pause(faults, spell);
}

/* Through a pause the last count stays. */
void faults_count(struct faults *faults)
{
    if (!is_paused(faults))
        faults->unsampled = 0;
    faults_collect(faults);
    follow_churn(faults);
    if (!is_paused(faults))
        count_changed(faults, faults->collection->is_closing);
}

/* Ends */

static bool has_heirs(const struct faults *faults, const struct watched *watched)
{
    for (uint32_t i = 0; i < faults->set->members.count && watched->descriptors.count; i++) {
        const struct process *process = faults->set->members.items[i];

        if (process->fault_source == watched->pid)
            return true;
    }
    return false;
}

/* A process's events are kept beyond its end for as long as others may have inherited them. */
static void forget_ended(struct faults *faults)
{
    const int64_t now = faults->collection->ticked_at;
    uint32_t kept = 0;

    for (uint32_t i = 0; i < faults->watched.count; i++) {
        struct watched *watched = &faults->watched.items[i];
        struct process *process = process_set_find(faults->set, watched->pid);

        if (process && process->watched == i + 1) {
            process->watched = kept + 1;
        } else if (watched->ended_at == 0) {
            watched->ended_at = now;
            count_growth(faults, watched, -1);
        } else if (now - watched->ended_at >= RELEASE_DELAY && !faults->collection->is_closing) {
            give_back(faults, watched);
            if (!has_heirs(faults, watched)) {
                fault_events_close(&watched->descriptors);
                continue;
            }
        }
        faults->watched.items[kept++] = *watched;
    }
    faults->watched.count = kept;
}

void faults_settle(struct faults *faults)
{
    divide_unsampled(faults, faults->churn.spell);
    forget_ended(faults);
    if (!is_paused(faults))
        open_missing(faults);
    touchers_settle(&faults->touchers, faults->collection->raw, faults->collection->ticked_at);
}

/* Opening */

struct faults *faults_open(struct collection *collection, const struct process_set *set,
                           bool is_launched)
{
    struct faults *faults = memory_zeroed(1, sizeof *faults);
    struct profile *raw = collection->raw;

    if (!fault_events_init(&faults->events)) {
        notes_add(&raw->notes, NOTE_REMARK,
                  _("which stacks made the memory grow is missing, since perf events are not "
                    "available (%s); "
                    "the threads and processes views still show resident memory"),
                  strerror(errno));
        free(faults);
        return NULL;
    }
    faults->collection = collection;
    faults->set = set;
    faults->is_launched = is_launched;
    touchers_init(&faults->touchers, raw);
    open_missing(faults);
    return faults;
}

void faults_close(struct faults *faults)
{
    if (!faults)
        return;
    for (uint32_t i = 0; i < faults->watched.count; i++) {
        fault_events_close(&faults->watched.items[i].descriptors);
        growth_free(&faults->watched.items[i].growth);
    }
    ARRAY_FREE(&faults->watched);
    touchers_free(&faults->touchers);
    buffer_free(&faults->captured);
    rings_close(&faults->events.rings);
    free(faults);
}
