/* What a source lost, skipped or mended: the reasons not to trust a profile in full. */
#ifndef TPROF_MODEL_NOTES_H
#define TPROF_MODEL_NOTES_H

#include "base/buffer.h"

enum note_kind {
    NOTE_CUT_SHORT,
    NOTE_SKIPPED_LINES,
    NOTE_SKIPPED_RECORDS,
    NOTE_LOST_SAMPLES,
    NOTE_LOST_EVENTS,
    NOTE_REPAIRED_CALLS,
    NOTE_TIME_BACKWARDS,
    NOTE_RATE_LOWERED,
    NOTE_NO_SCHEDULER,
    NOTE_UNCOUNTED_LOCKS,
    NOTE_REMARK, /* has only its details to say */
    NOTE_KIND_COUNT,
};

enum { NOTE_MAX_DETAILS = 5 };

struct note {
    uint64_t count;
    char *details[NOTE_MAX_DETAILS]; /* the first few, each a sentence such as "f:3: no weight" */
    unsigned detail_count;
};

/* Zeroed notes are empty. */
struct notes {
    struct note of[NOTE_KIND_COUNT];
};

void notes_count(struct notes *notes, enum note_kind kind, uint64_t count);

/* Counts one, and keeps the sentence if it is new and among the first. */
PRINTF_LIKE(3) void notes_add(struct notes *notes, enum note_kind kind, const char *format, ...);

/* Whether a sentence would still be kept. A file may have millions, each slow to put together. */
static inline bool notes_want_detail(const struct notes *notes, enum note_kind kind)
{
    return notes->of[kind].detail_count < NOTE_MAX_DETAILS;
}

void notes_merge(struct notes *into, const struct notes *from);

/* Keeps the count of a kind, without its sentences. */
void notes_forget_details(struct notes *notes, enum note_kind kind);

/* Leaves the notes empty. */
void notes_clear(struct notes *notes);

/* Appends a few translated words, such as "3 lines skipped". */
void notes_summarize(const struct notes *notes, enum note_kind kind, struct buffer *out);

/* The spelling in JSON and recordings, such as "skipped_lines". */
const char *notes_code(enum note_kind kind);

#endif
