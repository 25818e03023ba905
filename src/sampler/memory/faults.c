#include "sampler/memory/faults.h"

#include "base/i18n.h"
#include "sampler/memory/churn.h"
#include "sampler/memory/growth.h"
#include "sampler/perf/records.h"
#include "sampler/tasks/rows.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#define NAME_UNEXPLAINED "[unexplained]"

#define COUNT_INTERVAL (40 * NS_PER_MS)

/* An ended process's memory is given back a moment later, so that a command's last state stays. */
#define RELEASE_DELAY (500 * NS_PER_MS)

enum {
    SAMPLE_RATE = 4000, /* a second and thread, at most */
    LARGEST_COPY = 32 << 10,
    LARGEST_RING = 2 << 20,
    /* Times a count's cost, before the next; less once a part of the memory has come or gone. */
    COUNT_DELAY = 25,
    SHORT_COUNT_DELAY = 3,
    LARGE_PART = 16,
    MOST_REOPENED = 512, /* events */
    PAGEMAP_WINDOW = 512,
    PAGEMAP_PRESENT = 63,
    PAGEMAP_OF_FILE = 61,
};

/*
 * How the samples of both events begin. Their lengths do not tell them apart: where both sample one
 * fault, Linux 6.12 gives the second the length of the first, and leaves the rest unwritten.
 */
struct sample_head {
    struct task_id id;
    uint64_t time, address;
    uint64_t period; /* the address event has its weight here, which is zero */
};

/* A stack of a thread, with what is to be added to it. */
struct toucher {
    stack_id stack;
    thread_id thread;
    int64_t bytes, faults;
    uint32_t spell;       /* of its latest sample */
    int64_t spell_faults; /* that its samples of that spell stand for */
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
    struct rings rings;
    struct perf_event_attr event, address_event;
    metric_id resident, count;
    ARRAY(struct watched) watched;
    ARRAY(struct toucher) touchers;
    struct map toucher_of_key;
    struct buffer captured;
    struct churn churn;
    int64_t unsampled; /* faults in the pause, that no toucher has been given yet */

    int pagemap;
    uint64_t window_start, window_count;
    uint64_t window[PAGEMAP_WINDOW];
};

/* Pages and their touchers */

static enum page_state read_page(void *context, uint64_t page, uint64_t until)
{
    struct faults *faults = context;

    if (page - faults->window_start >= faults->window_count) {
        const size_t wanted = MIN(MAX(until - page, PAGEMAP_WINDOW / 8), PAGEMAP_WINDOW);
        const ssize_t size = pread(faults->pagemap, faults->window, wanted * sizeof(uint64_t),
                                   (off_t)(page * sizeof(uint64_t)));

        faults->window_start = page;
        faults->window_count = size > 0 ? (uint64_t)size / sizeof(uint64_t) : 0;
        /* The file ends where the address space does, and at once for a process that has ended. */
        if (size <= 0)
            return pread(faults->pagemap, faults->window, sizeof(uint64_t), 0) > 0
                       ? PAGE_ABSENT
                       : PAGE_UNREADABLE;
    }

    const uint64_t entry = faults->window[page - faults->window_start];
    return !(entry >> PAGEMAP_PRESENT & 1) ? PAGE_ABSENT
           : entry >> PAGEMAP_OF_FILE & 1  ? PAGE_OF_FILE
                                           : PAGE_ANONYMOUS;
}

static void change_pages(void *context, uint32_t toucher, int64_t pages)
{
    ((struct faults *)context)->touchers.items[toucher].bytes += pages * getpagesize();
}

static struct page_reader reader_of(struct faults *faults)
{
    return (struct page_reader){read_page, change_pages, faults, (uint32_t)getpagesize()};
}

static uint32_t toucher_of(struct faults *faults, stack_id stack, thread_id thread)
{
    uint32_t *toucher = map_slot(&faults->toucher_of_key, hash_pair(stack, thread));

    if (*toucher == NO_INDEX) {
        *toucher = faults->touchers.count;
        ARRAY_PUSH(&faults->touchers, (struct toucher){.stack = stack, .thread = thread});
    }
    return *toucher;
}

static void set_unexplained(struct faults *faults, struct watched *watched, int64_t bytes)
{
    if (bytes == watched->unexplained)
        return;

    const uint32_t toucher = toucher_of(
        faults, collection_stackless(faults->collection, NAME_UNEXPLAINED), watched->thread);
    faults->touchers.items[toucher].bytes += bytes - watched->unexplained;
    watched->unexplained = bytes;
}

