/* What a pprof file says of itself: its sample types, its period and its comments. */
#ifndef TPROF_IMPORT_PPROF_PPROF_HEADING_H
#define TPROF_IMPORT_PPROF_PPROF_HEADING_H

#include "import/io/reader.h"
#include "import/pprof/tables.h"

struct pprof_type {
    uint64_t name, unit;
};

/* Set the first two fields and zero the rest. Sample type N becomes metric N. */
struct pprof_heading {
    struct import *import;
    struct pprof_tables *tables;

    ARRAY(struct pprof_type) types;
    bool has_metrics;
    int64_t factors[MAX_METRICS]; /* from the file's units to the metrics' */
    metric_id observations;       /* the one that counts samples, or NO_INDEX */
    bool is_in_order;             /* tprof wrote it, and nothing has rewritten it since */
    bool is_finished;             /* a recording's writer said that it was whole */

    struct pprof_type period_type;
    uint64_t period, default_type;
    string_id observations_name;
    struct map levels; /* its keys are the names of the types that are levels */
    ARRAY(uint64_t) comments;
    uint32_t comments_read;
};

/* Takes one of the profile's fields, if it belongs to the heading. False if it is damaged. */
bool pprof_heading_add(struct pprof_heading *heading, const struct protobuf_field *field);

/* Whether this sample type is the first one again. */
bool pprof_heading_repeats_first_type(const struct pprof_heading *heading,
                                      const struct protobuf_field *field);

/* These set the import's error when they fail. */

/* Acts on the comments whose strings have come. */
bool pprof_heading_read_comments(struct pprof_heading *heading);

/* Makes the metrics, unless that is done. */
bool pprof_heading_make_metrics(struct pprof_heading *heading);

/* Settles what depends on the whole file. */
void pprof_heading_finish(struct pprof_heading *heading);

void pprof_heading_free(struct pprof_heading *heading);

#endif
