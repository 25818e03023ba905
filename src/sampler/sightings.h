/* Where a thread was seen running, or seen asleep, and how much each sighting counts. */
#ifndef TPROF_SAMPLER_SIGHTINGS_H
#define TPROF_SAMPLER_SIGHTINGS_H

#include "model/profile.h"

/* A thread on a CPU is seen at a point in time, a sleeper for a stretch. */
struct sighting {
    int64_t start, length;
    int64_t weight; /* against the others of its kind */
    int64_t share;  /* against all, in the amount being paid */
    stack_id stack;
    context_id context;
    bool is_brief; /* the thread was restless before and after */
};

struct sightings {
    ARRAY(struct sighting) list;          /* since the last settlement */
    struct sighting latest, latest_brief; /* their stacks are empty before the first */
    int64_t brief_time; /* that was spent in restless spells, and is not yet paid */
};

void sightings_add(struct sightings *sightings, struct sighting sighting);

/* Takes those that start at `since` or later to be from a restless spell. */
void sightings_mark_brief(struct sightings *sightings, int64_t since);

/* What stands for time in which nothing was seen. */
struct sighting sightings_unsampled(struct profile *profile);

/*
 * The time of restless spells that is now to be paid, for which it makes sure of a brief sighting.
 * Spells in which nothing was ever seen wait until they pass `patience`, and are then [unsampled].
 */
int64_t sightings_take_brief_time(struct sightings *sightings, struct profile *profile, int64_t now,
                                  int64_t patience);

/*
 * Sets the shares. Brief runs and sleeps often end before they are caught, and long ones never do.
 * So the brief sightings, however few, share their part of the whole, and the others the rest.
 */
void sightings_balance(struct sightings *sightings, int64_t brief_part, int64_t whole);

#endif
