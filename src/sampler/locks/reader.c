/*
 * The memory changes under the reader, and may be scribbled on: an index is read once, and checked.
 * A row has the ids that its thread knows itself by, which in another pid namespace are not the
 * sampler's. So each thread that the sampler meets is filed under its own namespace and id.
 */
#include "sampler/locks/reader.h"

#include "base/i18n.h"
#include "base/map.h"
#include "base/owner.h"
#include "base/units.h"
#include "symbols/binary.h"
#include "target/identity.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A living thread waits this long for the sampler to meet it, which knows its name better. */
#define MEETING_TIME NS_PER_SECOND

/* The most changed tallies in one reading but the last, so that sampling is not held up. */
enum { TALLIES_A_READING = 8192 };

/* What has been passed on of one row. */
struct told_thread {
    thread_id thread; /* NO_THREAD until it is first told */
    uint32_t task;    /* its index among the tasks, plus one; zero if the sampler never met it */
    int64_t until;
    bool has_ended;
};

/* A thread that the sampler has met, by the sampler's ids. */
struct met_task {
    pid_t pid, tid;
    int64_t ended; /* zero until the sampler says so */
};

struct told_tally {
    struct lock_figures figures;
    lock_id lock;
};

struct lock_reader {
    const struct lock_preload *preload;
    const struct counters *counters;
    struct profile *profile;
    uint32_t functions[COUNTED_FUNCTION_COUNT]; /* their rows in lock_functions */
    int64_t now;
    int64_t first, last, real_time; /* around all lifetimes; how much of that has been told */
    bool final, has_warned;

    ARRAY(struct told_thread) threads;
    ARRAY(struct told_tally) tallies;
    uint32_t next_tally;
    struct lock_figures shared[COUNTED_FUNCTION_COUNT];
    ARRAY(struct met_task) tasks;
    struct map task_of_tid, task_of_inner;   /* the latest, by tid; by namespace and inner tid */
    struct map thread_of_id, newest_process; /* by pid and tid; by namespace and inner pid */
    uint32_t threads_known;                  /* of the profile's */
    ARRAY(bool) lived;                       /* by thread of the profile */
    ARRAY(struct binary *) binaries;         /* NULL for a file that cannot be opened */
    struct map binary_of_path;
};

struct lock_reader *lock_reader_new(const struct lock_preload *preload, struct profile *profile)
{
#define COUNTED_NAME(name) #name,
    static const char *const names[] = {COUNTED_FUNCTIONS(COUNTED_NAME)};
    struct lock_reader *reader = memory_zeroed(1, sizeof *reader);

    reader->preload = preload;
    reader->counters = preload->counters;
    reader->profile = profile;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        reader->functions[i] = lock_function_named(span_of(names[i]));
    return reader;
}

void lock_reader_free(struct lock_reader *reader)
{
    if (!reader)
        return;
    for (uint32_t i = 0; i < reader->binaries.count; i++)
        if (reader->binaries.items[i])
            binary_free(reader->binaries.items[i]);
    ARRAY_FREE(&reader->binaries);
    ARRAY_FREE(&reader->lived);
    ARRAY_FREE(&reader->threads);
    ARRAY_FREE(&reader->tallies);
    ARRAY_FREE(&reader->tasks);
    map_free(&reader->task_of_tid);
    map_free(&reader->task_of_inner);
    map_free(&reader->thread_of_id);
    map_free(&reader->newest_process);
    map_free(&reader->binary_of_path);
    free(reader);
}

static string_id field_string(struct lock_reader *reader, const char *field, size_t size)
{
    char copy[sizeof reader->counters->modules[0].path];

    memcpy(copy, field, size);
    return profile_string(reader->profile, (struct span){copy, strnlen(copy, size)});
}

/* Threads */

