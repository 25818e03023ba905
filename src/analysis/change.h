/* The change from the base of a comparison, and whether sampling alone could explain it. */
#ifndef TPROF_ANALYSIS_CHANGE_H
#define TPROF_ANALYSIS_CHANGE_H

#include "analysis/analysis.h"

/* The weights of one thing on both sides, and the observations behind them. */
struct change {
    int64_t now, base, seen, base_seen;
};

enum noise { NOISE_UNKNOWN, NOISE_WITHIN, NOISE_BEYOND };

struct change change_of_total(const struct tally *tally);
struct change change_of_self(const struct tally *tally);

/* As a difference of shares (0.05 is five points), or of amounts. */
double change_size(const struct analysis *analysis, struct change change, bool as_shares);

/* Within noise means within three standard deviations of the two counts. */
enum noise change_noise(const struct analysis *analysis, struct change change, bool as_shares);

/* Whether both sides have times, and one is longer by over a tenth: amounts would mislead. */
bool change_needs_shares(const struct analysis *analysis);

#endif
