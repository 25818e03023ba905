/* The commands and options, which also feed --help and completion. */
#ifndef TPROF_CLI_OPTION_TABLE_H
#define TPROF_CLI_OPTION_TABLE_H

#include "cli/choices.h"
#include "cli/options.h"

struct verb_row {
    const char *name;
    const char *usage;
    const char *summary, *examples; /* marked with N_ */
};

extern const struct verb_row verb_rows[VERB_COUNT];

enum option_group {
    OPTIONS_SOURCE,
    OPTIONS_SAMPLING,
    OPTIONS_FLIGHT,
    OPTIONS_QUERY,
    OPTIONS_OUTPUT,
    OPTIONS_OTHER,
    OPTION_GROUP_COUNT
};

struct option_row {
    const char *name;
    char letter;          /* or zero */
    const char *argument; /* its name in help, or NULL for none */
    enum option_group group;
    unsigned verbs; /* a bit for each command that takes it */
    bool (*take)(struct options *options, const char *value, int variant, struct error *error);
    int variant;
    choices *values;  /* or NULL */
    const char *help; /* marked with N_ */
};

/* NULL past the last. */
const struct option_row *option_row_at(size_t index);

choices verb_names, option_names;

#endif
