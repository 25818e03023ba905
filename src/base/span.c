#include "base/span.h"

bool span_take_until(struct span *span, char separator, struct span *before)
{
    const char *found = span->length ? memchr(span->data, separator, span->length) : NULL;

    if (!found)
        return false;
    const struct span whole = *span;
    *span = span_between(found + 1, span_end(whole));
    *before = span_between(whole.data, found);
    return true;
}

bool span_take_word(struct span *span, struct span *word)
{
    const struct span rest = span_trim_start(*span);
    size_t length = 0;

    while (length < rest.length && !is_blank(rest.data[length]))
        length++;
    if (length == 0)
        return false;
    *span = span_skip(rest, length);
    *word = span_head(rest, length);
    return true;
}

/* Without a branch, like is_hex_digit. Letters have bit 6, and count from 1 in the lowest bits. */
static unsigned digit_value(char c)
{
    const unsigned byte = (unsigned char)c;

    return ((byte & 15) + 9 * (byte >> 6)) | (unsigned)!is_hex_digit(c) << 4;
}

bool span_take_unsigned(struct span *span, unsigned base, uint64_t *value)
{
    uint64_t sum = 0;
    size_t length = 0;

    for (; length < span->length; length++) {
        const unsigned digit = digit_value(span->data[length]);
        if (digit >= base)
            break;
        if (__builtin_mul_overflow(sum, base, &sum) || __builtin_add_overflow(sum, digit, &sum))
            return false;
    }
    if (length == 0)
        return false;
    *span = span_skip(*span, length);
    *value = sum;
    return true;
}

bool span_take_integer(struct span *span, int64_t *value)
{
    struct span rest = *span;
    const bool negative = span_take_prefix(&rest, "-");
    uint64_t magnitude;

    if (!span_take_unsigned(&rest, 10, &magnitude) || magnitude > INT64_MAX)
        return false;
    *span = rest;
    *value = negative ? -(int64_t)magnitude : (int64_t)magnitude;
    return true;
}

static struct span take_digits(struct span *span)
{
    struct span digits = {span->data, 0};

    while (digits.length < span->length && is_digit(span->data[digits.length]))
        digits.length++;
    *span = span_skip(*span, digits.length);
    return digits;
}

static int64_t take_exponent(struct span *span)
{
    struct span rest = *span;
    int64_t exponent;

    if (!span_take_prefix(&rest, "e") && !span_take_prefix(&rest, "E"))
        return 0;
    span_take_prefix(&rest, "+");
    if (!span_take_integer(&rest, &exponent) || exponent < -400 || exponent > 400)
        return 0;
    *span = rest;
    return exponent;
}

/* The digit at a position of whole.fraction, with zeroes beyond both ends. */
static int digit_at(struct span whole, struct span fraction, int64_t position)
{
    if (position < 0)
        return 0;
    if ((size_t)position < whole.length)
        return whole.data[position] - '0';
    const size_t offset = (size_t)position - whole.length;
    return offset < fraction.length ? fraction.data[offset] - '0' : 0;
}

/* The common case in one pass: no exponent, no rounding, and too few digits to overflow. */
static inline bool take_short_decimal(struct span *span, unsigned scale, int64_t *value)
{
    enum { SAFE_DIGITS = 18 };
    const char *at = span->data, *const end = span_end(*span);
    uint64_t sum = 0;

    for (; at < end && is_digit(*at); at++)
        sum = sum * 10 + (uint64_t)(*at - '0');
    if (at == span->data || (size_t)(at - span->data) + scale > SAFE_DIGITS)
        return false;
    if (at < end && *at == '.')
        for (at++; at < end && is_digit(*at) && scale > 0; at++, scale--)
            sum = sum * 10 + (uint64_t)(*at - '0');
    if (at < end && (is_digit(*at) || (*at | 0x20) == 'e'))
        return false;
    for (; scale > 0; scale--)
        sum *= 10;
    *span = span_between(at, end);
    *value = (int64_t)sum;
    return true;
}

static bool take_any_decimal(struct span *span, unsigned scale, int64_t *value)
{
    struct span rest = *span;
    const struct span whole = take_digits(&rest);
    const struct span fraction =
        span_take_prefix(&rest, ".") ? take_digits(&rest) : (struct span){0};

    if (whole.length + fraction.length == 0)
        return false;

    const int64_t kept = (int64_t)whole.length + scale + take_exponent(&rest);
    int64_t sum = 0;
    for (int64_t position = 0; position < kept; position++)
        if (__builtin_mul_overflow(sum, 10, &sum) ||
            __builtin_add_overflow(sum, digit_at(whole, fraction, position), &sum))
            return false;
    if (__builtin_add_overflow(sum, digit_at(whole, fraction, kept) >= 5 ? 1 : 0, &sum))
        return false;
    *span = rest;
    *value = sum;
    return true;
}

struct span span_trim(struct span span)
{
    return span_trim_end(span_trim_start(span));
}

bool span_take_decimal(struct span *span, unsigned scale, int64_t *value)
{
    return span->length > 0 &&
           (take_short_decimal(span, scale, value) || take_any_decimal(span, scale, value));
}

bool span_to_decimal(struct span span, unsigned scale, int64_t *value)
{
    const bool negative = span_take_prefix(&span, "-");
    int64_t magnitude;

    if (!span_take_decimal(&span, scale, &magnitude) || span.length > 0)
        return false;
    *value = negative ? -magnitude : magnitude;
    return true;
}

const char *span_find(struct span span, const char *needle)
{
    enum { SHORT_SPAN = 512 }; /* memmem takes longer to prepare than such a span to search */

    if (span.length > SHORT_SPAN || needle[0] == '\0')
        return span.length ? memmem(span.data, span.length, needle, strlen(needle)) : NULL;
    for (struct span before; span_take_until(&span, needle[0], &before);)
        if (span_starts_with(span, needle + 1))
            return span_end(before);
    return NULL;
}

const char *span_find_last(struct span span, char byte)
{
    return span.length ? memrchr(span.data, byte, span.length) : NULL;
}

struct span span_basename(struct span path)
{
    const char *slash = span_find_last(path, '/');

    return slash ? span_between(slash + 1, span_end(path)) : path;
}
