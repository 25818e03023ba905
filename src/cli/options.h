/* What the command line asks for, and the rules on what goes together. */
#ifndef TPROF_CLI_OPTIONS_H
#define TPROF_CLI_OPTIONS_H

#include "export/export.h"
#include "sampler/sampler.h"
#include "views/view_options.h"

enum { EXIT_USAGE = 2, EXIT_REGRESSION = 3 };

enum verb { VERB_VIEW, VERB_RECORD, VERB_REPORT, VERB_EXPORT, VERB_COUNT };

struct path_list {
    const char **items;
    uint32_t count, capacity;
};

struct options {
    enum verb verb;
    bool verb_given, help, help_keys, version;

    /* The source: files, a pid or a command. */
    struct path_list files, bases;
    struct sampler_options sampling;
    const char *input_format, *instr_map;

    struct query query;
    bool time_given, base_time_given;
    bool has_gate;
    double fail_above; /* in percent */
    struct view_options view;
    struct display display;
    bool ascii_given;
    const struct exporter *exporter;
    const char *output;
    bool keep_arguments;
};

void options_init(struct options *options);
void options_free(struct options *options);

/* Each fails with what was wrong with the usage. The second also fills in what was implied. */
bool options_check_source(const struct options *options, struct error *error);
bool options_complete(struct options *options, struct error *error);

static inline bool options_sample(const struct options *options)
{
    return options->sampling.pid || options->sampling.command;
}

#endif
