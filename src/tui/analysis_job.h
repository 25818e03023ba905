/*
 * An analysis made on another thread, so that the screen can go on with the old one. The profile
 * must not change while a job exists, and no other analysis may be made meanwhile.
 */
#ifndef TPROF_TUI_ANALYSIS_JOB_H
#define TPROF_TUI_ANALYSIS_JOB_H

#include "analysis/analysis.h"

struct analysis_job;

/* False where the profile is so small that waiting is better than another thread. */
bool analysis_job_is_worthwhile(const struct profile *profile);

/* NULL where it is not worthwhile, or no thread can be had. */
struct analysis_job *analysis_job_start(struct profile *profile, const struct query *query);

/* Readable once the job is done. */
int analysis_job_descriptor(const struct analysis_job *job);

/* Waits and frees the job. Returns what analysis_new would, for a query equal to the job's. */
struct analysis *analysis_job_finish(struct analysis_job *job, const struct query *query,
                                     struct error *error);

/* Waits and frees the job with its result. It takes NULL. */
void analysis_job_discard(struct analysis_job *job);

#endif
