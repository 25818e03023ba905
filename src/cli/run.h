/* One run of tprof: a source fills the profile, and an output shows or writes it. */
#ifndef TPROF_CLI_RUN_H
#define TPROF_CLI_RUN_H

#include "cli/options.h"
#include "tui/tui.h"

struct run_state {
    const struct options *options;
    struct profile *profile;
    struct profile *base; /* loaded first, and merged in once there is something to compare */
    struct tui *tui;      /* once the screen is open */
    struct buffer source_words, command_words;
    bool quit; /* the user has left, and wants no output */
    int status;
    struct error error;
};

/* files.c and sampling.c: each fills the profile, opening the screen early for a live source. */
bool files_load_base(struct run_state *run);
bool files_load(struct run_state *run);
bool sampling_run(struct run_state *run);

/* run.c */
bool run_open_screen(struct run_state *run);

/* A closed pipe or a full quota becomes an error from write. Launch any command first. */
void run_survive_failed_writes(void);

/* Returns the exit status. */
int run_command(const struct options *options);

/* A name for a recording that no file has yet. The caller frees it. */
char *run_new_recording_name(void);

#endif
