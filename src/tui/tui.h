/* The screen. Its caller feeds the profile, and lends it the main thread between feeds. */
#ifndef TPROF_TUI_TUI_H
#define TPROF_TUI_TUI_H

#include "tui/live.h"

struct tui_setup {
    const struct query *query;
    const struct view_options *options;
    struct display display;
    /* How a command line names the source, and what follows its "--" or NULL; both borrowed. */
    const char *source_words, *command_words;
    /* Ends the program from any thread, so that quitting need not wait for work. May be NULL. */
    void (*exit_now)(void);
};

struct tui;

/* Fails, leaving the terminal as it was, if the query does not fit the profile. */
struct tui *tui_open(struct profile *profile, const struct tui_setup *setup, struct error *error);
void tui_close(struct tui *tui);

/*
 * Runs the screen until the descriptor is readable and more data is wanted; the caller may then
 * change the profile. False when the user or a signal ends it, which is the only end for -1.
 */
bool tui_wait(struct tui *tui, int descriptor);

void tui_set_status(struct tui *tui, enum tui_status status);

/* Lets a key ask for page faults to be sampled too, and tells whether it has. */
void tui_offer_memory(struct tui *tui);
bool tui_wants_memory(const struct tui *tui);

/* Shows a message in place of the footer until the next key. */
PRINTF_LIKE(2) void tui_tell(struct tui *tui, const char *format, ...);

/* The table of keys, as the help screen has it. */
void tui_write_keys(FILE *out);

#endif
