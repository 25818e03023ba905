/* What the records in the rings mean: samples, and the births, execs and mappings between them. */
#ifndef TPROF_SAMPLER_PERF_RECORDS_H
#define TPROF_SAMPLER_PERF_RECORDS_H

#include "sampler/perf/ring.h"
#include "sampler/tasks/task.h"

/*
 * What every sample holds after its thread and time. One of a fault adds its address and page size.
 */
#define RECORDS_SAMPLE_TYPE \
    (PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)

struct perf_sample {
    int64_t period;
    uint64_t address, page_size; /* zero unless they were asked for */
    struct span kernel_chain;
    bool has_user_part;
    struct snapshot snapshot;
    bool is_filled; /* the stack may go on past its copy */
};

/* The thread that a record is about; for a fork, the new one. */
struct task_id records_task(const struct ring_record *record);
struct task_id records_parent(const struct ring_record *fork);
uint64_t records_lost_count(const struct ring_record *lost);

/* The sample points into the record. */
void records_read_sample(const struct ring_record *record, uint64_t type,
                         struct perf_sample *sample);

/* Unwinds a sample's user part. What its runtime has to add is read now, into `room`. */
struct stack_result records_read_stack(struct task *task, struct perf_sample *sample,
                                       struct buffer *room);

/* `caller` with the sample's frames in the kernel. */
stack_id records_call_kernel(struct collection *collection, stack_id caller,
                             const struct perf_sample *sample);

/* Applies a change of name, an exec or a mapping to the thread that it is about. */
void records_apply_name(struct collection *collection, struct task *task,
                        const struct ring_record *record);
void records_apply_mapping(struct task *task, const struct ring_record *record);

#endif