void lock_reader_add_thread(struct lock_reader *reader, pid_t pid, pid_t tid)
{
    uint32_t *latest = map_slot(&reader->task_of_tid, (uint32_t)tid);
    struct identity identity = {.inner_id = tid};
    char link[sizeof "/proc/2147483647/ns/pid"];

    if (*latest != NO_INDEX && !reader->tasks.items[*latest].ended)
        return;
    *latest = reader->tasks.count;
    ARRAY_PUSH(&reader->tasks, (struct met_task){pid, tid, 0});

    snprintf(link, sizeof link, "/proc/%d/ns/pid", tid);
    uint32_t space = counters_pid_namespace(link);
    if (space == 0 || space == reader->counters->pid_namespace || !identity_read(tid, &identity))
        space = reader->counters->pid_namespace;
    *map_slot(&reader->task_of_inner, hash_pair(space, (uint32_t)identity.inner_id)) =
        reader->tasks.count - 1;
}

void lock_reader_end_thread(struct lock_reader *reader, pid_t tid)
{
    const uint32_t task = map_get(&reader->task_of_tid, (uint32_t)tid);

    if (task != NO_INDEX && !reader->tasks.items[task].ended)
        reader->tasks.items[task].ended = units_now();
}

static void learn_threads(struct lock_reader *reader)
{
    for (; reader->threads_known < reader->profile->threads.count; reader->threads_known++) {
        const struct thread *thread = &reader->profile->threads.items[reader->threads_known];
        *map_slot(&reader->thread_of_id, hash_pair((uint32_t)thread->pid, (uint32_t)thread->tid)) =
            reader->threads_known;
        if (thread->tid > 0 && map_get(&reader->task_of_tid, (uint32_t)thread->tid) == NO_INDEX)
            lock_reader_add_thread(reader, (pid_t)thread->pid, (pid_t)thread->tid);
    }
}

static const struct counted_thread *process_of(const struct lock_reader *reader,
                                               const struct counted_thread *row)
{
    return &reader->counters->threads[row->process % COUNTERS_THREADS];
}

/* The key for an id as the row's own namespace has it. */
static uint64_t inner_key(const struct lock_reader *reader, const struct counted_thread *row,
                          pid_t id)
{
    return hash_pair(process_of(reader, row)->pid_namespace, (uint32_t)id);
}

static bool has_own_ids(const struct lock_reader *reader, const struct counted_thread *row)
{
    return process_of(reader, row)->pid_namespace != reader->counters->pid_namespace;
}

/* The sampler's id for one of the row's; NO_TASK if it is another, and was never learnt. */
static int64_t outer_id(const struct lock_reader *reader, const struct counted_thread *row,
                        pid_t id)
{
    const uint32_t task = map_get(&reader->task_of_inner, inner_key(reader, row, id));

    if (!has_own_ids(reader, row))
        return id;
    return task == NO_INDEX ? NO_TASK : reader->tasks.items[task].tid;
}

static thread_id find_thread(struct lock_reader *reader, const struct counted_thread *row,
                             bool may_add)
{
    struct thread thread = {.pid = outer_id(reader, row, row->pid),
                            .tid = outer_id(reader, row, row->tid)};
    const thread_id known =
        thread.tid == NO_TASK
            ? NO_INDEX
            : map_get(&reader->thread_of_id, hash_pair((uint32_t)thread.pid, (uint32_t)thread.tid));

    if (known != NO_INDEX || !may_add)
        return known == NO_INDEX ? NO_THREAD : known;
    thread.name = field_string(reader, row->name, sizeof row->name);
    thread.process_name = field_string(reader, process_of(reader, row)->name, sizeof row->name);
    return profile_thread(reader->profile, &thread);
}

