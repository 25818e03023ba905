/* Fitting the names of C++, Rust, Java, Go and Python functions into few cells. */
#ifndef TPROF_VIEWS_DRAW_SHORTEN_H
#define TPROF_VIEWS_DRAW_SHORTEN_H

#include "base/buffer.h"

/*
 * Replaces `out` with the name in at most `width` cells. As far as needed it loses its place, its
 * arguments, its template parameters, its leading scopes and then a piece, for which `ellipsis`
 * stands.
 */
void shorten(struct buffer *out, struct span name, size_t width, const char *ellipsis);

/* The cells that the name needs without arguments, template parameters or outer scopes. */
size_t shorten_brief_width(struct span name);

#endif
