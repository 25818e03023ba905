#include "tui/prompt.h"

#include "base/text.h"
#include "tui/terminal.h"

#include <limits.h>
#include <sys/param.h>

static void set_text(struct prompt *prompt, const char *text)
{
    buffer_clear(&prompt->text);
    text_add_valid(&prompt->text, span_of(text));
    prompt->caret = prompt->text.length;
}

void prompt_start(struct prompt *prompt, const char *label, const char *text,
                  struct history *history)
{
    prompt->label = label;
    prompt->history = history;
    prompt->recalled = history->entries.count;
    set_text(prompt, text);
}

void prompt_free(struct prompt *prompt)
{
    buffer_free(&prompt->text);
    buffer_free(&prompt->draft);
}

void history_free(struct history *history)
{
    for (uint32_t i = 0; i < history->entries.count; i++)
        free(history->entries.items[i]);
    ARRAY_FREE(&history->entries);
}

static size_t previous_character(const struct prompt *prompt)
{
    size_t at = prompt->caret;

    while (at > 0 && (prompt->text.data[--at] & 0xc0) == 0x80)
        continue;
    return at;
}

static size_t next_character(const struct prompt *prompt)
{
    struct span rest = span_skip(buffer_span(&prompt->text), prompt->caret);

    if (rest.length)
        text_take(&rest);
    return prompt->text.length - rest.length;
}

static size_t previous_word(const struct prompt *prompt)
{
    const struct span before = span_trim_end(span_head(buffer_span(&prompt->text), prompt->caret));
    const char *space = span_find_last(before, ' ');

    return space ? (size_t)(space - before.data) + 1 : 0;
}

static enum prompt_result replace(struct prompt *prompt, size_t begin, size_t end, struct span with)
{
    struct buffer edited = {0};

    buffer_add(&edited, span_head(buffer_span(&prompt->text), begin));
    buffer_add(&edited, with);
    buffer_add(&edited, span_skip(buffer_span(&prompt->text), end));
    buffer_free(&prompt->text);
    prompt->text = edited;
    prompt->caret = begin + with.length;
    return PROMPT_EDITED;
}

static enum prompt_result cut(struct prompt *prompt, size_t begin, size_t end)
{
    return replace(prompt, begin, end, span_of(""));
}

static enum prompt_result insert(struct prompt *prompt, int key)
{
    char bytes[MB_LEN_MAX];
    const wchar_t character = (wchar_t)key;
    const int length =
        key < KEY_CODE_UP && text_cells(character) >= 0 ? wctomb(bytes, character) : -1;
    struct buffer valid = {0};

    if (length <= 0)
        return PROMPT_MOVED;
    text_add_valid(&valid, (struct span){bytes, (size_t)length});
    replace(prompt, prompt->caret, prompt->caret, buffer_span(&valid));
    buffer_free(&valid);
    return PROMPT_EDITED;
}

static enum prompt_result recall(struct prompt *prompt, bool older)
{
    const uint32_t count = prompt->history->entries.count;

    if (prompt->recalled == (older ? 0 : count))
        return PROMPT_MOVED;
    if (prompt->recalled == count) {
        buffer_clear(&prompt->draft);
        buffer_add(&prompt->draft, buffer_span(&prompt->text));
    }
    prompt->recalled = older ? prompt->recalled - 1 : prompt->recalled + 1;
    set_text(prompt, prompt->recalled == count ? buffer_text(&prompt->draft)
                                               : prompt->history->entries.items[prompt->recalled]);
    return PROMPT_EDITED;
}

static enum prompt_result accept(struct prompt *prompt)
{
    struct history *history = prompt->history;
    const char *text = buffer_text(&prompt->text);

    if (*text && (history->entries.count == 0 || strcmp(ARRAY_LAST(&history->entries), text) != 0))
        ARRAY_PUSH(&history->entries, memory_string(text));
    prompt->recalled = history->entries.count;
    return PROMPT_ACCEPTED;
}

static enum prompt_result move_caret(struct prompt *prompt, size_t caret)
{
    prompt->caret = caret;
    return PROMPT_MOVED;
}

enum prompt_result prompt_press(struct prompt *prompt, int key)
{
    switch (key) {
    case KEY_CODE_ENTER:
        return accept(prompt);
    case KEY_CODE_ESCAPE:
    case CONTROL('G'):
        return PROMPT_CANCELLED;
    case KEY_CODE_LEFT:
    case CONTROL('B'):
        return move_caret(prompt, previous_character(prompt));
    case KEY_CODE_RIGHT:
    case CONTROL('F'):
        return move_caret(prompt, next_character(prompt));
    case KEY_CODE_HOME:
    case CONTROL('A'):
        return move_caret(prompt, 0);
    case KEY_CODE_END:
    case CONTROL('E'):
        return move_caret(prompt, prompt->text.length);
    case KEY_CODE_UP:
    case CONTROL('P'):
        return recall(prompt, true);
    case KEY_CODE_DOWN:
    case CONTROL('N'):
        return recall(prompt, false);
    case KEY_CODE_BACKSPACE:
        return cut(prompt, previous_character(prompt), prompt->caret);
    case KEY_CODE_DELETE:
    case CONTROL('D'):
        return cut(prompt, prompt->caret, next_character(prompt));
    case CONTROL('W'):
        return cut(prompt, previous_word(prompt), prompt->caret);
    case CONTROL('U'):
        return cut(prompt, 0, prompt->caret);
    case CONTROL('K'):
        return cut(prompt, prompt->caret, prompt->text.length);
    default:
        return insert(prompt, key);
    }
}

size_t prompt_draw(const struct prompt *prompt, struct line *line)
{
    const struct span text = buffer_span(&prompt->text);

    line_add_span(line, INK_BOLD, text_head(span_of(prompt->label), line->limit / 2));
    line_add_span(
        line, INK_PLAIN,
        text_tail(span_head(text, prompt->caret), line_room(line) - MIN(line_room(line), 1)));

    const size_t column = line->width;
    line_add_span(line, INK_PLAIN, span_skip(text, prompt->caret));
    return column;
}
