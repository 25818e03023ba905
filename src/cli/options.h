/* The command line, parsed. */
#ifndef TPROF_CLI_OPTIONS_H
#define TPROF_CLI_OPTIONS_H

#include "export/export.h"
#include "sampler/sampler.h"
#include "views/request.h"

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
    struct request request;
    struct display display;
    bool ascii_given;
    const struct exporter *exporter;
    const char *output;
};

/* The options borrow from argv. On failure the error says what was wrong with the usage. */
bool options_parse(struct options *options, int argc, char *const *argv, struct error *error);
void options_free(struct options *options);

static inline bool options_sample(const struct options *options)
{
    return options->sampling.pid || options->sampling.command;
}

#endif
