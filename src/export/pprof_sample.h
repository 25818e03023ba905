/* One pprof sample being put together: its labels, then its values, then its stack. */
#ifndef TPROF_EXPORT_PPROF_SAMPLE_H
#define TPROF_EXPORT_PPROF_SAMPLE_H

#include "export/pprof_code.h"
#include "model/recording.h"

/* Set `code` and zero the rest. */
struct pprof_sample {
    struct pprof_code *code;
    struct buffer message, label, values, locations;
    uint32_t keys[LABEL_OTHER]; /* their indexes in the file; zero until written */
};

void pprof_sample_add_thread(struct pprof_sample *sample, thread_id thread);
void pprof_sample_add_time(struct pprof_sample *sample, int64_t start, int64_t length);

/* A holder is named by the context's id, for which a FACT_HOLDER must have been written. */
void pprof_sample_add_context(struct pprof_sample *sample, context_id context);

/* The fact's labels, with those of its thread and its lock. */
void pprof_sample_add_fact(struct pprof_sample *sample, const struct fact *fact);

/* A label whose key is this string of the file; none for zero. */
void pprof_sample_add_number(struct pprof_sample *sample, uint32_t key, int64_t number);

void pprof_sample_add_value(struct pprof_sample *sample, int64_t value);

/* Writes it, and begins the next. */
void pprof_sample_write(struct pprof_sample *sample, stack_id stack);

void pprof_sample_free(struct pprof_sample *sample);

static inline bool pprof_sample_names_holder(const struct context *context)
{
    return context->holder != NO_THREAD || context->holder_stack != EMPTY_STACK;
}

#endif
