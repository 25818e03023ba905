/* Lock counts, lifetimes and deadlocks as the facts of a recording. */
#ifndef TPROF_MODEL_LOCK_FACTS_H
#define TPROF_MODEL_LOCK_FACTS_H

#include "model/recording.h"

typedef void fact_listener(void *listener, const struct fact *fact);

/* Tells all that the profile has. As with samples, clear it before telling again. */
void lock_facts_tell(const struct profile *profile, fact_listener *hear, void *listener);

/* False if the fact is of some other kind, or about a function that this tprof does not know. */
bool lock_facts_take(struct profile *profile, const struct fact *fact);

#endif
