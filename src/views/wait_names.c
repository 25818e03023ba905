#include "views/wait_names.h"

#include "views/lock_names.h"

void wait_names_add(struct buffer *out, const struct profile *profile,
                    const struct wait_entry *entry)
{
    if (entry->what.name == EMPTY_STRING && entry->lock != NO_LOCK)
        lock_names_add(out, profile, entry->lock);
    else
        buffer_add(out, profile_span(profile, entry->what.name));
}
