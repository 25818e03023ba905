/* The call stacks that Perfetto's traced_perf samples, and the symbols that are added later. */
#ifndef TPROF_IMPORT_PERFETTO_PERFETTO_SAMPLES_H
#define TPROF_IMPORT_PERFETTO_PERFETTO_SAMPLES_H

#include "import/perfetto/perfetto_trace.h"

perfetto_reader perfetto_read_sample, perfetto_read_symbols;
void perfetto_intern_callstacks(struct perfetto *trace, struct perfetto_callstacks *interned,
                                struct span message);
void perfetto_forget_callstacks(struct perfetto_callstacks *interned);

/* Adds the samples to the profile, once the threads have been replayed. False past a limit. */
bool perfetto_add_samples(struct perfetto *trace);
void perfetto_free_samples(struct perfetto_samples *samples);

#endif
