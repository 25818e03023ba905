/* The lines above every view: what is shown, what was done to it, and how far to trust it. */
#ifndef TPROF_VIEWS_HEADING_H
#define TPROF_VIEWS_HEADING_H

#include "views/warnings.h"

/* The source and its totals. `status`, such as "live", may be NULL. */
void heading_add_source(struct line *line, const struct view *view, const char *status);

/* Threads, time, transforms, the base, the zoom and the search; nothing if there are none. */
void heading_add_trail(struct line *line, const struct view *view);

/* What is missing from the picture; nothing if it is whole. */
void heading_add_trust(struct line *line, const struct view *view,
                       const struct incomplete_stacks *incomplete);

#endif