static void give_back(struct faults *faults, struct watched *watched)
{
    const struct page_reader reader = reader_of(faults);

    growth_clear(&watched->growth, &reader);
    set_unexplained(faults, watched, 0);
    watched->baseline = 0;
}

static void add_faults(struct faults *faults, struct toucher *toucher, int64_t count)
{
    if (toucher->spell != faults->churn.spell)
        toucher->spell_faults = 0;
    toucher->spell = faults->churn.spell;
    toucher->spell_faults += count;
    toucher->faults += count;
}

/* The faults of a pause are divided like those of the spell before it. */
static void divide_unsampled(struct faults *faults, uint32_t spell)
{
    struct toucher *const end = faults->touchers.items + faults->touchers.count;
    int64_t sampled = 0;

    if (faults->unsampled <= 0)
        return;
    for (const struct toucher *toucher = faults->touchers.items; toucher < end; toucher++)
        sampled += toucher->spell == spell ? toucher->spell_faults : 0;
    for (struct toucher *toucher = faults->touchers.items; toucher < end && sampled; toucher++) {
        if (toucher->spell != spell)
            continue;

        const int64_t share = units_scale(faults->unsampled, toucher->spell_faults, sampled);
        toucher->faults += share;
        faults->unsampled -= share;
        sampled -= toucher->spell_faults;
    }
}

/* Processes */

/* A script's frames are read after its fault, so tprof must be woken, which costs the target. */
static bool may_run_script(const struct faults *faults, const struct process *process)
{
    return faults->is_launched || stack_process_prefers_stop(process->stacks);
}

/* The event that is opened last samples first, so the address event keeps its short records. */
static bool open_events(struct faults *faults, struct watched *watched,
                        const struct process *process)
{
    faults->event.wakeup_events = may_run_script(faults, process);
    for (uint32_t i = 0; i < process->tasks.count; i++) {
        for (uint32_t k = 0; k < 2 * faults->rings.list.count; k++) {
            const struct ring *ring = &faults->rings.list.items[k / 2];
            const int opened = ring_open_event(k % 2 ? &faults->address_event : &faults->event,
                                               process->tasks.items[i]->id.tid, ring->cpu);

            if (opened < 0 && errno == ESRCH)
                break;
            if (collection_keep(faults->collection, opened) < 0)
                return false;
            ioctl(opened, PERF_EVENT_IOC_SET_OUTPUT, ring->descriptor);
            ARRAY_PUSH(&watched->descriptors, (uint32_t)opened);
        }
    }
    return true;
}

static void close_events(struct watched *watched)
{
    for (uint32_t i = 0; i < watched->descriptors.count; i++)
        close((int)watched->descriptors.items[i]);
    ARRAY_FREE(&watched->descriptors);
}

static struct watched *find_watched(const struct faults *faults, const struct process *process)
{
    return process->watched ? &faults->watched.items[process->watched - 1] : NULL;
}

/* A child begins with what its parent has, and after an exec with nothing. */
static int64_t baseline_of(const struct faults *faults, const struct process *process)
{
    const struct process *parent = process_set_find(faults->set, process->parent);

    if (!process->is_born || !parent)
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
        if (!open_events(faults, watch(faults, process), process))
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
    struct sample_head head;
    struct perf_sample sample;

    memcpy(&head, record->body.data, sizeof head);
    if (head.period == 0) {
        growth_touch(&watched->growth, (uint32_t)task->id.tid, head.address / page_size);
        return;
    }
    records_read_sample(record, faults->event.sample_type, &sample);
    if (!sample.has_user_part)
        return;
    follow_exec(faults, watched, process);

    bool is_late;
    const stack_id stack = read_stack(faults, task, &sample, &is_late);
    const uint32_t toucher = toucher_of(faults, stack, rows_of_task(collection, task));
    const uint64_t size = MAX(1, sample.page_size / page_size);
    add_faults(faults, &faults->touchers.items[toucher], sample.period);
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

    for (struct ring_record record; rings_take(&faults->rings, until, &record);) {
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
    rings_list_waits(&faults->rings, waits);
}

/* Counts */

/* `pagemap` is -1 for a process that has ended. */
static void count_growth(struct faults *faults, struct watched *watched, int pagemap)
{
    const struct page_reader reader = reader_of(faults);

    faults->pagemap = pagemap;
    faults->window_count = 0;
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

/* It reaches the events that were inherited too. */
static void switch_events(const struct faults *faults, unsigned long request)
{
    for (uint32_t i = 0; i < faults->watched.count; i++) {
        const struct index_list *descriptors = &faults->watched.items[i].descriptors;

        for (uint32_t k = 0; k < descriptors->count; k++)
            ioctl((int)descriptors->items[k], request, 0);
    }
}

/* Even a disabled event costs every fault on the machine a little, so a few are closed. */
static void begin_pause(struct faults *faults)
{
    const struct collection *collection = faults->collection;

    if (2 * (int64_t)collection->threads.all * faults->rings.list.count >
        MIN(MOST_REOPENED, collection->descriptor_budget / 4)) {
        switch_events(faults, PERF_EVENT_IOC_DISABLE);
        return;
    }
    for (uint32_t i = 0; i < faults->watched.count; i++)
        close_events(&faults->watched.items[i]);
    faults->are_open = false;
}

/* Another stack may have touched the pages of the last samples anew, unseen. */
static void end_pause(struct faults *faults, uint32_t spell)
{
    const struct page_reader reader = reader_of(faults);

    switch_events(faults, PERF_EVENT_IOC_ENABLE);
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
                close_events(watched);
                continue;
            }
        }
        faults->watched.items[kept++] = *watched;
    }
    faults->watched.count = kept;
}

