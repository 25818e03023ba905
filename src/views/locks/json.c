/* The locks view as JSON. */
#include "analysis/lock_stack.h"
#include "views/figures.h"
#include "views/lock_names.h"
#include "views/locks/sheet.h"

#include <inttypes.h>

/* A fraction of one, or null where the whole is zero. */
static void put_ratio(struct json_writer *json, const char *key, double part, double whole)
{
    enum { DIGITS = 6, ONE = 1000000 };

    if (whole > 0 && part / whole < INT32_MAX)
        json_put_decimal(json, key, (int64_t)(part / whole * ONE + 0.5), DIGITS);
    else
        json_put_null(json, key);
}

static void put_frames(struct json_writer *json, const struct profile *profile,
                       struct lock_stack *stack)
{
    json_open_array(json, "frames");
    for (uint32_t place = 0; place < stack->frames.count; place++)
        json_put_text(json, NULL,
                      profile_function_name(profile, lock_stack_function(stack, profile, place)));
    json_close_array(json);
    ARRAY_FREE(&stack->frames);
}

static void put_lock_name(struct json_writer *json, const char *key, const struct profile *profile,
                          lock_id lock)
{
    struct buffer name = {0};

    lock_names_add(&name, profile, lock);
    json_put_text(json, key, buffer_text(&name));
    buffer_free(&name);
}

static void put_link(struct json_writer *json, const struct analysis *analysis,
                     struct deadlock deadlock, uint32_t index)
{
    const struct profile *profile = analysis->profile;
    const struct deadlock_link *link = &profile->locks.deadlocks.items[deadlock.first + index];
    const lock_id held = lock_names_held(profile, deadlock, index);
    struct lock_stack stack = {0};

    json_open_object(json, NULL);
    json_put_integer(json, "tid", profile->threads.items[link->thread].tid);
    json_put_name(json, "thread", profile_text(profile, profile->threads.items[link->thread].name));
    if (profile->locks.rows.items[held].kind == LOCK_JOIN)
        json_put_null(json, "holds");
    else
        put_lock_name(json, "holds", profile, held);
    put_lock_name(json, "wants", profile, link->wants);
    json_put_text(json, "wants_kind", lock_kind_code(profile->locks.rows.items[link->wants].kind));
    lock_stack_read_whole(&stack, analysis, link->stack);
    put_frames(json, profile, &stack);
    json_close_object(json);
}

static void put_deadlocks(struct json_writer *json, const struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;

    json_open_array(json, "deadlocks");
    for (struct deadlock deadlock = {0}; locks_next_deadlock(&profile->locks, &deadlock);) {
        const struct deadlock_link *links = &profile->locks.deadlocks.items[deadlock.first];
        json_open_array(json, NULL);
        for (uint32_t index = 0; index < deadlock.count; index++)
            json_put_integer(json, NULL, profile->threads.items[links[index].thread].tid);
        json_close_array(json);
    }
    json_close_array(json);
    json_open_array(json, "deadlocked_threads");
    for (struct deadlock deadlock = {0}; locks_next_deadlock(&profile->locks, &deadlock);)
        for (uint32_t index = 0; index < deadlock.count; index++)
            put_link(json, analysis, deadlock, index);
    json_close_array(json);
}

static void put_function(struct json_writer *json, const struct lock_calls *calls,
                         uint32_t function)
{
    const struct lock_figures *figures = &calls->functions[function];

    json_open_object(json, NULL);
    json_put_text(json, "function", lock_functions[function].name);
    json_put_integer(json, "calls", figures->calls);
    json_put_integer(json, "blocked", figures->blocked);
    json_put_integer(json, "failed", figures->failed);
    json_put_integer(json, "wait", figures->wait);
    json_put_optional(json, "mean", figures->calls ? figures->wait / figures->calls : 0,
                      figures->calls > 0);
    json_put_integer(json, "longest", figures->longest);
    put_ratio(json, "share", (double)figures->wait, (double)calls->lifetimes);
    put_ratio(json, "thread_share", calls->lifetime_shares[function], 1);
    json_close_object(json);
}

static void put_object_count(struct json_writer *json, const char *plural, const char *what,
                             int64_t count)
{
    char key[32];

    snprintf(key, sizeof key, "%s_%s", plural, what);
    json_put_integer(json, key, count);
}

