/*
 * The change of one row from the base of a comparison, and whether noise could explain it. Every
 * figure and verdict is in one mode; analysis->comparison.mode is the one to use unless asked.
 */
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

/* The spelling in JSON: "amount", "share" or "rate". */
const char *change_mode_code(enum change_mode mode);

/* A weight of one side in the mode. Amounts and rates keep the metric's unit and scale. */
double change_value(const struct analysis *analysis, enum side side, int64_t weight,
                    enum change_mode mode);

/* The later value less the base's. */
double change_size(const struct analysis *analysis, struct change change, enum change_mode mode);

/* The verdict on change_size. Unknown for single runs that do not count their observations. */
enum noise change_noise(const struct analysis *analysis, struct change change,
                        enum change_mode mode);

/* How one thing varies from run to run, where the sides have several. */
struct spread {
    double error;     /* the standard error of change_size; zero where unknown */
    unsigned freedom; /* its degrees of freedom */
};

/* From the weights of each run, in the order of comparison_run. The mode is not CHANGE_SHARE. */
struct spread change_spread(const struct analysis *analysis,
                            const int64_t *const weights[SIDE_COUNT], enum change_mode mode);

/* The verdict by a row's own spread, as one of `tests` that are made together. */
enum noise change_noise_by_spread(const struct analysis *analysis, struct change change,
                                  enum change_mode mode, struct spread spread, unsigned tests);

#endif
