/* A frame as a coloured box, for the icicle and the chart. */
#ifndef TPROF_VIEWS_FRAME_BOX_H
#define TPROF_VIEWS_FRAME_BOX_H

#include "views/view.h"

struct frame_box {
    frame_id frame;
    size_t width;
    enum ink ink;
    const char *sign;   /* before the name, such as "+" */
    const char *figure; /* after it, where there is room */
};

/* By kind or by name. Boxes side by side or above each other differ in `row` or `index` by one. */
enum ink frame_box_ink(const struct view *view, frame_id frame, uint32_t row, uint32_t index);

/* Fills exactly its width. One that is too narrow for a name is shaded. */
void frame_box_add(struct line *line, const struct view *view, const struct frame_box *box);

/* Fills a box of this ink up to a column. */
void frame_box_fill(struct line *line, const struct view *view, enum ink ink, size_t end);

/* A word on a patch of colour, and such a key for each of the kinds, which are bits. */
void frame_box_add_key(struct line *line, enum ink ink, const char *text);
void frame_box_add_legend(struct line *line, const struct view *view, unsigned present);

#endif