static void put_program(struct json_writer *json, const struct lock_calls *calls)
{
    static const char *const plurals[LOCK_KIND_COUNT] = {
        [LOCK_MUTEX] = "mutexes",  [LOCK_CONDITION] = "conditions", [LOCK_BARRIER] = "barriers",
        [LOCK_RWLOCK] = "rwlocks", [LOCK_SPINLOCK] = "spinlocks",   [LOCK_SEMAPHORE] = "semaphores",
    };

    json_open_object(json, "program");
    json_put_integer(json, "threads_active", calls->threads);
    json_put_integer(json, "threads_created", calls->succeeded[LOCK_JOIN][ROLE_INIT]);
    json_put_integer(json, "threads_joined", calls->joined);
    for (enum lock_kind kind = 0; kind < LOCK_KIND_COUNT; kind++) {
        if (!plurals[kind])
            continue;
        put_object_count(json, plurals[kind], "used", calls->used[kind]);
        put_object_count(json, plurals[kind], "initialised", calls->succeeded[kind][ROLE_INIT]);
        put_object_count(json, plurals[kind], "destroyed", calls->succeeded[kind][ROLE_DESTROY]);
    }
    json_put_integer(json, "semaphores_opened", calls->succeeded[LOCK_SEMAPHORE][ROLE_OPEN]);
    json_put_integer(json, "semaphores_closed", calls->succeeded[LOCK_SEMAPHORE][ROLE_CLOSE]);
    json_put_integer(json, "real_time", calls->real_time);
    json_put_integer(json, "cpu_time", calls->cpu_time);
    json_put_integer(json, "thread_lifetimes", calls->lifetimes);
    put_ratio(json, "lifetime_overlap", lock_calls_overlap(calls), 1);
    json_close_object(json);
}

void lock_json_write_members(const struct view *view, struct json_writer *json)
{
    const struct lock_sheet *sheet = view->state;

    put_deadlocks(json, view->analysis);
    if (!sheet->calls.present)
        return;
    json_put_boolean(json, "counts_follow_query", !sheet->ranking.narrowed);
    put_program(json, &sheet->calls);
    json_open_array(json, "calls");
    for (uint32_t function = 0; function < LOCK_FUNCTION_COUNT; function++)
        put_function(json, &sheet->calls, function);
    json_close_array(json);
}

static void put_parties(struct json_writer *json, const struct view *view,
                        const struct lock_entry *entry, enum lock_side side)
{
    const struct lock_sheet *sheet = view->state;
    const struct profile *profile = view->analysis->profile;

    json_open_array(json, side == WAITERS ? "waiters" : "holders");
    for (uint32_t index = 0; index < entry->parties[side].count; index++) {
        const struct lock_party *party =
            &sheet->ranking.parties[side].items[entry->parties[side].first + index];
        struct lock_stack stack = {0};
        json_open_object(json, NULL);
        lock_stack_read(&stack, view->analysis, party->thread, party->stack);
        put_frames(json, profile, &stack);
        figures_write_wall(json, view, "wait", SIDE_NOW, party->wait);
        json_put_name(json, "thread",
                      profile_text(profile, party->mixed
                                                ? EMPTY_STRING
                                                : profile->threads.items[party->thread].name));
        json_close_object(json);
    }
    json_close_array(json);
}

static void put_identity(struct json_writer *json, const struct view *view,
                         const struct lock_entry *entry)
{
    const struct profile *profile = view->analysis->profile;
    const struct lock *lock = &profile->locks.rows.items[entry->lock];
    struct buffer text = {0};

    json_put_text(json, "kind", lock_kind_code(lock->kind));
    lock_names_add_placed(&text, view, entry);
    json_put_text(json, "name", buffer_text(&text));
    buffer_clear(&text);
    buffer_printf(&text, "0x%" PRIx64, lock->address);
    json_put_text(json, "address", buffer_text(&text));
    json_put_integer(json, "pid", lock->pid);
    json_put_name(json, "first_waited_in", profile_text(profile, entry->first_waited_in));
    json_put_boolean(json, "idle", lock_class_of(lock->kind) == CLASS_IDLE);
    buffer_free(&text);
}

void lock_json_write_row(const struct view *view, uint32_t row, struct json_writer *json)
{
    const struct lock_sheet *sheet = view->state;
    const struct lock_entry *entry = &sheet->ranking.entries.items[sheet->rows.items[row].entry];
    const bool counted = entry->counted.calls > 0;

    json_open_object(json, NULL);
    put_identity(json, view, entry);
    figures_write_wall(json, view, "wait", SIDE_NOW, entry->wait);
    figures_write_wall_change(json, view, (struct change){.now = entry->wait, .base = entry->base});
    if (sheet->calls.present) {
        json_put_optional(json, "uses", entry->counted.calls, counted);
        json_put_optional(json, "blocked", entry->counted.blocked, counted);
        json_put_optional(json, "failed", entry->counted.failed, counted);
        json_put_optional(json, "longest", entry->counted.longest, counted);
    }
    put_parties(json, view, entry, WAITERS);
    put_parties(json, view, entry, HOLDERS);
    json_close_object(json);
}
