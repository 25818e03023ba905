/* One run of tprof: a source fills the profile, and an output shows or writes it. */
#ifndef TPROF_CLI_RUN_H
#define TPROF_CLI_RUN_H

#include "cli/options.h"
#include "tui/tui.h"

struct run_state {
    const struct options *options;
    /* These start as the options give them. */
    struct query query;
    struct view_options view;
    struct display display;

    bool is_private; /* the source is a process, or a file that not everyone may read */
    struct profile *profile;
    struct profile *base; /* loaded first, and merged in once there is something to compare */
    struct tui *tui;      /* once the screen is open */
    struct buffer source_words, command_words;
    bool quit; /* the user has left, and wants no output */
    int status;
    struct error error;
};

void run_init(struct run_state *run, const struct options *options);

/* Also closes the screen. The status and the error stay. */
void run_free(struct run_state *run);

bool run_open_screen(struct run_state *run);

/*
 * Keeps new files private if the source is, and makes a closed pipe or a full quota an error from
 * write. A command would inherit both, so launch it first.
 */
void run_prepare_writing(const struct run_state *run);

/* Shows or writes the profile, once the source has filled it. */
bool run_finish(struct run_state *run);

/* For a user who quits during long work that need not be finished. */
void run_exit_now(void);
void run_fail_now(void);

#endif
