/* The user's place, as functions and not as nodes, so that it survives any change. */
#ifndef TPROF_VIEWS_POSITION_H
#define TPROF_VIEWS_POSITION_H

#include "base/buffer.h"
#include "base/error.h"
#include "model/profile.h"

/* A zeroed position is nowhere. */
struct position {
    struct index_list path;  /* functions, outermost first; the last is the chosen one */
    bool rooted;             /* the path starts at a tree's root, and is not only a function */
    bool inverted;           /* that tree is the inverted one */
    struct index_list zooms; /* the depths on the path that were zoomed to, in turn */
};

void position_copy(struct position *into, const struct position *from);
void position_free(struct position *position);

/* Makes it this function alone, or nowhere for NO_INDEX. */
void position_choose(struct position *position, function_id function);

/* Takes repeats of a function out of the path. */
void position_merge_recursion(struct position *position);

/* The chosen function, or NO_INDEX. */
static inline function_id position_function(const struct position *position)
{
    return position->path.count ? ARRAY_LAST(&position->path) : NO_INDEX;
}

static inline uint32_t position_zoom_depth(const struct position *position)
{
    return position->zooms.count ? ARRAY_LAST(&position->zooms) : 0;
}

/* The zoomed path as "a;b;c", where a backslash keeps a ';' or another backslash in a name. */
void position_add_zoom(const struct position *position, const struct profile *profile,
                       struct buffer *out);

#endif
