#include "model/locks.h"

#include "model/merge.h"

void locks_init(struct lock_tables *locks)
{
    *locks = (struct lock_tables){0};
    locks_intern(locks, &(struct lock){0});
}

void locks_free(struct lock_tables *locks)
{
    ARRAY_FREE(&locks->rows);
    hash_free(&locks->index);
}

lock_id locks_intern(struct lock_tables *locks, const struct lock *lock)
{
    return HASH_INTERN(&locks->index, &locks->rows, lock);
}

lock_id locks_merge_row(struct merger *merger, lock_id lock)
{
    struct lock row = merger->from->locks.rows.items[lock];

    row.kind = merger_string(merger, row.kind);
    row.name = merger_string(merger, row.name);
    return locks_intern(&merger->into->locks, &row);
}

void locks_merge_summaries(struct merger *merger)
{
    for (lock_id lock = 0; lock < merger->from->locks.rows.count; lock++)
        merger_lock(merger, lock);
}
