/*
 * SIGINT, SIGTERM, SIGHUP and SIGQUIT as a request to finish cleanly, which poll can wait for.
 *
 * Finishing means writing, and a pipe or a terminal may never take what is written. So once a
 * signal has come, a write that stands still for a second lets that signal end the program.
 */
#ifndef TPROF_BASE_INTERRUPT_H
#define TPROF_BASE_INTERRUPT_H

#include "base/error.h"

#include <pthread.h>

/* Starts catching them; a second call does nothing. One that nohup ignores stays ignored. */
bool interrupt_catch(struct error *error);

/* Lets them end the program again. */
void interrupt_release(void);

/* Readable from the first signal until interrupt_forget. */
int interrupt_descriptor(void);

/* The first signal, or zero. */
int interrupt_signal(void);

/* Whether it came from the terminal, which then sent it to the whole job. */
bool interrupt_was_typed(void);

/* Makes way for the next signal. Writes must still not stand still. */
void interrupt_forget(void);

/* Any thread calls these around a call that waits for as long as nobody reads. */
void interrupt_begin_write(void);
void interrupt_end_write(void);

/* Writes may wait again, until the next signal: the last one did not mean that tprof should end. */
void interrupt_allow_waiting(void);

/* As pthread_create, for a thread that leaves every signal to the main one. */
int interrupt_start_thread(pthread_t *thread, void *(*run)(void *), void *argument);

#endif
