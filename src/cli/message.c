#include "cli/message.h"

#include "base/interrupt.h"
#include "base/text.h"

#include <stdarg.h>

void message(const char *format, ...)
{
    char text[2048];
    struct buffer line = {0};
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    text_add_printable(&line, span_of(text), false);
    interrupt_begin_write();
    fprintf(stderr, "tprof: %s\n", buffer_text(&line));
    interrupt_end_write();
    buffer_free(&line);
}

int message_failure(const struct error *error)
{
    if (error_is_set(error))
        message("%s", error->message);
    return EXIT_FAILURE;
}

void message_notes(const struct notes *notes)
{
    struct buffer summary = {0};

    for (enum note_kind kind = 0; kind < NOTE_KIND_COUNT; kind++) {
        const struct note *note = &notes->of[kind];
        for (unsigned i = 0; i < note->detail_count; i++)
            message("%s", note->details[i]);

        const bool details_say_all =
            note->detail_count &&
            (kind == NOTE_REMARK || kind == NOTE_NO_SCHEDULER || kind == NOTE_RATE_LOWERED);
        if (note->count == 0 || details_say_all)
            continue;
        buffer_clear(&summary);
        notes_summarize(notes, kind, &summary);
        message("%s", buffer_text(&summary));
    }
    buffer_free(&summary);
}
