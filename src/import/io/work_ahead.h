/*
 * Prepares numbered items on a processor that would otherwise be idle, ahead of a reader that takes
 * them in order. The reader prepares those itself that the other has not reached.
 */
#ifndef TPROF_IMPORT_IO_WORK_AHEAD_H
#define TPROF_IMPORT_IO_WORK_AHEAD_H

#include <stdbool.h>
#include <stdint.h>

struct work_ahead;

/* How many processors the process may use, less one. */
unsigned work_ahead_spare_processors(void);

/* `prepare` runs once for each item, on any thread, so it may change nothing but that item. */
struct work_ahead *work_ahead_start(void (*prepare)(void *context, uint32_t item), void *context,
                                    uint32_t count, bool is_worth_a_thread);

/* Returns once the item is prepared. Ask for each in turn. */
void work_ahead_wait(struct work_ahead *work, uint32_t item);

/* Ends the thread and frees it. */
void work_ahead_stop(struct work_ahead *work);

#endif
