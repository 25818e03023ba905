#include "tui/footer.h"

#include "base/i18n.h"
#include "base/text.h"

void footer_free(struct footer *footer)
{
    for (size_t i = 0; i < COUNT_OF(footer->histories); i++)
        history_free(&footer->histories[i]);
    prompt_free(&footer->prompt);
    buffer_free(&footer->message);
}

void footer_tell(struct footer *footer, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = memory_vformat(format, arguments);
    va_end(arguments);
    buffer_clear(&footer->message);
    buffer_add_text(&footer->message, text);
    footer->message_is_error = false;
    free(text);
}

void footer_complain(struct footer *footer, const char *message)
{
    footer_tell(footer, "%s", message);
    footer->message_is_error = true;
}

void footer_ask(struct footer *footer, const struct question *question)
{
    footer->question = question;
    footer->preview_due = false;
    prompt_start(&footer->prompt, _(question->label), "", &footer->histories[question->history]);
}

static void edit(struct footer *footer, struct tui *tui, int key)
{
    const struct question *question = footer->question;
    const enum prompt_result result = prompt_press(&footer->prompt, key);
    struct error error;

    if (result == PROMPT_EDITED) {
        footer->preview_due = question->preview != NULL;
    } else if (result == PROMPT_CANCELLED) {
        footer->question = NULL;
        if (question->cancel)
            question->cancel(tui);
    } else if (result == PROMPT_ACCEPTED) {
        footer->question = NULL;
        if (question->accept(tui, buffer_text(&footer->prompt.text), &error))
            return;
        footer->question = question;
        footer_complain(footer, error.message);
    }
}

bool footer_press(struct footer *footer, struct tui *tui, int key)
{
    void (*const on_key)(struct tui *, int) = footer->on_key;

    buffer_clear(&footer->message);
    footer->on_key = NULL;
    if (on_key)
        on_key(tui, key);
    else if (footer->question)
        edit(footer, tui, key);
    else
        return false;
    return true;
}

void footer_preview(struct footer *footer, struct tui *tui)
{
    struct error error;

    footer->preview_due = false;
    if (!footer->question->preview(tui, buffer_text(&footer->prompt.text), &error))
        footer_complain(footer, error.message);
}

int footer_draw(const struct footer *footer, struct line *line)
{
    int caret = -1;

    if (footer->question) {
        caret = (int)prompt_draw(&footer->prompt, line);
        line_add(line, INK_PLAIN, "   ");
    }
    line_add_span(line, footer->message_is_error ? INK_WARNING : INK_BOLD,
                  buffer_span(&footer->message));
    return caret;
}

void footer_add_hints(struct line *line, const char *hints, size_t end)
{
    for (struct span rest = span_of(hints); rest.length;) {
        const char *gap = span_find(rest, "  ");
        const struct span hint = gap ? span_between(rest.data, gap) : rest;
        const char *space = span_find(hint, " ");
        const struct span key = space ? span_between(hint.data, space) : hint;

        rest = span_skip(rest, hint.length + 2);
        if (line->width + text_width(hint) > end)
            return;
        line_add_span(line, INK_BOLD, key);
        line_add_span(line, INK_PLAIN, span_skip(hint, key.length));
        line_add(line, INK_PLAIN, "  ");
    }
}
