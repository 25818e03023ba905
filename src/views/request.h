/* A view asked for by name, as options give it, and the command line that asks for one. */
#ifndef TPROF_VIEWS_REQUEST_H
#define TPROF_VIEWS_REQUEST_H

#include "views/view.h"

struct request {
    const struct view_type *type;
    bool type_given;      /* otherwise the screen opens on what suits the profile */
    const char *sort;     /* one of the type's, or NULL */
    const char *zoom;     /* a path as spot_add_zoom writes it, or NULL */
    const char *function; /* the name of the function to choose, or NULL */
};

/* Zooms and chooses in a view that is built. */
bool request_apply(const struct request *request, struct view *view, struct error *error);

/* Appends the options of `tprof report` that print this view, each after a space. */
void request_add_options(const struct view *view, struct buffer *out);

#endif
