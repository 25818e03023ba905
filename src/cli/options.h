/* What the command line asks for, and the rules on what goes together. */
#ifndef TPROF_CLI_OPTIONS_H
#define TPROF_CLI_OPTIONS_H

#include "export/export.h"
#include "flight/flight.h"
#include "sampler/sampler.h"
#include "views/view_options.h"

enum { EXIT_USAGE = 2, EXIT_REGRESSION = 3 };

enum verb { VERB_VIEW, VERB_RECORD, VERB_REPORT, VERB_EXPORT, VERB_COUNT };

enum report_format { FORMAT_TEXT, FORMAT_JSON, FORMAT_MARKDOWN };

struct path_list {
    const char **items;
    uint32_t count, capacity;
};

struct options {
    enum verb verb;
    bool opens; /* the verb was view, though without a terminal it has become report */
    bool verb_given, help, help_keys, version;

    /* The source: files, processes or a command; or else the user is to choose from a list. */
    bool lists_processes;
    struct path_list files, bases;
    struct sampler_options sampling;
    struct flight_options flight;
    const char *input_format, *instr_map, *sysroot;

    struct query query;
    bool time_given, base_time_given;
    bool has_gate;
    double fail_above; /* in percent */
    struct view_options view;
    struct display display;
    enum report_format format;
    bool ascii_given;
    const struct exporter *exporter;
    const char *output;
    bool keep_arguments;
};

void options_init(struct options *options);
void options_free(struct options *options);

/* Adds "4121", "4121,4122", what pgrep prints, or a name, to the processes to attach to. */
bool options_add_processes(struct options *options, const char *text, struct error *error);

/* Each fails with what was wrong with the usage. They also fill in what was implied. */
bool options_check_source(struct options *options, struct error *error);
bool options_complete(struct options *options, struct error *error);

static inline bool options_attach(const struct options *options)
{
    return !selection_is_empty(&options->sampling.selection);
}

static inline bool options_sample(const struct options *options)
{
    return options_attach(options) || options->sampling.command || options->lists_processes;
}

#endif
