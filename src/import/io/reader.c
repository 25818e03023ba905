#include "import/io/reader.h"

#include "base/i18n.h"

bool reader_take_line(struct span *head, struct span *line)
{
    if (head->length == 0)
        return false;
    if (!span_take_until(head, '\n', line)) {
        *line = *head;
        *head = span_skip(*head, head->length);
    }
    *line = span_trim_end(*line);
    return true;
}

bool reader_is_prompt(struct span line)
{
    static const char *const signs[] = {"$ ", "# ", "% ", "> ", "❯ ", "➜ "};
    static const char *const places[] = {"@", "~", "sh-", "PS ", ":\\", ":/"};
    enum { LONGEST_PROMPT = 160 };

    line = span_head(line, LONGEST_PROMPT);
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        const char *sign = span_find(line, signs[i]);
        if (!sign)
            continue;
        const struct span before = span_between(line.data, sign);
        if (before.length == 0 || (span_starts_with(before, "(") && span_ends_with(before, ") ")))
            return true;
        for (size_t k = 0; k < COUNT_OF(places); k++)
            if (span_find(before, places[k]) && !span_find(before, ";") && !span_find(before, "<"))
                return true;
    }
    return false;
}

struct span reader_without_colour(struct span line, struct buffer *plain)
{
    struct span before;

    if (!memchr(line.data, '\033', line.length))
        return line;
    buffer_clear(plain);
    while (span_take_until(&line, '\033', &before)) {
        buffer_add(plain, before);
        if (!span_take_until(&line, 'm', &before))
            break;
    }
    buffer_add(plain, line);
    return buffer_span(plain);
}

void reader_skip_line(struct import *import, const char *reason)
{
    struct notes *notes = &import->profile->notes;
    const char *name = input_name(import->input);
    const unsigned long long number = input_line_number(import->input);

    if (notes_want_detail(notes, NOTE_SKIPPED_LINES))
        notes_add(notes, NOTE_SKIPPED_LINES, "%s:%llu: %s", name, number, _(reason));
    else
        notes_count(notes, NOTE_SKIPPED_LINES, 1);
    if (input_line_is_open(import->input))
        notes_add(notes, NOTE_CUT_SHORT, _("%s:%llu: the last line is cut short"), name, number);
}

void reader_note_cut_stack(struct import *import)
{
    notes_add(&import->profile->notes, NOTE_CUT_SHORT, _("%s:%llu: the last stack is cut short"),
              input_name(import->input), (unsigned long long)input_line_number(import->input));
}

bool reader_check_depth(struct import *import, size_t depth)
{
    const char *name = input_name(import->input);
    const unsigned long long line = input_line_number(import->input);

    if (depth <= LIMIT_STACK_DEPTH)
        return true;
    if (line == 0)
        return FAIL(import->error, _("%s: a stack is deeper than the limit of %d frames"), name,
                    LIMIT_STACK_DEPTH);
    return FAIL(import->error, _("%s:%llu: the stack is deeper than the limit of %d frames"), name,
                line, LIMIT_STACK_DEPTH);
}
