/* Sampling page faults, for the metrics `resident` and `faults`. */
#ifndef TPROF_SAMPLER_MEMORY_FAULTS_H
#define TPROF_SAMPLER_MEMORY_FAULTS_H

#include "sampler/tasks/engine.h"
#include "sampler/tasks/process_set.h"

struct faults;

/* Begins with the set's present members. NULL, with a note that says why, if it cannot. */
struct faults *faults_open(struct collection *collection, const struct process_set *set,
                           bool is_launched);
void faults_close(struct faults *faults);

/* As an engine's. */
void faults_collect(struct faults *faults);
void faults_list_waits(const struct faults *faults, struct engine_waits *waits);

/* Call it in each tick. It counts the pages of processes that are due. */
void faults_count(struct faults *faults);

/* Adds samples for what has changed since the last time. */
void faults_settle(struct faults *faults);

#endif
