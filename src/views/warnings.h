/* What is missing from the picture: each warning in a few words, with its cause and remedy. */
#ifndef TPROF_VIEWS_WARNINGS_H
#define TPROF_VIEWS_WARNINGS_H

#include "views/view.h"

/*
 * The weight of the stacks that are not whole, and of those that end in a function without a name.
 */
struct incomplete_stacks {
    int64_t truncated, unnamed, unsampled;
};

struct warning {
    struct buffer summary;
    const char *cause, *remedy; /* translated; NULL where the note's details say all */
    const struct note *note;    /* or NULL */
};

struct warnings {
    struct warning *items;
    uint32_t count, capacity;
};

struct incomplete_stacks warnings_count_incomplete(const struct analysis *analysis);

/* The gravest first. */
struct warnings warnings_list(const struct analysis *analysis,
                              const struct incomplete_stacks *incomplete);
void warnings_free(struct warnings *warnings);

#endif
