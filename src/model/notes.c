#include "model/notes.h"

#include "base/i18n.h"

#include <stdarg.h>
#include <stdio.h>

static void keep_detail(struct note *note, const char *detail)
{
    for (unsigned i = 0; i < note->detail_count; i++)
        if (strcmp(note->details[i], detail) == 0)
            return;
    if (note->detail_count < NOTE_MAX_DETAILS)
        note->details[note->detail_count++] = memory_string(detail);
}

void notes_count(struct notes *notes, enum note_kind kind, uint64_t count)
{
    if (__builtin_add_overflow(notes->of[kind].count, count, &notes->of[kind].count))
        notes->of[kind].count = UINT64_MAX;
}

void notes_add(struct notes *notes, enum note_kind kind, const char *format, ...)
{
    char detail[512];
    va_list arguments;

    notes_count(notes, kind, 1);
    if (notes->of[kind].detail_count == NOTE_MAX_DETAILS)
        return;
    va_start(arguments, format);
    vsnprintf(detail, sizeof detail, format, arguments);
    va_end(arguments);
    keep_detail(&notes->of[kind], detail);
}

void notes_merge(struct notes *into, const struct notes *from)
{
    for (enum note_kind kind = 0; kind < NOTE_KIND_COUNT; kind++) {
        notes_count(into, kind, from->of[kind].count);
        for (unsigned i = 0; i < from->of[kind].detail_count; i++)
            keep_detail(&into->of[kind], from->of[kind].details[i]);
    }
}

void notes_forget_details(struct notes *notes, enum note_kind kind)
{
    struct note *note = &notes->of[kind];

    while (note->detail_count > 0)
        free(note->details[--note->detail_count]);
}

void notes_clear(struct notes *notes)
{
    for (enum note_kind kind = 0; kind < NOTE_KIND_COUNT; kind++)
        notes_forget_details(notes, kind);
    *notes = (struct notes){0};
}

void notes_summarize(const struct notes *notes, enum note_kind kind, struct buffer *out)
{
    const struct note *note = &notes->of[kind];
    const unsigned long n = note->count;

    switch (kind) {
    case NOTE_CUT_SHORT:
        buffer_add_text(out, _("input cut short"));
        break;
    case NOTE_SKIPPED_LINES:
        buffer_printf(out, ngettext("%lu line skipped", "%lu lines skipped", n), n);
        break;
    case NOTE_SKIPPED_RECORDS:
        buffer_printf(out, ngettext("%lu record skipped", "%lu records skipped", n), n);
        break;
    case NOTE_LOST_SAMPLES:
        buffer_printf(out, ngettext("%lu sample lost", "%lu samples lost", n), n);
        break;
    case NOTE_LOST_EVENTS:
        buffer_printf(out, ngettext("%lu event lost", "%lu events lost", n), n);
        break;
    case NOTE_REPAIRED_CALLS:
        buffer_printf(out, ngettext("%lu call repaired", "%lu calls repaired", n), n);
        break;
    case NOTE_TIME_BACKWARDS:
        buffer_printf(
            out, ngettext("time ran backwards %lu time", "time ran backwards %lu times", n), n);
        break;
    case NOTE_RATE_LOWERED:
        buffer_add_text(out, _("rate lowered"));
        break;
    case NOTE_NO_SCHEDULER:
        buffer_add_text(out, _("no scheduler events"));
        break;
    case NOTE_UNCOUNTED_LOCKS:
        buffer_printf(
            out,
            ngettext("%lu use of a lock not attributed", "%lu uses of locks not attributed", n), n);
        break;
    case NOTE_REMARK:
    case NOTE_KIND_COUNT:
        buffer_add_text(out, note->detail_count ? note->details[0] : "");
        break;
    }
}

const char *notes_code(enum note_kind kind)
{
    static const char *const codes[NOTE_KIND_COUNT] = {
        [NOTE_CUT_SHORT] = "cut_short",
        [NOTE_SKIPPED_LINES] = "skipped_lines",
        [NOTE_SKIPPED_RECORDS] = "skipped_records",
        [NOTE_LOST_SAMPLES] = "lost_samples",
        [NOTE_LOST_EVENTS] = "lost_events",
        [NOTE_REPAIRED_CALLS] = "repaired_calls",
        [NOTE_TIME_BACKWARDS] = "time_backwards",
        [NOTE_RATE_LOWERED] = "rate_lowered",
        [NOTE_NO_SCHEDULER] = "no_scheduler",
        [NOTE_UNCOUNTED_LOCKS] = "uncounted_locks",
        [NOTE_REMARK] = "remarks",
    };

    return codes[kind];
}
