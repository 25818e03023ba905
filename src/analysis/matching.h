/* Patterns against a profile's names: once per name, never per node. */
#ifndef TPROF_ANALYSIS_MATCHING_H
#define TPROF_ANALYSIS_MATCHING_H

#include "base/pattern.h"
#include "model/profile.h"

/*
 * By function, or by thread, whether it matches; a NULL pattern matches all. The caller frees the
 * result, which is NULL for a pattern that backtracks without end.
 */
bool *matching_functions(const struct profile *profile, const struct pattern *pattern,
                         struct error *error);
bool *matching_threads(const struct profile *profile, const struct pattern *pattern,
                       struct error *error);

/* By thread, whether its process matches: by its whole pid, its name or its command line. */
bool *matching_processes(const struct profile *profile, const struct pattern *pattern,
                         struct error *error);

/* A pattern for this function and no other. */
struct pattern *matching_only_function(const struct profile *profile, function_id function,
                                       struct error *error);

/* A pattern for the threads marked in `chosen`: by name where that is exact, otherwise by tid. */
struct pattern *matching_only_threads(const struct profile *profile, const bool *chosen,
                                      struct error *error);

/* The same for one thread. */
struct pattern *matching_only_thread(const struct profile *profile, thread_id thread,
                                     struct error *error);

/* A pattern for one process, or for all the processes of its name. */
struct pattern *matching_only_process(const struct profile *profile, process_id process,
                                      bool with_namesakes, struct error *error);

#endif
