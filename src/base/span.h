/* A borrowed run of bytes, not terminated, and the small steps that parsers take over one. */
#ifndef TPROF_BASE_SPAN_H
#define TPROF_BASE_SPAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct span {
    const char *data;
    size_t length;
};

/* The arguments for "%.*s". */
#define SPAN_ARGS(span) (int)(span).length, (span).data

static inline struct span span_of(const char *text)
{
    return (struct span){text, strlen(text)};
}

static inline struct span span_between(const char *begin, const char *end)
{
    return (struct span){begin, (size_t)(end - begin)};
}

static inline const char *span_end(struct span span)
{
    return span.data + span.length;
}

/* The first `count` bytes, or all of a shorter span. */
static inline struct span span_head(struct span span, size_t count)
{
    return (struct span){span.data, count < span.length ? count : span.length};
}

/* All but the first `count` bytes. */
static inline struct span span_skip(struct span span, size_t count)
{
    count = span_head(span, count).length;
    return count ? (struct span){span.data + count, span.length - count} : span;
}

/* Removes the first `count` bytes, or all of a shorter span, and returns them. */
static inline struct span span_take_head(struct span *span, size_t count)
{
    const struct span head = span_head(*span, count);

    *span = span_skip(*span, count);
    return head;
}

static inline bool span_equal(struct span a, struct span b)
{
    return a.length == b.length && (a.length == 0 || memcmp(a.data, b.data, a.length) == 0);
}

static inline bool span_is(struct span span, const char *text)
{
    return span_equal(span, span_of(text));
}

static inline bool span_starts_with(struct span span, const char *prefix)
{
    return span_is(span_head(span, strlen(prefix)), prefix);
}

static inline bool span_ends_with(struct span span, const char *suffix)
{
    return span.length >= strlen(suffix) &&
           span_is(span_skip(span, span.length - strlen(suffix)), suffix);
}

/* These remove what they name from *span, or leave it alone and are false. */
static inline bool span_take_prefix(struct span *span, const char *prefix)
{
    if (!span_starts_with(*span, prefix))
        return false;
    *span = span_skip(*span, strlen(prefix));
    return true;
}

static inline bool span_take_suffix(struct span *span, const char *suffix)
{
    if (!span_ends_with(*span, suffix))
        return false;
    span->length -= strlen(suffix);
    return true;
}

/* The text before the first separator; the separator goes too. */
bool span_take_until(struct span *span, char separator, struct span *before);

/* Leading blanks and the run of other bytes after them. */
bool span_take_word(struct span *span, struct span *word);

/* Digits in base 10 or 16, without sign or prefix. False on overflow too. */
bool span_take_unsigned(struct span *span, unsigned base, uint64_t *value);
bool span_take_integer(struct span *span, int64_t *value);

/*
 * An unsigned decimal such as "12", "0.", ".5" or "1.5e3", times 10^scale and rounded.
 * No locale and no floating point is involved. False on overflow too.
 */
bool span_take_decimal(struct span *span, unsigned scale, int64_t *value);

/* The same for all of a span, which may begin with a minus. */
bool span_to_decimal(struct span span, unsigned scale, int64_t *value);

static inline bool is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

static inline bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline bool is_hex_digit(char c)
{
    /* Without a branch, which random digits would mislead. */
    return ((unsigned)(c - '0') < 10) | ((unsigned)((c | 0x20) - 'a') < 6);
}

static inline struct span span_trim_start(struct span span)
{
    size_t blanks = 0;

    while (blanks < span.length && is_blank(span.data[blanks]))
        blanks++;
    return span_skip(span, blanks);
}

static inline struct span span_trim_end(struct span span)
{
    while (span.length && is_blank(span.data[span.length - 1]))
        span.length--;
    return span;
}

struct span span_trim(struct span span);

/* The first or last occurrence, or NULL. */
const char *span_find(struct span span, const char *needle);
const char *span_find_last(struct span span, char byte);

/* What follows the last slash. */
struct span span_basename(struct span path);

#endif
