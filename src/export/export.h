/* Writing what a query keeps, in the formats that other tools read. */
#ifndef TPROF_EXPORT_EXPORT_H
#define TPROF_EXPORT_EXPORT_H

#include "analysis/analysis.h"

#include <stdio.h>

struct exporter {
    const char *name;
    const char *description; /* marked with N_ */
    const char *extension;   /* such as ".svg" */
    bool binary;             /* not for a terminal */
    bool compares;           /* it shows a comparison; the others hold only the later side */
    /* Failed writes need no check, since the stream remembers them; stop early on ferror. */
    bool (*write)(FILE *out, const struct analysis *analysis, struct error *error);
};

/* NULL past the last, or for an unknown name. */
const struct exporter *export_at(size_t index);
const struct exporter *export_find(const char *name);

/* "-" is standard output. A file appears whole or not at all. */
bool export_write(const struct exporter *exporter, const struct analysis *analysis,
                  const char *path, struct error *error);

/* Whether the user has to be told that the file lacks the base of a comparison. */
static inline bool export_drops_base(const struct exporter *exporter,
                                     const struct analysis *analysis)
{
    return analysis->selection.compared && !exporter->compares;
}

/* Other tools know marks for kernel, inlined and JIT frames, and for no others. */
const char *export_mark(const struct frame *frame);

/* Appends the name that tells the frame's function from any other, and its mark. */
void export_add_name(struct buffer *out, const struct profile *profile, const struct frame *frame);

/* What a format spells out from the root: each distinct stack, or that of each sample. */
enum spelling { SPELLS_STACKS, SPELLS_SAMPLES };

/*
 * Refuses very deep calls with weight at every level, which would take the square of their depth.
 */
bool export_check_size(const struct analysis *analysis, enum spelling spelling,
                       struct error *error);

extern const struct exporter folded_exporter;
extern const struct exporter svg_exporter;
extern const struct exporter pprof_exporter;
extern const struct exporter speedscope_exporter;
extern const struct exporter calltree_exporter;
extern const struct exporter trace_event_exporter;

#endif
