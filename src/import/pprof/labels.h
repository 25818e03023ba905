/* What the labels of a pprof sample say: its thread, time, state and lock, or a fact. */
#ifndef TPROF_IMPORT_PPROF_LABELS_H
#define TPROF_IMPORT_PPROF_LABELS_H

#include "import/pprof/tables.h"
#include "model/recording.h"

struct pprof_holder {
    thread_id thread;
    stack_id stack;
};

/* Set `tables` and zero the rest. */
struct pprof_labels {
    struct pprof_tables *tables;

    /* Of the present sample. A label of the scheme that it lacks has an empty key. */
    struct label known[LABEL_OTHER];
    ARRAY(struct label) others;
    ARRAY(struct label) late_weights;
    bool has_any;

    ARRAY(uint8_t) meanings; /* by string, its place among the keys plus one, or zero */
    ARRAY(struct pprof_holder) holders;
    struct map holder_of_id;
};

/* Begins a sample, and takes one of its labels. False if that is damaged. */
void pprof_labels_clear(struct pprof_labels *labels);
bool pprof_labels_add(struct pprof_labels *labels, struct span message);

static inline bool pprof_labels_have(const struct pprof_labels *labels, enum recording_key key)
{
    return labels->known[key].key != EMPTY_STRING;
}

/* Sets the sample's thread, time and context. */
void pprof_labels_describe(struct pprof_labels *labels, bool in_base, struct sample *sample);

/* For a sample with LABEL_FACT. False for a kind of fact that this tprof does not know. */
bool pprof_labels_take_fact(struct pprof_labels *labels, stack_id stack);

void pprof_labels_free(struct pprof_labels *labels);

#endif
