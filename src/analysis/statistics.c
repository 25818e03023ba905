#include "analysis/statistics.h"

#include <math.h>
#include <stdbool.h>

/* P(|T| > t). With whole degrees of freedom it is a finite series in the angle of t. */
static double tails(double t, unsigned freedom)
{
    if (freedom >= STATISTICS_NORMAL)
        return erfc(t / M_SQRT2);

    const bool is_odd = freedom % 2;
    const double angle = atan(t / sqrt(freedom)), cosine = cos(angle);
    double term = is_odd ? cosine : 1, sum = 0;

    for (unsigned power = is_odd; power + 2 <= freedom; power += 2) {
        sum += term;
        term *= cosine * cosine * (power + 1) / (power + 2);
    }
    return 1 - (is_odd ? (angle + sin(angle) * sum) * M_2_PI : sin(angle) * sum);
}

double statistics_critical(double probability, unsigned degrees_of_freedom)
{
    double low = 0, high = 1000;

    while (high - low > 0.001) {
        const double middle = (low + high) / 2;
        *(tails(middle, degrees_of_freedom) > probability ? &low : &high) = middle;
    }
    return high;
}
