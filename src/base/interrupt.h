/* SIGINT, SIGTERM, SIGHUP and SIGQUIT as a request to finish cleanly, which poll can wait for. */
#ifndef TPROF_BASE_INTERRUPT_H
#define TPROF_BASE_INTERRUPT_H

#include "base/error.h"

#include <pthread.h>

/* Starts catching them; a second call does nothing. One that nohup ignores stays ignored. */
bool interrupt_catch(struct error *error);

/* Readable from the first signal until interrupt_forget. */
int interrupt_descriptor(void);

/* The first signal, or zero. */
int interrupt_signal(void);

/* Whether it came from the terminal, which then sent it to the whole job. */
bool interrupt_was_typed(void);

void interrupt_forget(void);

/* As pthread_create, for a thread that leaves every signal to the main one. */
int interrupt_start_thread(pthread_t *thread, void *(*run)(void *), void *argument);

#endif
