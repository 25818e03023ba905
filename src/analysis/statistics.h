/* The quantiles that tests of significance need. */
#ifndef TPROF_ANALYSIS_STATISTICS_H
#define TPROF_ANALYSIS_STATISTICS_H

/* From this many degrees of freedom on, Student's t is taken for the normal distribution. */
enum { STATISTICS_NORMAL = 200 };

/* The size that Student's t exceeds, in either direction, with this probability. */
double statistics_critical(double probability, unsigned degrees_of_freedom);

#endif
