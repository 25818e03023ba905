/* The colours of a flame graph's frames, in the palettes that people know from flamegraph.pl. */
#ifndef TPROF_EXPORT_SVG_COLORS_H
#define TPROF_EXPORT_SVG_COLORS_H

#include "analysis/analysis.h"

struct rgb {
    int red, green, blue;
};

struct svg_colors {
    const struct analysis *analysis;
    bool is_off_cpu;
    double largest_change; /* of the nodes noted so far */
};

struct svg_colors svg_colors_for(const struct analysis *analysis);

/* A comparison's colours are relative to the largest change, so note every node before asking. */
void svg_colors_note(struct svg_colors *colors, node_id node);
struct rgb svg_colors_fill(const struct svg_colors *colors, node_id node);

/* The node's change from the base, as a part of the whole. */
double svg_colors_change(const struct svg_colors *colors, node_id node);

#endif