void faults_settle(struct faults *faults)
{
    struct profile *raw = faults->collection->raw;

    divide_unsampled(faults, faults->churn.spell);
    forget_ended(faults);
    if (!is_paused(faults))
        open_missing(faults);
    for (struct toucher *toucher = faults->touchers.items;
         toucher < faults->touchers.items + faults->touchers.count; toucher++) {
        if (toucher->bytes == 0 && toucher->faults == 0)
            continue;

        const sample_id sample =
            profile_add_sample(raw, &(struct sample){.start = faults->collection->ticked_at,
                                                     .stack = toucher->stack,
                                                     .thread = toucher->thread});
        profile_add_weight(raw, sample, faults->resident, toucher->bytes);
        profile_add_weight(raw, sample, faults->count, toucher->faults);
        toucher->bytes = toucher->faults = 0;
    }
}

/* Opening */

/* Only root sees the faults in a system call, and only Linux 5.11 and later tell a page's size. */
static bool choose_event(struct perf_event_attr *event)
{
    for (int attempt = 0; attempt < 4; attempt++) {
        *event = ring_attributes();
        event->config = PERF_COUNT_SW_PAGE_FAULTS_MIN;
        event->freq = event->inherit = event->exclude_callchain_kernel =
            event->exclude_callchain_user = true;
        event->sample_freq = SAMPLE_RATE;
        event->sample_type |=
            RECORDS_SAMPLE_TYPE | PERF_SAMPLE_ADDR | (attempt < 2 ? PERF_SAMPLE_DATA_PAGE_SIZE : 0);
        event->sample_regs_user = arch_perf_mask(arch_host());
        event->sample_stack_user = LARGEST_COPY;
        event->exclude_kernel = attempt % 2 == 1;

        const int probe = ring_open_event(event, 0, -1);
        if (probe >= 0)
            return close(probe) == 0;
    }
    return false;
}

struct faults *faults_open(struct collection *collection, const struct process_set *set,
                           bool is_launched)
{
    struct faults *faults = memory_zeroed(1, sizeof *faults);
    struct profile *raw = collection->raw;

    if (!choose_event(&faults->event) || !rings_open(&faults->rings, LARGEST_RING)) {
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
    faults->event.sample_stack_user = (uint32_t)MIN(LARGEST_COPY, faults->rings.size / 8);
    faults->address_event = ring_attributes();
    faults->address_event.config = faults->event.config;
    faults->address_event.inherit = true;
    faults->address_event.exclude_kernel = faults->event.exclude_kernel;
    faults->address_event.sample_period = GROWTH_ADDRESS_PERIOD;
    faults->address_event.sample_type |= PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT;
    faults->resident = profile_metric(raw, span_of(METRIC_RESIDENT), span_of(UNIT_BYTES));
    raw->metrics.items[faults->resident].is_level = true;
    faults->count = profile_metric(raw, span_of(METRIC_FAULTS), span_of(UNIT_COUNT));
    open_missing(faults);
    return faults;
}

void faults_close(struct faults *faults)
{
    if (!faults)
        return;
    for (uint32_t i = 0; i < faults->watched.count; i++) {
        close_events(&faults->watched.items[i]);
        growth_free(&faults->watched.items[i].growth);
    }
    ARRAY_FREE(&faults->watched);
    ARRAY_FREE(&faults->touchers);
    map_free(&faults->toucher_of_key);
    buffer_free(&faults->captured);
    rings_close(&faults->rings);
    free(faults);
}
