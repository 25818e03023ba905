/* Locks ranked by waiting time, each with who waited and who held it meanwhile. */
#ifndef TPROF_ANALYSIS_LOCKS_H
#define TPROF_ANALYSIS_LOCKS_H

#include "analysis/analysis.h"

/* Waiting for work is not contention, however long it lasts. */
enum lock_class { CLASS_CONTENTION, CLASS_OTHER, CLASS_IDLE, CLASS_COUNT };

enum lock_side { WAITERS, HOLDERS, LOCK_SIDES };

/* One stack, as the query has it, that waited on a lock or held it while others waited. */
struct lock_party {
    lock_id lock;
    thread_id thread; /* with `stack`, one of the samples that it stands for */
    stack_id stack;
    bool mixed;      /* the others' threads have other names */
    function_id own; /* see lock_stack.h */
    int64_t wait;
};

/* The time that one function waited while the holder was in another. */
struct lock_blame {
    lock_id lock;
    struct lock_party parties[LOCK_SIDES]; /* one stack through each */
    int64_t wait;
};

struct lock_range {
    uint32_t first, count;
};

struct lock_entry {
    lock_id lock;
    string_id first_waited_in;
    int64_t wait, base; /* counted where that can answer the query, and otherwise sampled */
    int64_t sampled;
    struct lock_figures counted; /* over the whole run; `calls` are the lock's uses */
    struct lock_range parties[LOCK_SIDES], blames;
};

/* Each list has the longest wait first; the entries within their class. */
struct lock_ranking {
    ARRAY(struct lock_entry) entries;
    ARRAY(struct lock_party) parties[LOCK_SIDES];
    ARRAY(struct lock_blame) blames;
    int64_t totals[CLASS_COUNT];
    bool narrowed; /* the query asks for part of the time or of the stacks, unlike counts */
};

void lock_ranking_init(struct lock_ranking *ranking, const struct analysis *analysis);
void lock_ranking_free(struct lock_ranking *ranking);

enum lock_class lock_class_of(enum lock_kind kind);

#endif
