#include "base/text.h"

#include <locale.h>
#include <pthread.h>
#include <sys/param.h>

static locale_t utf8_locale;

static void open_utf8_locale(void)
{
    utf8_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

/* Returns the locale to go back to. */
static locale_t enter_utf8(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, open_utf8_locale);
    return uselocale(utf8_locale);
}

static bool is_plain(wchar_t character)
{
    return character >= ' ' && character <= '~';
}

/* The length of the plain text at the start. Most names are all plain, so it goes by words. */
static size_t plain_length(struct span text)
{
    const uint64_t ones = UINT64_MAX / 0xff;
    size_t length = 0;

    for (uint64_t word; text.length - length >= sizeof word; length += sizeof word) {
        memcpy(&word, text.data + length, sizeof word);
        /* The top bit of a byte is set if it is below ' ' or above '~'. */
        if (((word - ' ' * ones) | (word + ones) | word) & 0x80 * ones)
            break;
    }
    while (length < text.length && is_plain((unsigned char)text.data[length]))
        length++;
    return length;
}

wchar_t text_take(struct span *text)
{
    wchar_t character = (unsigned char)text->data[0];
    size_t length = 1;

    if (character >= 0x80) {
        mbstate_t state = {0};
        const locale_t previous = enter_utf8();
        length = mbrtowc(&character, text->data, text->length, &state);
        uselocale(previous);
    }
    if (length > 4 || character == 0 || character > 0x10ffff) {
        character = TEXT_REPLACEMENT;
        length = 1;
    }
    *text = span_skip(*text, length);
    return character;
}

/* These reorder the text around them, figures included. */
static bool is_bidi_control(wchar_t character)
{
    return (character >= 0x202a && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

int text_cells(wchar_t character)
{
    if (is_plain(character))
        return 1;
    if (is_bidi_control(character))
        return -1;

    const locale_t previous = enter_utf8();
    const int cells = wcwidth(character);
    uselocale(previous);
    return cells;
}

static inline size_t take_cells(struct span *text)
{
    if (is_plain((unsigned char)text->data[0])) {
        *text = span_skip(*text, 1);
        return 1;
    }

    const int cells = text_cells(text_take(text));

    return cells < 0 ? 1 : (size_t)cells;
}

size_t text_width(struct span text)
{
    size_t width = plain_length(text);

    for (text = span_skip(text, width); text.length;)
        width += take_cells(&text);
    return width;
}

struct span text_head(struct span text, size_t width)
{
    size_t used = plain_length(span_head(text, MIN(width, text.length)));
    struct span rest = span_skip(text, used);

    while (rest.length) {
        struct span after = rest;
        used += take_cells(&after);
        if (used > width)
            break;
        rest = after;
    }
    return span_head(text, text.length - rest.length);
}

struct span text_tail(struct span text, size_t width)
{
    for (size_t left = text_width(text); left > width;)
        left -= take_cells(&text);
    return text;
}

struct span text_take_line(struct span *text, size_t width)
{
    struct span line = text_head(*text, width < 2 ? 2 : width), before;
    struct span with_next = span_head(*text, line.length + 1);
    const char *space = line.length < text->length ? span_find_last(with_next, ' ') : NULL;
    bool separated = true;

    if (span_take_until(&with_next, '\n', &before))
        line = before;
    else if (space && (size_t)(space - line.data) > line.length / 2)
        line = span_between(line.data, space);
    else
        separated = false;
    *text = span_skip(*text, line.length + separated);
    return line;
}

bool text_is_plain(struct span text)
{
    return plain_length(text) == text.length;
}

/* As text_take, and gives the character's bytes. */
static wchar_t take_spelling(struct span *text, struct span *spelling)
{
    const char *begin = text->data;
    const wchar_t character = text_take(text);

    *spelling = character == TEXT_REPLACEMENT ? span_of("\ufffd") : span_between(begin, text->data);
    return character;
}

void text_add_valid(struct buffer *out, struct span text)
{
    for (struct span spelling; text.length; buffer_add(out, spelling))
        take_spelling(&text, &spelling);
}

void text_add_printable(struct buffer *out, struct span text, bool ascii)
{
    if (text_is_plain(text)) {
        buffer_add(out, text);
        return;
    }
    for (struct span spelling; text.length; buffer_add(out, spelling)) {
        const wchar_t character = take_spelling(&text, &spelling);
        const int cells = text_cells(character);
        if (ascii && !is_plain(character))
            spelling = span_head(span_of("??"), cells < 0 ? 1 : (size_t)cells);
        else if (cells < 0)
            spelling = span_of("\ufffd");
    }
}

void text_add_character(struct buffer *out, uint32_t point)
{
    static const unsigned char leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    const unsigned more = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;

    buffer_add_byte(out, (char)(leads[more] | point >> 6 * more));
    for (unsigned i = more; i-- > 0;)
        buffer_add_byte(out, (char)(0x80 | (point >> 6 * i & 0x3f)));
}

void text_add_utf16(struct buffer *out, uint32_t *high, uint16_t unit)
{
    const bool is_half = (unit & 0xf800) == 0xd800, is_second = (unit & 0xfc00) == 0xdc00;
    const uint32_t first = *high;

    *high = is_half && !is_second ? unit : 0;
    if (!is_half)
        text_add_character(out, unit);
    else if (is_second && first)
        text_add_character(out, 0x10000 + ((first & 0x3ff) << 10 | (unit & 0x3ff)));
}

void text_add_shell_word(struct buffer *out, const char *word)
{
    static const char safe[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,/:@%";

    if (word[0] && word[strspn(word, safe)] == '\0') {
        buffer_add_text(out, word);
        return;
    }
    buffer_add_byte(out, '\'');
    for (; *word; word++) {
        if (*word == '\'')
            buffer_add_text(out, "'\\''");
        else
            buffer_add_byte(out, *word);
    }
    buffer_add_byte(out, '\'');
}

void text_write_json(FILE *out, const char *text)
{
    struct span rest = span_of(text);
    const size_t as_is = plain_length(span_head(rest, strcspn(text, "\"\\")));

    putc_unlocked('"', out);
    fwrite_unlocked(text, 1, as_is, out);
    for (rest = span_skip(rest, as_is); rest.length;) {
        struct span spelling;
        const wchar_t character = take_spelling(&rest, &spelling);
        if (character == '"' || character == '\\')
            fprintf(out, "\\%c", (char)character);
        else if (is_plain(character))
            putc_unlocked((char)character, out);
        else if (character <= 0xffff && text_cells(character) < 0)
            fprintf(out, "\\u%04x", (unsigned)character);
        else
            fwrite(spelling.data, 1, spelling.length, out);
    }
    putc_unlocked('"', out);
}
