#include "model/locks.h"

#include "base/units.h"

#include <sys/param.h>

void locks_init(struct lock_tables *locks)
{
    *locks = (struct lock_tables){0};
    ARRAY_PUSH(&locks->rows, (struct lock){0});
}

void locks_free(struct lock_tables *locks)
{
    ARRAY_FREE(&locks->rows);
    ARRAY_FREE(&locks->counts);
    ARRAY_FREE(&locks->lifetimes);
    ARRAY_FREE(&locks->deadlocks);
    hash_free(&locks->index);
    hash_free(&locks->count_index);
    hash_free(&locks->deadlock_index);
}

void locks_clear(struct lock_tables *locks)
{
    locks->counts.count = locks->lifetimes.count = 0;
    locks->real_time = 0;
    hash_free(&locks->count_index);
}

void locks_keep_threads(struct lock_tables *locks, const bool *kept)
{
    const uint32_t rows = locks->counts.count;

    locks->counts.count = 0;
    hash_free(&locks->count_index);
    for (uint32_t row = 0; row < rows; row++) {
        const struct lock_count count = locks->counts.items[row];
        if (kept[count.thread])
            locks_add_count(locks, &count);
    }
    for (thread_id thread = 0; thread < locks->lifetimes.count; thread++)
        if (!kept[thread])
            locks->lifetimes.items[thread] = (struct lifetime){0};
}

lock_id locks_intern(struct lock_tables *locks, const struct lock *lock)
{
    const uint64_t key[] = {lock->address, (uint64_t)lock->pid, lock->kind, lock->name};
    const uint32_t hash = hash_bytes(key, sizeof key);
    struct hash_probe probe = hash_probe(&locks->index, hash);

    for (lock_id id; hash_next(&probe, &id);) {
        struct lock *known = &locks->rows.items[id];
        if (known->address != lock->address || known->pid != lock->pid ||
            known->kind != lock->kind || known->name != lock->name)
            continue;
        if (known->caller == EMPTY_STRING)
            known->caller = lock->caller;
        return id;
    }
    hash_insert(&locks->index, hash, locks->rows.count);
    ARRAY_PUSH(&locks->rows, *lock);
    return locks->rows.count - 1;
}

void locks_add_figures(struct lock_figures *total, const struct lock_figures *figures)
{
    units_add(&total->calls, figures->calls);
    units_add(&total->blocked, figures->blocked);
    units_add(&total->failed, figures->failed);
    units_add(&total->wait, figures->wait);
    total->longest = MAX(total->longest, figures->longest);
}

void locks_add_count(struct lock_tables *locks, const struct lock_count *count)
{
    const uint32_t key[] = {count->thread, count->lock, count->function};
    const uint32_t hash = hash_bytes(key, sizeof key);
    struct hash_probe probe = hash_probe(&locks->count_index, hash);

    for (uint32_t row; hash_next(&probe, &row);) {
        struct lock_count *known = &locks->counts.items[row];
        if (known->thread == count->thread && known->lock == count->lock &&
            known->function == count->function) {
            locks_add_figures(&known->figures, &count->figures);
            return;
        }
    }
    hash_insert(&locks->count_index, hash, locks->counts.count);
    ARRAY_PUSH(&locks->counts, *count);
}

void locks_add_lifetime(struct lock_tables *locks, thread_id thread, struct lifetime lifetime)
{
    ARRAY_EXTEND(&locks->lifetimes, (size_t)thread + 1);
    units_add(&locks->lifetimes.items[thread].elapsed, lifetime.elapsed);
    units_add(&locks->lifetimes.items[thread].reuses, lifetime.reuses);
}

void locks_add_deadlock(struct lock_tables *locks, const struct deadlock_link *link)
{
    const int64_t key[] = {link->leader, link->since, link->thread};
    const uint32_t hash = hash_bytes(key, sizeof key);
    struct hash_probe probe = hash_probe(&locks->deadlock_index, hash);

    for (uint32_t row; hash_next(&probe, &row);) {
        struct deadlock_link *known = &locks->deadlocks.items[row];
        if (known->leader == link->leader && known->since == link->since &&
            known->thread == link->thread) {
            known->ended |= link->ended;
            return;
        }
    }
    hash_insert(&locks->deadlock_index, hash, locks->deadlocks.count);
    ARRAY_PUSH(&locks->deadlocks, *link);
}

bool locks_next_deadlock(const struct lock_tables *locks, struct deadlock *deadlock)
{
    const struct deadlock_link *links = locks->deadlocks.items;
    uint32_t end = deadlock->first + deadlock->count;

    while (end < locks->deadlocks.count) {
        const uint32_t first = end;
        while (end < locks->deadlocks.count && links[end].leader == links[first].leader &&
               links[end].since == links[first].since)
            end++;
        *deadlock = (struct deadlock){first, end - first};
        if (!links[first].ended)
            return true;
    }
    return false;
}
