/* Time in state from the scheduler's events in the text of `perf script`. */
#ifndef TPROF_IMPORT_PERF_SCRIPT_SCHED_H
#define TPROF_IMPORT_PERF_SCRIPT_SCHED_H

#include "import/build/tasks.h"
#include "import/io/reader.h"
#include "import/perf_script/line.h"

/* Any sample; most mean nothing to the scheduler. */
void perf_sched_sample(struct import *import, struct tasks *tasks, const struct perf_header *header,
                       stack_id stack);

/* Any line of --show-switch-events and its kin, split where "PERF_RECORD_" starts. */
void perf_sched_record(struct tasks *tasks, struct span head, struct span record);

/* Adds the metrics wall, cpu and offcpu, if there was any switch. */
bool perf_sched_finish(struct import *import, struct tasks *tasks);

#endif
