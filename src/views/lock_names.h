/* Locks and deadlocks in words. */
#ifndef TPROF_VIEWS_LOCK_NAMES_H
#define TPROF_VIEWS_LOCK_NAMES_H

#include "analysis/locks.h"
#include "base/units.h"
#include "views/view.h"

/* Appends the variable, or else the address. */
void lock_names_add(struct buffer *out, const struct profile *profile, lock_id lock);

/* The same, with "in FUNCTION" after an address: where it was first waited on. */
void lock_names_add_placed(struct buffer *out, const struct view *view,
                           const struct lock_entry *entry);

/* Appends "starve waited 2.90s for table_lock while hog was in slow_flush". */
void lock_names_add_blame(struct buffer *out, const struct view *view,
                          const struct lock_blame *blame);

/* Appends "alice (4121) holds a and wants b", for the deadlock's link of this number. */
void lock_names_add_link(struct buffer *out, const struct profile *profile,
                         struct deadlock deadlock, uint32_t index);

/* The lock that this link holds: the one that the link before it wants. */
lock_id lock_names_held(const struct profile *profile, struct deadlock deadlock, uint32_t index);

/* Appends one line that announces the profile's deadlocks. False if it has none. */
bool lock_names_add_banner(const struct profile *profile, struct buffer *out);

#endif