/* When the thread ended, or zero. Only one that was killed has not noted that itself. */
static int64_t end_of(const struct lock_reader *reader, const struct counted_thread *row,
                      const struct told_thread *told)
{
    const uint32_t successor = map_get(&reader->newest_process, inner_key(reader, row, row->pid));
    const struct met_task *task = told->task ? &reader->tasks.items[told->task - 1] : NULL;
    const int64_t exited = process_of(reader, row)->process_ended;

    if (row->ended || exited)
        return row->ended ? row->ended : exited;
    if (successor != NO_INDEX && successor > row->process)
        return reader->counters->threads[successor].began;
    if (task && task->ended > row->began)
        return task->ended;
    if (task)
        return syscall(SYS_tgkill, task->pid, task->tid, 0) != 0 && errno == ESRCH ? reader->now
                                                                                   : 0;

    /* If it is gone and the sampler never met it, it did not outlive its last wait by much. */
    const bool gone = has_own_ids(reader, row)
                          ? reader->now - row->began > MEETING_TIME
                          : syscall(SYS_tgkill, row->pid, row->tid, 0) != 0 && errno == ESRCH;
    return gone ? MAX(MAX(row->began, row->waiting_since), 1) : 0;
}

/* False only the first time that it is asked of a thread of the profile. */
static bool has_lived(struct lock_reader *reader, thread_id thread)
{
    ARRAY_EXTEND(&reader->lived, (size_t)thread + 1);

    const bool before = reader->lived.items[thread];
    reader->lived.items[thread] = true;
    return before;
}

static void read_thread(struct lock_reader *reader, uint32_t index)
{
    const struct counted_thread *row = &reader->counters->threads[index];
    struct told_thread *told = &reader->threads.items[index];
    struct lifetime lifetime = {0};

    if (!told->task)
        told->task = map_get(&reader->task_of_inner, inner_key(reader, row, row->tid)) + 1;

    const int64_t began = MAX(row->began, 0), ended = end_of(reader, row, told);
    if (told->thread == NO_THREAD) {
        told->thread =
            find_thread(reader, row, ended || reader->final || reader->now - began > MEETING_TIME);
        if (told->thread == NO_THREAD)
            return;
        told->until = began;
        /* A process's first thread comes again with each exec, and is still the same. */
        lifetime.reuses = has_lived(reader, told->thread) && row->process != index;
    }

    const int64_t until = MAX(told->until, ended ? MIN(ended, reader->now) : reader->now);
    lifetime.elapsed = until - told->until;
    locks_add_lifetime(&reader->profile->locks, told->thread, lifetime);
    told->until = until;
    told->has_ended = ended != 0;
    reader->first = reader->first ? MIN(reader->first, began) : began;
    reader->last = MAX(reader->last, until);
}

static void read_threads(struct lock_reader *reader)
{
    const struct counted_thread *rows = reader->counters->threads;
    const uint32_t last = reader->counters->last_thread;

    learn_threads(reader);
    ARRAY_EXTEND(&reader->threads, MIN(last, COUNTERS_THREADS - 1) + 1);
    /* Backwards, so that an exec is known before the threads that it ended. */
    for (uint32_t index = reader->threads.count; --index > 0;) {
        if (reader->threads.items[index].has_ended || rows[index].tid <= 0)
            continue;
        if (rows[index].process == index) {
            uint32_t *newest =
                map_slot(&reader->newest_process, inner_key(reader, &rows[index], rows[index].pid));
            *newest = *newest == NO_INDEX ? index : MAX(*newest, index);
        }
        read_thread(reader, index);
    }
}

/* Names */

/* The command wrote the path, so the file is read with the rights of the thread that used it. */
static struct binary *binary_of(struct lock_reader *reader, uint32_t module, thread_id user)
{
    if (module == 0 || module >= COUNTERS_MODULES)
        return NULL;

    const struct counted_module *row = &reader->counters->modules[module];
    const string_id path = field_string(reader, row->path, sizeof row->path);
    uint32_t *slot = map_slot(&reader->binary_of_path, path);
    if (*slot == NO_INDEX) {
        const struct profile *profile = reader->profile;
        const struct owner owner =
            owner_of_user(profile->processes.items[profile->threads.items[user].process].uid);
        const char *name = profile_text(profile, path);
        struct image *image = image_adopt(owner_open(&owner, OWN_ROOT, name), name);
        *slot = reader->binaries.count;
        ARRAY_PUSH(&reader->binaries, image ? binary_adopt(image) : NULL);
    }
    return reader->binaries.items[*slot];
}

