/* What to sample, and how. */
#ifndef TPROF_SAMPLER_OPTIONS_H
#define TPROF_SAMPLER_OPTIONS_H

#include "base/command_line.h"
#include "sampler/tasks/selection.h"

enum engine_choice { ENGINE_AUTO, ENGINE_PTRACE, ENGINE_PERF };

enum { SAMPLER_MAX_RATE = 10000 };

struct lock_preload;

struct sampler_options {
    struct process_selection selection; /* empty if there is a command, but for `no_children` */
    bool resumes; /* it takes over from another sampler, so some of the selection may have ended */
    char *const *command; /* ends in NULL; it inherits the terminal, signal mask and dispositions */
    bool command_output_to_stderr;    /* standard output is taken by the recording */
    enum command_line_form arguments; /* of the title and of each process */
    enum engine_choice engine;
    unsigned rate;        /* samples a second */
    int64_t duration;     /* in nanoseconds; zero for no limit */
    int64_t clock_origin; /* the units_now() from which times count; zero for the start */
    bool memory;          /* sample page faults too, from the start */
    bool count_locks;     /* preload the counting library into the command */
    const struct lock_preload *preload; /* the sampler sets this for itself */
};

#endif
