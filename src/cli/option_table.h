/* The commands and options, which also feed --help and completion. */
#ifndef TPROF_CLI_OPTION_TABLE_H
#define TPROF_CLI_OPTION_TABLE_H

#include "cli/options.h"

struct verb_row {
    const char *name;
    const char *usage;
    const char *summary, *examples; /* marked with N_ */
};

extern const struct verb_row verb_rows[VERB_COUNT];

/* The words that something may be, by index; NULL past the last. */
typedef const char *choices(size_t index);

enum option_group {
    OPTIONS_SOURCE,
    OPTIONS_SAMPLING,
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

/* The position of the word among the choices; or -1, with an error that suggests the nearest. */
int choices_find(choices *list, const char *word, const char *complaint, struct error *error);

/* The choice that a slip of the fingers could have turned into the word, or NULL. */
const char *choices_nearest(choices *list, const char *word);

#endif
