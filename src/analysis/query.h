/* What is asked of a profile. It holds patterns and names, not rows, so it outlives any of them. */
#ifndef TPROF_ANALYSIS_QUERY_H
#define TPROF_ANALYSIS_QUERY_H

#include "base/array.h"
#include "base/pattern.h"

#define DEFAULT_THRESHOLD 1.0
#define OPEN_END INT64_MAX

enum transform_kind { TRANSFORM_FOCUS, TRANSFORM_EXCLUDE, TRANSFORM_HIDE, TRANSFORM_FOLD };

struct transform {
    enum transform_kind kind;
    struct pattern *pattern; /* NULL for every function */
};

/* A choice of processes, threads and time. */
struct scope {
    struct pattern *threads;   /* NULL for all */
    int64_t from, to;          /* nanoseconds from the profile's start; 0 and OPEN_END for all */
    struct pattern *processes; /* NULL for all */
};

enum grouping {
    GROUP_NONE,
    GROUP_BY_THREAD,
    GROUP_BY_THREAD_NAME,
    GROUP_BY_PROCESS,
    GROUP_BY_PROCESS_NAME
};

static inline bool grouping_is_by_process(enum grouping grouping)
{
    return grouping == GROUP_BY_PROCESS || grouping == GROUP_BY_PROCESS_NAME;
}

struct query {
    char *metric; /* NULL for the profile's own choice */
    struct scope scope;
    bool has_base_scope; /* compare with another part of the same profile */
    struct scope base_scope;
    enum grouping grouping;
    bool native; /* keep an interpreter's own frames between a script's */
    ARRAY(struct transform) transforms;

    /* These shape what is shown, and may change under an analysis. */
    struct pattern *search; /* see analysis_search */
    double threshold;       /* in percent */
    uint32_t top;           /* zero for each view's own number of rows */
};

void query_init(struct query *query);
void query_copy(struct query *copy, const struct query *query);
void query_free(struct query *query);

/* These take over the caller's share of the pattern. */
void query_add_transform(struct query *query, enum transform_kind kind, struct pattern *pattern);
void query_set_search(struct query *query, struct pattern *pattern);
void scope_set_threads(struct scope *scope, struct pattern *pattern);
void scope_set_processes(struct scope *scope, struct pattern *pattern);

void query_set_metric(struct query *query, const char *name);

/* Whether a transform leaves whole stacks out. */
bool query_drops_stacks(const struct query *query);

/* Whether it asks for part of what a thread did: some of its time or some of its stacks. */
bool query_cuts_threads(const struct query *query);

/* Makes the present scope the base. */
void query_mark_base(struct query *query);

static inline bool scope_limits_time(const struct scope *scope)
{
    return scope->from > 0 || scope->to != OPEN_END;
}

/* Reads and writes "FROM:TO" in seconds, where either may be empty. */
bool scope_parse_time(struct scope *scope, const char *text, struct error *error);
void scope_add_time(const struct scope *scope, struct buffer *out);

/* Reads a percentage from 0 to 100. */
bool query_parse_threshold(struct query *query, const char *text, struct error *error);

#endif
