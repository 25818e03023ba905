/* What a thread was blocked on, in words. */
#ifndef TPROF_VIEWS_WAIT_NAMES_H
#define TPROF_VIEWS_WAIT_NAMES_H

#include "analysis/waits.h"
#include "views/view.h"

/* Appends the object, such as a path or a lock's variable; nothing if only its kind is known. */
void wait_names_add(struct buffer *out, const struct profile *profile,
                    const struct wait_entry *entry);

#endif
