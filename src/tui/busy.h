/*
 * The screen while the main thread works on a large profile. After a tenth of a second another
 * thread takes the terminal: it shows the last picture, the help and what is typed into a prompt,
 * follows resizes, and quits. Other keys wait for the result. That thread never reads the
 * workspace.
 */
#ifndef TPROF_TUI_BUSY_H
#define TPROF_TUI_BUSY_H

#include "tui/commands.h"

#include <stdatomic.h>

enum busy_work {
    BUSY_COMMAND,
    BUSY_PREVIEW, /* of a prompt, which stays open */
    BUSY_SAVING,  /* quitting waits for it */
    BUSY_JOB,     /* see busy_wait */
};

/* `exit_now` is as in tui_setup. */
struct busy *busy_new(struct tui *tui, void (*exit_now)(void));
void busy_free(struct busy *busy);

/* Between these the main thread must not draw or take keys. A second begin ends the first. */
void busy_begin(struct busy *busy, enum busy_work work);
void busy_end(struct busy *busy);

/*
 * Waits for a job's descriptor. The workspace is free meanwhile, so the cursor moves too. False if
 * the user gives up.
 */
bool busy_wait(struct tui *tui, int descriptor);

/* True while the text of a preview has been changed again, so that its result is of no use. */
const atomic_bool *busy_obsolete(const struct busy *busy);

/* Takes the keys that wait, and then the terminal's. */
bool busy_take_key(struct busy *busy, struct key *key);
bool busy_has_keys(const struct busy *busy);

/* A whole picture has replaced the notice, so that alone calls for no other. */
void busy_note_drawn(struct busy *busy);

/* Ends the program, unless something has to be finished first. */
void busy_try_exit(const struct busy *busy);

#endif
