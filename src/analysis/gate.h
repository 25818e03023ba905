/* Whether a comparison shows a regression, for --fail-above. */
#ifndef TPROF_ANALYSIS_GATE_H
#define TPROF_ANALYSIS_GATE_H

#include "analysis/change.h"

/* In the comparison's own mode; see change_value. */
struct regression {
    function_id function; /* NO_INDEX for the total */
    struct change change;
    bool of_self;  /* `change` is of its own weight, which grew enough without its callees */
    double growth; /* in percent of the base's total; infinite where that is zero */
    enum noise noise;
};

struct gate {
    bool failed;
    bool total_failed;
    struct regression total; /* whether or not it failed */
    /*
     * The innermost that failed: first by their own weight, then with their callees; the largest
     * first. If none did by its own weight, the one that grew most comes last, as NOISE_WITHIN.
     */
    ARRAY(struct regression) functions;
};

/*
 * The total or a function fails if it grew by more than `percent` of the base's total, unless that
 * is within noise. With several runs on a side, each function's own spread counts as noise.
 */
void gate_init(struct gate *gate, const struct analysis *analysis, double percent);
void gate_free(struct gate *gate);

#endif
