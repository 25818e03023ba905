/* What the command line asks for, and the rules on what goes together. */
#ifndef TPROF_CLI_OPTIONS_H
#define TPROF_CLI_OPTIONS_H

#include "export/export.h"
#include "sampler/sampler.h"
#include "views/view_options.h"

enum { EXIT_USAGE = 2 };

enum verb { VERB_VIEW, VERB_RECORD, VERB_REPORT, VERB_EXPORT, VERB_COUNT };

struct options {
    enum verb verb;
    bool verb_given, help, help_keys, version;

    /* The source: files, a pid or a command. */
    ARRAY(const char *) files;
    struct sampler_options sampling;
    const char *input_format, *instr_map, *base;

    struct query query;
    bool base_time_given;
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
