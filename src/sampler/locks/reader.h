/* Reads the counting library's memory into a profile, while the command writes to it. */
#ifndef TPROF_SAMPLER_LOCKS_READER_H
#define TPROF_SAMPLER_LOCKS_READER_H

#include "model/profile.h"
#include "sampler/locks/preload.h"

struct lock_reader;

/* Borrows both. */
struct lock_reader *lock_reader_new(const struct lock_preload *preload, struct profile *profile);
void lock_reader_free(struct lock_reader *reader);

/* The sampler calls these as soon as it has met a thread, and as soon as it has seen its end. */
void lock_reader_add_thread(struct lock_reader *reader, pid_t pid, pid_t tid);
void lock_reader_end_thread(struct lock_reader *reader, pid_t tid);

/* Adds what is new since the last time. With `final`, waits still going on count as blocked. */
void lock_reader_read(struct lock_reader *reader, bool final);

#endif
