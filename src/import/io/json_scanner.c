#include "import/io/json_scanner.h"

#include "base/text.h"

#include <endian.h>

/* Where the token is being read. Only a whole token is taken out of the scanner. */
struct cursor {
    const char *at, *end;
    uint64_t newlines;
};

/* The next byte that is no blank, or -1 at the end. */
static inline int next_byte(struct cursor *cursor)
{
    for (; cursor->at < cursor->end; cursor->at++) {
        const unsigned char byte = (unsigned char)*cursor->at;
        if (byte > ' ' || !is_blank((char)byte))
            return byte;
        cursor->newlines += byte == '\n';
    }
    return -1;
}

static enum json_scan unexpected(const struct cursor *cursor)
{
    return cursor->at == cursor->end ? JSON_INCOMPLETE : JSON_DAMAGED;
}

/* Strings */

/* The first quote, backslash or control character, found eight bytes at a time. */
static inline const char *end_of_plain_text(const char *at, const char *end)
{
    const uint64_t ones = UINT64_C(0x0101010101010101);

    for (uint64_t word; end - at >= (ptrdiff_t)sizeof word; at += sizeof word) {
        memcpy(&word, at, sizeof word);
        word = le64toh(word);
        const uint64_t borrows =
            ((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones) | (word - ones * ' ');
        const uint64_t found = borrows & ~word & ones * 0x80;
        if (found)
            return at + __builtin_ctzll(found) / 8;
    }
    while (at < end && *at != '"' && *at != '\\' && (unsigned char)*at >= ' ')
        at++;
    return at;
}

/* Passes over "\uXXXX", or as much of it as there is. */
static bool take_code_unit(struct cursor *cursor, uint32_t *unit)
{
    const char *start = cursor->at;
    uint64_t value;

    cursor->at += 2;
    while (cursor->at < cursor->end && cursor->at < start + 6 && is_hex_digit(*cursor->at))
        cursor->at++;
    if (cursor->at < start + 6)
        return false;
    span_take_unsigned(&(struct span){start + 2, 4}, 16, &value);
    *unit = (uint32_t)value;
    return true;
}

static bool take_escape(struct cursor *cursor, struct buffer *out, uint32_t *high)
{
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    uint32_t point;

    if (cursor->at + 1 == cursor->end || cursor->at[1] != 'u') {
        const char *letter =
            ++cursor->at < cursor->end && *cursor->at ? strchr(letters, *cursor->at) : NULL;
        if (letter)
            buffer_add_byte(out, meanings[letter - letters]);
        cursor->at += letter != NULL;
        return letter != NULL;
    }
    if (!take_code_unit(cursor, &point))
        return false;
    text_add_utf16(out, high, (uint16_t)point);
    return true;
}

/* The cursor is passed by value and returned, so that the callers can keep theirs in registers. */
static struct cursor unescape(struct cursor cursor, struct buffer *out, bool *whole)
{
    uint32_t high = 0;

    buffer_clear(out);
    do {
        const char *stop = end_of_plain_text(cursor.at, cursor.end);
        buffer_add(out, span_between(cursor.at, stop));
        cursor.at = stop;
        *whole = stop < cursor.end && *stop == '"';
    } while (cursor.at < cursor.end && *cursor.at == '\\' && take_escape(&cursor, out, &high));
    return cursor;
}

static inline bool take_string(struct cursor *cursor, struct buffer *unescaped, struct span *text)
{
    const char *stop = end_of_plain_text(++cursor->at, cursor->end);
    bool whole;

    if (stop < cursor->end && *stop == '"') {
        *text = span_between(cursor->at, stop);
        cursor->at = stop + 1;
        return true;
    }
    *cursor = unescape(*cursor, unescaped, &whole);
    *text = buffer_span(unescaped);
    cursor->at += whole;
    return whole;
}

/* Other values */

static inline bool take_digits(struct cursor *cursor)
{
    const char *start = cursor->at;

    while (cursor->at < cursor->end && is_digit(*cursor->at))
        cursor->at++;
    return cursor->at > start;
}

static inline bool take_byte(struct cursor *cursor, char one, char other)
{
    const bool found = cursor->at < cursor->end && (*cursor->at == one || *cursor->at == other);

    cursor->at += found;
    return found;
}

/* A number that reaches the end may have more digits to come. */
static inline bool take_number(struct cursor *cursor)
{
    take_byte(cursor, '-', '-');
    if (!take_digits(cursor) || (take_byte(cursor, '.', '.') && !take_digits(cursor)))
        return false;
    if (take_byte(cursor, 'e', 'E')) {
        take_byte(cursor, '+', '-');
        if (!take_digits(cursor))
            return false;
    }
    return cursor->at < cursor->end;
}

static inline bool take_word(struct cursor *cursor, const char *word)
{
    while (*word && take_byte(cursor, *word, *word))
        word++;
    return !*word;
}

static inline bool take_value(struct json_scanner *scanner, struct cursor *cursor,
                              struct json_token *token)
{
    const int first = next_byte(cursor);
    const char *start = cursor->at;

    token->text = span_of("");
    switch (first) {
    case '"':
        token->kind = JSON_STRING;
        return take_string(cursor, &scanner->text, &token->text);
    case '{':
    case '[':
        token->kind = *cursor->at++ == '{' ? JSON_OBJECT : JSON_ARRAY;
        return true;
    case 't':
        token->kind = JSON_TRUE;
        return take_word(cursor, "true");
    case 'f':
        token->kind = JSON_FALSE;
        return take_word(cursor, "false");
    case 'n':
        token->kind = JSON_NULL;
        return take_word(cursor, "null");
    default:
        token->kind = JSON_NUMBER;
        if (!take_number(cursor))
            return false;
        token->text = span_between(start, cursor->at);
        return true;
    }
}

static inline bool take_token(struct json_scanner *scanner, struct cursor *cursor,
                              struct json_token *token)
{
    const char closer = scanner->closers[scanner->depth];
    int byte = next_byte(cursor);

    token->key = span_of("");
    if (scanner->after_value && byte != closer) {
        if (!take_byte(cursor, ',', ',') || (byte = next_byte(cursor)) == '}')
            return false;
    }
    if (byte == closer && scanner->depth > 0) {
        cursor->at++;
        token->text = span_of("");
        token->kind = JSON_END;
        return true;
    }
    if (closer == '}') {
        if (byte != '"' || !take_string(cursor, &scanner->key, &token->key) ||
            next_byte(cursor) != ':')
            return false;
        cursor->at++;
    }
    return take_value(scanner, cursor, token);
}

enum json_scan json_scanner_next(struct json_scanner *scanner, struct json_token *token)
{
    struct cursor cursor = {scanner->rest.data, span_end(scanner->rest), scanner->newlines};
    const enum json_scan result =
        take_token(scanner, &cursor, token) ? JSON_SCANNED : unexpected(&cursor);

    if (result == JSON_INCOMPLETE)
        return result;
    scanner->rest = span_between(cursor.at, cursor.end);
    scanner->newlines = cursor.newlines;
    if (result == JSON_DAMAGED)
        return result;

    scanner->depth -= token->kind == JSON_END;
    token->depth = scanner->depth;
    scanner->after_value = token->kind != JSON_OBJECT && token->kind != JSON_ARRAY;
    if (scanner->after_value)
        return JSON_SCANNED;
    if (scanner->depth == LIMIT_NESTING)
        return JSON_TOO_DEEP;
    scanner->closers[++scanner->depth] = token->kind == JSON_OBJECT ? '}' : ']';
    return JSON_SCANNED;
}

void json_scanner_free(struct json_scanner *scanner)
{
    buffer_free(&scanner->key);
    buffer_free(&scanner->text);
}
