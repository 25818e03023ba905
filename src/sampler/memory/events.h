/* The perf events for page faults: one takes stacks, and the other many more addresses. */
#ifndef TPROF_SAMPLER_MEMORY_EVENTS_H
#define TPROF_SAMPLER_MEMORY_EVENTS_H

#include "sampler/perf/records.h"

struct fault_events {
    struct rings rings;
    struct perf_event_attr stack, address;
};

/* Chooses the events and opens their rings. False, with errno set, if it cannot. */
bool fault_events_init(struct fault_events *events);

/* Opens them on each thread and CPU, and appends the descriptors. False if some are missing. */
bool fault_events_open(const struct fault_events *events, const struct collection *collection,
                       const struct process *process, bool wakes_at_each_stack,
                       struct index_list *descriptors);

/* These reach the events that were inherited too. */
void fault_events_enable(const struct index_list *descriptors, bool is_enabled);
void fault_events_close(struct index_list *descriptors);

/* False for a sample that has only its address. */
bool fault_events_read(const struct fault_events *events, const struct ring_record *record,
                       struct perf_sample *sample);

#endif
