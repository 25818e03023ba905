/* UTF-8 text, whatever the locale: its characters, its width and its harmless spellings. */
#ifndef TPROF_BASE_TEXT_H
#define TPROF_BASE_TEXT_H

#include "base/buffer.h"

#include <stdio.h>
#include <wchar.h>

#define TEXT_REPLACEMENT L'\xfffd'

/* Removes the first character of a span that is not empty. A bad byte or a NUL is U+FFFD. */
wchar_t text_take(struct span *text);

/* The cells that a character takes, or -1 for one that must not reach a terminal. */
int text_cells(wchar_t character);

/* The cells that text takes once it is printable. */
size_t text_width(struct span text);

/* The longest start, or end, that fits in `width` cells. */
struct span text_head(struct span text, size_t width);
struct span text_tail(struct span text, size_t width);

/*
 * Removes one line of at most `width` cells from a text that is not empty. It ends at a newline,
 * or else at a space where there is one in its second half.
 */
struct span text_take_line(struct span *text, size_t width);

/* Whether every byte is printable ASCII. */
bool text_is_plain(struct span text);

/* Appends text with U+FFFD for bad bytes and NULs. */
void text_add_valid(struct buffer *out, struct span text);

/* Appends text with U+FFFD for control characters too; with `ascii`, '?' for all but ASCII. */
void text_add_printable(struct buffer *out, struct span text, bool ascii);

/* Appends a code point as UTF-8. */
void text_add_character(struct buffer *out, uint32_t point);

/*
 * Appends a unit of UTF-16 as UTF-8. *high, zero at first, holds the first half of a pair until the
 * second comes; a half that stands alone is dropped.
 */
void text_add_utf16(struct buffer *out, uint32_t *high, uint16_t unit);

/* Appends one word of a shell command, quoted where it needs to be. */
void text_add_shell_word(struct buffer *out, const char *word);

/* Writes a JSON string, with its quotes. Control characters are escaped, C1 and bidi too. */
void text_write_json(FILE *out, const char *text);

#endif
