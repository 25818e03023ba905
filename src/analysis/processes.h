/* Each process's weight, states and resident memory, in all and over time. */
#ifndef TPROF_ANALYSIS_PROCESSES_H
#define TPROF_ANALYSIS_PROCESSES_H

#include "analysis/threads.h"

#define NO_READING INT64_C(-1)

/* One process, or all those of one name. */
struct process_summary {
    process_id process;          /* the first of them; NO_PROCESS for the threads that have none */
    uint32_t processes, threads; /* how many it stands for */
    int64_t total, base;         /* in the query's metric; a base goes by the process's name */
    int64_t states[STATE_COUNT]; /* in the metric that states divide */
    int64_t throttled;
    /* Bytes at the end of the chosen time, or before it ended; NO_READING where unknown. */
    int64_t resident;

    thread_id first_thread; /* see `next_thread` */
    uint32_t first_reading; /* see `next_reading` */
};

struct processes {
    struct threads threads;
    ARRAY(struct process_summary) rows; /* those that the query keeps anything of, heaviest first */
    uint32_t *row_of_process;           /* NO_INDEX where there is none */
    uint32_t *next_thread, *next_reading; /* the same row's next, or NO_INDEX */
};

/* With `by_name`, the workers of one program are one row. */
void processes_init(struct processes *processes, const struct analysis *analysis, bool by_name);
void processes_free(struct processes *processes);

/* The row's states in each of `count` equal parts of the span. The caller frees it. */
struct state_times *processes_strip(const struct processes *processes, uint32_t row,
                                    struct window span, size_t count);

/* The most bytes that the row had in each part, or NO_READING. The caller frees it. */
int64_t *processes_memory_strip(const struct processes *processes, uint32_t row, struct window span,
                                size_t count);

#endif
