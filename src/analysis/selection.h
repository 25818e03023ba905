/* Which part of each sample a query's threads and time keep, on each side of a comparison. */
#ifndef TPROF_ANALYSIS_SELECTION_H
#define TPROF_ANALYSIS_SELECTION_H

#include "analysis/query.h"
#include "model/profile.h"

enum side { SIDE_NOW, SIDE_BASE, SIDE_COUNT };

/* [from, to) in the profile's clock. */
struct window {
    int64_t from, to;
};

static inline bool window_is_open(struct window window)
{
    return window.from == 0 && window.to == OPEN_END;
}

struct selection {
    bool *threads[SIDE_COUNT];
    struct window window[SIDE_COUNT]; /* 0 and OPEN_END where the query sets no limit */
    bool compared;
    bool base_is_scope;    /* the base is other threads or times of the same profile */
    bool keeps_all_stacks; /* no transform of the query drops any */
};

bool selection_init(struct selection *selection, const struct profile *profile,
                    const struct query *query, struct error *error);
void selection_free(struct selection *selection);

/* The part of `amount`, one of the sample's weights, that is kept. Adjoining windows add up. */
int64_t selection_share(const struct selection *selection, enum side side,
                        const struct sample *sample, int64_t amount);

/* Whether the slice is of a chosen thread and touches the window. */
bool selection_has_slice(const struct selection *selection, const struct slice *slice);

/* The part of a timed profile's span that is chosen. */
struct window selection_span(const struct selection *selection, const struct profile *profile);

/* Between a scope's nanoseconds from the start and the profile's clock. */
int64_t selection_clock_time(const struct profile *profile, int64_t offset);
int64_t selection_offset(const struct profile *profile, int64_t time);

/* A length in the profile's clock, in nanoseconds. */
int64_t selection_nanoseconds(const struct profile *profile, int64_t length);

/*
 * Makes the query compare a flight recorder's event with the calm before it. False, and no change,
 * if there is no event or no time before it, or if the query has a time or a base of its own.
 */
bool selection_choose_event(const struct profile *profile, struct query *query);

#endif
