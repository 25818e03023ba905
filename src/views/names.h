/* A function's name on a line: coloured and tagged by its kind, marked if it matches. */
#ifndef TPROF_VIEWS_NAMES_H
#define TPROF_VIEWS_NAMES_H

#include "views/view.h"

/* In at most `width` cells; a report gets it whole. */
void names_add_frame(struct line *line, const struct view *view, frame_id frame, size_t width);
void names_add_function(struct line *line, const struct view *view, function_id function,
                        size_t width);

/* The same in an ink of the caller's, and never more than `width` cells, in a report either. */
void names_add_inked(struct line *line, const struct view *view, frame_id frame, size_t width,
                     enum ink ink);

/* The cells that the frame's name needs whole, or shortened but still telling. */
size_t names_whole_width(const struct view *view, frame_id frame);
size_t names_brief_width(const struct view *view, frame_id frame);

/* "leaf < caller < ...": a node, and as many of its callers below `top` as fit before `end`. */
void names_add_callers(struct line *line, const struct view *view, node_id leaf, node_id top,
                       size_t end);

/* In "worker > pthread_cond_wait > __futex_wait_common > futex_wait", the last two say least. */
bool names_is_internal(const struct view *view, frame_id frame);

/* A detail line: the name, and as far as there is room its file and module, then `figures`. */
void names_add_detail(struct line *line, const struct view *view, frame_id frame,
                      const struct line *figures);

/* The JSON members `kind`, `owner` where names collide, and `matched` while there is a search. */
void names_write_kind(struct json_writer *json, const struct view *view, frame_id frame);

/* The thread's name, or what is known of it. It needs no freeing. */
const char *names_of_thread(const struct profile *profile, thread_id thread);

#endif
