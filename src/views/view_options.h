/* The options that choose a view and a place in it, and the way back from a view to options. */
#ifndef TPROF_VIEWS_VIEW_OPTIONS_H
#define TPROF_VIEWS_VIEW_OPTIONS_H

#include "views/view.h"

struct view_options {
    const struct view_type *type;
    bool type_given;      /* otherwise the screen opens on what suits the profile */
    const char *sort;     /* one of the type's, or NULL */
    const char *zoom;     /* a path as position_add_zoom writes it, or NULL */
    const char *function; /* the name of the function to choose, or NULL */
};

/* Zooms and chooses in a view that is built. */
bool view_options_apply(const struct view_options *options, struct view *view, struct error *error);

/* Appends the options of `tprof report` that print this view, each after a space. */
void view_options_add_words(const struct view *view, struct buffer *out);

#endif
