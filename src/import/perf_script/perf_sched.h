/* Time in state from the scheduler's events in the text of `perf script`. */
#ifndef TPROF_IMPORT_PERF_SCRIPT_PERF_SCHED_H
#define TPROF_IMPORT_PERF_SCRIPT_PERF_SCHED_H

#include "import/build/sched_log.h"
#include "import/io/reader.h"
#include "import/perf_script/perf_line.h"

/* Any sample; most mean nothing to the scheduler. */
void perf_sched_sample(struct import *import, struct sched_log *sched,
                       const struct perf_header *header, stack_id stack);

/* Any line of --show-switch-events and its kin, split where "PERF_RECORD_" starts. */
void perf_sched_record(struct sched_log *sched, struct span head, struct span record);

/* The same from its fields: the task, its name and the time are taken from the header. */
void perf_sched_switch(struct sched_log *sched, const struct perf_header *header, bool is_in,
                       bool preempted);

/* Adds the metrics wall, cpu and offcpu, if there was any switch. */
bool perf_sched_finish(struct import *import, struct sched_log *sched);

#endif
