/* What a flame graph's SVG holds: rectangles with titles. */
#ifndef TPROF_IMPORT_SVG_SVG_DRAWING_H
#define TPROF_IMPORT_SVG_SVG_DRAWING_H

#include "import/io/reader.h"

/* Coordinates are in any one unit for each axis. */
struct svg_box {
    int64_t x, y, width;
    string_id title;
    string_id start, weight; /* exact figures, which tprof's own graphs have */
    string_id mark;          /* of its kind, likewise */
    uint64_t line;
};

struct svg_drawing {
    ARRAY(struct svg_box) boxes;
    struct string_pool texts;
    string_id heading;
    string_id metric, unit; /* of the exact figures; empty where there are none */
};

/* The drawing must be freed even if this fails. */
bool svg_drawing_read(struct svg_drawing *drawing, struct import *import);
void svg_drawing_free(struct svg_drawing *drawing);

/* Where the document starts, below any prompt or banner; NULL if it is no SVG. */
const char *svg_drawing_start(struct span head);

#endif
