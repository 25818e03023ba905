/* A line on the terminal while a slow file loads, and q to give up. It needs no curses. */
#ifndef TPROF_TUI_PROGRESS_H
#define TPROF_TUI_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

/* Set the first field and zero the rest. */
struct progress {
    void (*exit_now)(void); /* called from a signal handler, for a q after the file's last byte */
    int64_t began, drawn;
};

/*
 * Call it often; it shows nothing for the first half second, or where standard error is no
 * terminal. `size` is zero where unknown. False once the user has pressed q.
 */
bool progress_update(struct progress *progress, const char *name, uint64_t done, uint64_t size);

/* The descriptor that q would come from, or -1. */
int progress_descriptor(void);

/* Removes the line and gives the terminal back. */
void progress_end(struct progress *progress);

#endif