static string_id name_caller(struct lock_reader *reader, struct counted_place caller,
                             thread_id user)
{
    struct binary *binary = binary_of(reader, caller.module, user);
    struct place place = {0};
    struct buffer text = {0};

    if (!binary)
        return EMPTY_STRING;
    binary_describe(binary, caller.address, 0, &place);
    if (place.items[0].name)
        buffer_add_text(&text, place.items[0].name);
    else
        buffer_printf(&text, "[%.*s+0x%" PRIx64 "]",
                      SPAN_ARGS(span_basename(span_of(binary_image(binary)->path))),
                      (uint64_t)caller.address);

    const string_id name = profile_string(reader->profile, buffer_span(&text));
    place_free(&place);
    buffer_free(&text);
    return name;
}

static lock_id find_lock(struct lock_reader *reader, const struct counted_tally *tally)
{
    const thread_id user = reader->threads.items[tally->thread].thread;
    struct binary *binary = binary_of(reader, tally->module, user);
    struct buffer name = {0};

    if (binary)
        symtab_name_variable(binary_symbols(binary),
                             tally->object - reader->counters->modules[tally->module].bias, &name);

    struct lock lock = {
        .address = tally->object,
        .pid = reader->profile->threads.items[user].pid,
        .kind = lock_functions[reader->functions[tally->function]].kind,
        .name = profile_string(reader->profile, buffer_span(&name)),
    };
    lock.caller = name_caller(reader, tally->caller, user);
    buffer_free(&name);
    return locks_intern(&reader->profile->locks, &lock);
}

/* Tallies */

static int64_t amount_of(uint64_t counter)
{
    return (int64_t)MIN(counter, INT64_MAX / COUNTERS_STRIPES);
}

static struct lock_figures figures_of(const struct counted_tally *tally)
{
    return (struct lock_figures){amount_of(tally->calls), amount_of(tally->blocked),
                                 amount_of(tally->failed), amount_of(tally->wait),
                                 amount_of(tally->longest)};
}

/* Raises *told to `present`, and returns by how much. */
static int64_t advance(int64_t *told, int64_t present)
{
    const int64_t step = MAX(present - *told, 0);

    *told += step;
    return step;
}

static bool has_grown(const struct lock_figures *told, const struct lock_figures *present)
{
    return present->calls > told->calls || present->blocked > told->blocked ||
           present->failed > told->failed || present->wait > told->wait;
}

static void tell(struct lock_reader *reader, struct lock_count count, struct lock_figures *told)
{
    const struct lock_function *function = &lock_functions[count.function];
    struct lock_figures *figures = &count.figures;

    figures->calls = advance(&told->calls, figures->calls);
    figures->blocked = advance(&told->blocked, figures->blocked);
    figures->failed = advance(&told->failed, figures->failed);
    figures->wait = advance(&told->wait, figures->wait);
    locks_add_count(&reader->profile->locks, &count);
    /* Calls on threads have no object, and nor has a sem_open that failed. */
    if (count.lock == NO_LOCK && function->kind != LOCK_JOIN && function->role != ROLE_OPEN)
        notes_count(&reader->profile->notes, NOTE_UNCOUNTED_LOCKS, (uint64_t)figures->calls);
}

/* The thread is read after the tally, so a wait that ends in between is never seen twice. */
static void add_open_wait(const struct lock_reader *reader, uint32_t thread, uint32_t tally,
                          struct lock_figures *figures)
{
    const struct counted_thread *row = &reader->counters->threads[thread];
    const struct told_thread *told = &reader->threads.items[thread];

    if (row->waiting_on != tally)
        return;

    const int64_t wait = amount_of((uint64_t)MAX(told->until - MAX(row->waiting_since, 0), 0));
    figures->wait += wait;
    figures->longest = MAX(figures->longest, wait);
    figures->blocked += reader->final || told->has_ended;
}

