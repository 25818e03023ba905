#include "base/units.h"

#include "base/memory.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

struct step {
    const char *suffix;
    double size;
};

int64_t units_power_of_ten(unsigned exponent)
{
    int64_t power = 1;

    while (exponent-- > 0)
        power *= 10;
    return power;
}

static uint64_t magnitude(int64_t value)
{
    return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

/* Gives their count. An export has millions of numbers, and printf is several times as slow. */
static size_t write_digits(char *out, uint64_t number)
{
    size_t count = 1;

    for (uint64_t rest = number; rest >= 10; rest /= 10)
        count++;
    for (size_t i = count; i-- > 0; number /= 10)
        out[i] = (char)('0' + number % 10);
    return count;
}

struct figure units_exact(int64_t value, unsigned scale)
{
    const uint64_t one = (uint64_t)units_power_of_ten(scale);
    uint64_t fraction = magnitude(value) % one;
    struct figure figure;
    size_t length = 0;

    if (value < 0)
        figure.text[length++] = '-';
    length += write_digits(figure.text + length, magnitude(value) / one);
    if (fraction)
        figure.text[length++] = '.';
    for (uint64_t place = one / 10; fraction && place; fraction %= place, place /= 10)
        figure.text[length++] = (char)('0' + fraction / place);
    figure.text[length] = '\0';
    return figure;
}

/* printf takes the cases that a product cannot decide: it is exact, but several times as slow. */
struct figure units_fixed(double value, unsigned decimals, const char *suffix)
{
    const uint64_t one = (uint64_t)units_power_of_ten(decimals);
    const double scaled = value * (double)one, nearest = rint(scaled);
    struct figure figure;

    if (signbit(value) || !(scaled < 1e15) || fabs(scaled - nearest) == 0.5) {
        /* LC_NUMERIC is never set, so the decimal mark is a point. */
        snprintf(figure.text, sizeof figure.text, "%.*f%s", (int)decimals, value, suffix);
        return figure;
    }

    char *end = figure.text + write_digits(figure.text, (uint64_t)nearest / one);
    if (decimals > 0) {
        /* The leading 1 keeps the zeroes, and gives way to the point. */
        write_digits(end, one + (uint64_t)nearest % one);
        *end = '.';
        end += 1 + decimals;
    }
    memcpy(end, suffix, strlen(suffix) + 1);
    return figure;
}

struct figure units_grouped(int64_t value)
{
    const struct figure plain = units_exact(value, 0);
    struct figure figure = {{0}};
    char *out = figure.text;

    for (const char *digit = plain.text; *digit; digit++) {
        *out++ = *digit;
        if (*digit != '-' && digit[1] && strlen(digit + 1) % 3 == 0)
            *out++ = ',';
    }
    return figure;
}

static struct figure in_steps(double value, const struct step *steps, size_t count)
{
    size_t step = 0;

    while (step + 1 < count && fabs(value) / steps[step].size >= 999.5)
        step++;
    value /= steps[step].size;

    unsigned decimals = fabs(value) >= 99.95 ? 0 : fabs(value) >= 9.995 ? 1 : 2;
    if (step == 0 && value == floor(value))
        decimals = 0;
    return units_fixed(value, decimals, value == 0 ? "" : steps[step].suffix);
}

struct figure units_duration(double nanoseconds)
{
    static const struct step steps[] = {{"ns", 1},  {"us", 1e3},   {"ms", 1e6},
                                        {"s", 1e9}, {"min", 6e10}, {"h", 3.6e12}};

    return in_steps(nanoseconds, steps, COUNT_OF(steps));
}

struct figure units_bytes(double bytes)
{
    static const struct step steps[] = {{"B", 1},        {"KiB", 0x1p10}, {"MiB", 0x1p20},
                                        {"GiB", 0x1p30}, {"TiB", 0x1p40}, {"PiB", 0x1p50}};

    return in_steps(bytes, steps, COUNT_OF(steps));
}

struct figure units_count(double count)
{
    static const struct step steps[] = {{"", 1},     {"k", 1e3},  {"M", 1e6}, {"G", 1e9},
                                        {"T", 1e12}, {"P", 1e15}, {"E", 1e18}};
    struct figure figure;

    /* Two decimals would show a tiny weight as none. */
    if (count != 0 && fabs(count) < 0.0995) {
        snprintf(figure.text, sizeof figure.text, fabs(count) < 0.001 ? "%.1e" : "%.2g", count);
        return figure;
    }
    return in_steps(count, steps, fabs(count) < 99999.5 ? 1 : COUNT_OF(steps));
}

int64_t units_scale(int64_t value, int64_t numerator, int64_t denominator)
{
    int64_t product;

    /* A division of 128 bits is several times as slow. */
    if (!__builtin_mul_overflow(value, numerator, &product) && product != INT64_MIN)
        return product / denominator;

    __extension__ const __int128 result = (__int128)value * numerator / denominator;

    return result > INT64_MAX ? INT64_MAX : result < -INT64_MAX ? -INT64_MAX : (int64_t)result;
}

void units_add(int64_t *total, int64_t amount)
{
    *total += amount < INT64_MAX - *total ? amount : INT64_MAX - *total;
}

int64_t units_divide(int64_t value, int64_t divisor)
{
    const int64_t rest = value % divisor;

    return value / divisor + (rest >= divisor - rest) - (-rest >= divisor + rest);
}

int64_t units_clock(clockid_t clock)
{
    struct timespec time;

    return clock_gettime(clock, &time) == 0 ? time.tv_sec * NS_PER_SECOND + time.tv_nsec : 0;
}

int64_t units_now(void)
{
    return units_clock(CLOCK_MONOTONIC);
}
