/* The user's place, as functions and not as nodes, so that it survives any change. */
#ifndef TPROF_VIEWS_SPOT_H
#define TPROF_VIEWS_SPOT_H

#include "base/buffer.h"
#include "base/error.h"
#include "model/profile.h"

/* A zeroed spot is nowhere. */
struct spot {
    struct index_list path;  /* functions, outermost first; the last is the chosen one */
    bool rooted;             /* the path starts at a tree's root, and is not only a function */
    bool inverted;           /* that tree is the inverted one */
    struct index_list zooms; /* the depths on the path that were zoomed to, in turn */
};

void spot_copy(struct spot *into, const struct spot *from);
void spot_free(struct spot *spot);

/* Makes it this function alone, or nowhere for NO_INDEX. */
void spot_choose(struct spot *spot, function_id function);

/* The chosen function, or NO_INDEX. */
static inline function_id spot_function(const struct spot *spot)
{
    return spot->path.count ? ARRAY_LAST(&spot->path) : NO_INDEX;
}

static inline uint32_t spot_zoom_depth(const struct spot *spot)
{
    return spot->zooms.count ? ARRAY_LAST(&spot->zooms) : 0;
}

/* The zoomed path as "a;b;c", where a backslash keeps a ';' or another backslash in a name. */
void spot_add_zoom(const struct spot *spot, const struct profile *profile, struct buffer *out);

#endif