static void read_tally(struct lock_reader *reader, uint32_t index)
{
    const struct counted_tally *row = &reader->counters->tallies[index];
    const uint32_t thread = row->thread;
    struct told_tally *told = &reader->tallies.items[index];
    struct counted_tally tally;

    memcpy(&tally, row, sizeof tally);
    if (thread != tally.thread || thread >= reader->threads.count ||
        tally.function >= COUNTED_FUNCTION_COUNT ||
        reader->threads.items[thread].thread == NO_THREAD)
        return;

    struct lock_figures figures = figures_of(&tally);
    add_open_wait(reader, thread, index, &figures);
    if (!has_grown(&told->figures, &figures))
        return;
    if (tally.object && (told->lock == NO_LOCK || (figures.wait && !told->figures.wait)))
        told->lock = find_lock(reader, &tally);
    tell(reader,
         (struct lock_count){reader->threads.items[thread].thread, told->lock,
                             reader->functions[tally.function], figures},
         &told->figures);
}

static void read_shared(struct lock_reader *reader, enum counted_function function)
{
    struct lock_count count = {.function = reader->functions[function]};

    for (uint32_t stripe = 0; stripe < COUNTERS_STRIPES; stripe++) {
        const struct lock_figures figures = figures_of(&reader->counters->shared[stripe][function]);
        locks_add_figures(&count.figures, &figures);
    }
    if (has_grown(&reader->shared[function], &count.figures))
        tell(reader, count, &reader->shared[function]);
}

static void explain_silence(struct lock_reader *reader)
{
    struct notes *notes = &reader->profile->notes;

    if (reader->has_warned)
        return;
    reader->has_warned = error_is_set(&reader->preload->obstacle);
    if (reader->has_warned)
        notes_add(notes, NOTE_REMARK, "%s", reader->preload->obstacle.message);
    else if (reader->final && reader->counters->last_thread == 0)
        notes_add(notes, NOTE_REMARK, "%s",
                  _("the command did not load the library that counts lock calls, "
                    "and was only sampled"));
}

/*
 * The processes that cleared their environment, changed their user or have no glibc. A brief one
 * may be met twice, and after its row has ended, so this goes by the latest task with each id.
 */
static void note_uncounted(struct lock_reader *reader)
{
    bool *counted = memory_zeroed(reader->tasks.count + 1, sizeof *counted);
    unsigned long missed = 0;

    for (uint32_t index = 1; index < reader->threads.count; index++) {
        const struct counted_thread *row = &reader->counters->threads[index];

        counted[map_get(&reader->task_of_inner, inner_key(reader, row, row->tid)) + 1] = true;
    }
    for (uint32_t index = 0; index < reader->tasks.count; index++) {
        const struct met_task *task = &reader->tasks.items[index];

        missed += task->pid == task->tid && !counted[index + 1] &&
                  map_get(&reader->task_of_tid, (uint32_t)task->tid) == index;
    }
    if (missed && !reader->has_warned)
        notes_add(&reader->profile->notes, NOTE_REMARK,
                  ngettext("%lu process did not load the library that counts lock calls, and was "
                           "only sampled",
                           "%lu processes did not load the library that counts lock calls, and "
                           "were only sampled",
                           missed),
                  missed);
    free(counted);
}

void lock_reader_read(struct lock_reader *reader, bool final)
{
    const uint32_t last_tally = reader->counters->last_tally;

    reader->now = units_now();
    reader->final = final;
    explain_silence(reader);
    if (reader->counters->last_thread == 0)
        return;
    ARRAY_EXTEND(&reader->tallies, MIN(last_tally, COUNTERS_TALLIES - 1) + 1);
    read_threads(reader);
    units_add(&reader->profile->locks.real_time,
              advance(&reader->real_time, reader->last - reader->first));
    for (uint32_t left = reader->tallies.count;
         left > 0 && (final || reader->profile->locks.counts.count < TALLIES_A_READING); left--) {
        read_tally(reader, reader->next_tally);
        reader->next_tally = (reader->next_tally + 1) % reader->tallies.count;
    }
    for (enum counted_function function = 0; function < COUNTED_FUNCTION_COUNT; function++)
        read_shared(reader, function);
    if (final)
        note_uncounted(reader);
}
