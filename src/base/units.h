/* Numbers as text. Nothing here depends on the locale. */
#ifndef TPROF_BASE_UNITS_H
#define TPROF_BASE_UNITS_H

#include <stdint.h>
#include <time.h>

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_SECOND INT64_C(1000000000)

/* Returned by value: use `.text` within the expression, or keep the struct. */
struct figure {
    char text[32];
};

/* value / 10^scale with every digit: "334.618", "19". */
struct figure units_exact(int64_t value, unsigned scale);

/* As "%.*f%s", for at most nine decimals and a suffix of a few bytes. */
struct figure units_fixed(double value, unsigned decimals, const char *suffix);

/* "4,106" */
struct figure units_grouped(int64_t value);

/* Three significant digits: "8.41s", "12.0ms"; "1.50MiB"; "99999", "123k". */
struct figure units_duration(double nanoseconds);
struct figure units_bytes(double bytes);
struct figure units_count(double count);

/* 10^exponent, for exponents up to 18. */
int64_t units_power_of_ten(unsigned exponent);

/* value * numerator / denominator, rounded towards zero, and clamped instead of overflowing. */
int64_t units_scale(int64_t value, int64_t numerator, int64_t denominator);

/* Adds to a total that is not negative, and stops at INT64_MAX. */
void units_add(int64_t *total, int64_t amount);

/* value / divisor, to the nearest whole number. The divisor is positive. */
int64_t units_divide(int64_t value, int64_t divisor);

/* A clock in nanoseconds; zero if it cannot be read. */
int64_t units_clock(clockid_t clock);

/* That of CLOCK_MONOTONIC. */
int64_t units_now(void);

#endif
