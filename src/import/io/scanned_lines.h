/*
 * The lines that input_line would give, each with what a scanner has found in it on some other
 * processor; see read_ahead.h. Set the first two fields and zero the rest.
 */
#ifndef TPROF_IMPORT_IO_SCANNED_LINES_H
#define TPROF_IMPORT_IO_SCANNED_LINES_H

#include "import/io/read_ahead.h"

/* What comes before the findings of each line in a block. */
struct scanned_line {
    struct span text;
    size_t size; /* of the findings */
};

struct scanned_lines {
    struct input *input;
    /* Appends its findings, whose size must be a multiple of 8. It may use nothing else. */
    void (*scan)(struct span line, struct buffer *findings);

    struct read_ahead *ahead;
    struct span rest; /* of the block's lines and findings */
    struct buffer last;
    bool has_started;
};

bool scanned_lines_refill(struct scanned_lines *lines);

/* The line that scanned_lines_next will give, if it is at hand; or NULL. */
static inline const struct scanned_line *scanned_lines_peek(const struct scanned_lines *lines)
{
    return lines->rest.length ? (const void *)lines->rest.data : NULL;
}

/* What follows the line last given or a later one; NULL if that is not at hand, or for NULL. */
static inline const struct scanned_line *scanned_lines_after(const struct scanned_lines *lines,
                                                             const struct scanned_line *line)
{
    const char *end = line ? (const char *)(line + 1) + line->size : NULL;

    return end == span_end(lines->rest) ? NULL : (const void *)end;
}

/* Findings lie in another processor's cache, so as many as are taken are fetched further on. */
static inline void scanned_lines_prefetch(const struct scanned_lines *lines, size_t taken)
{
    enum { AHEAD = 4096, CACHE_LINE = 64 };

    for (size_t at = AHEAD; at < AHEAD + taken && at < lines->rest.length; at += CACHE_LINE)
        memory_prefetch(lines->rest.data + at);
}

/* The next line, good until the next call; NULL at the end or on failure. */
static inline const struct scanned_line *scanned_lines_next(struct scanned_lines *lines)
{
    if (lines->rest.length == 0 && !scanned_lines_refill(lines))
        return NULL;

    const struct scanned_line *line = scanned_lines_peek(lines);
    scanned_lines_prefetch(lines, sizeof *line + line->size);
    lines->rest = span_skip(lines->rest, sizeof *line + line->size);
    if (lines->ahead)
        input_count_line(lines->input, line->text);
    return line;
}

static inline const void *scanned_lines_findings(const struct scanned_line *line)
{
    return line + 1;
}

/* Call it before using the input otherwise. */
void scanned_lines_free(struct scanned_lines *lines);

#endif
