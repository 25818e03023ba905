/* Starting a command, which waits at a gate until the sampler is ready for it. */
#ifndef TPROF_SAMPLER_LAUNCH_H
#define TPROF_SAMPLER_LAUNCH_H

#include "base/buffer.h"
#include "base/error.h"
#include "model/notes.h"
#include "sampler/options.h"

#include <signal.h>

/* What the command inherits from tprof, although the helper between them has changed it. */
struct inheritance {
    sigset_t blocked;
    struct sigaction on_child;
};

/*
 * Whether there is such a program to execute, so that a typing mistake fails early.
 * `path` becomes its file.
 */
bool launch_check(const char *program, struct buffer *path, struct error *error);

/* Forks the command, which waits on the socket `gate` and ends if that closes first. */
pid_t launch_fork(const struct sampler_options *options, const struct inheritance *inheritance,
                  int gate);

/* Lets the command run, from the other end of the gate, and waits for its exec. */
bool launch_release(int gate, const char *program, struct error *error);

/*
 * Adds a note for each way in which the command's end was not a plain success. `status` is as from
 * waitpid, and `left_running` counts the descendants that outlive it.
 */
void launch_note_end(struct notes *notes, const char *program, int status, unsigned left_running);

#endif
