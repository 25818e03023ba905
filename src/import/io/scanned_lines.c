#include "import/io/scanned_lines.h"

#include "import/io/separators.h"

static size_t whole_lines(struct span bytes)
{
    const char *end = span_find_last(bytes, '\n');

    return end ? (size_t)(end + 1 - bytes.data) : 0;
}

static void scan_line(const struct scanned_lines *lines, struct span text, struct buffer *out)
{
    const size_t start = out->length;

    *(struct scanned_line *)buffer_extend(out, sizeof(struct scanned_line)) =
        (struct scanned_line){.text = text};
    lines->scan(text, out);
    ((struct scanned_line *)(void *)(out->data + start))->size =
        out->length - start - sizeof(struct scanned_line);
}

static void scan_block(struct block *block, const void *lines)
{
    const struct span bytes = buffer_span(&block->bytes);
    struct separators search = {.text = bytes};

    for (size_t start = 0, end; start < bytes.length; start = end + 1) {
        end = separators_next(&search, '\n');
        scan_line(lines, span_trim_end((struct span){bytes.data + start, end - start}),
                  &block->scanned);
    }
}

static void stop(struct scanned_lines *lines)
{
    if (lines->ahead)
        read_ahead_stop(lines->ahead);
    lines->ahead = NULL;
}

/* What is left after the whole lines, such as one without an ending, is input_line's to judge. */
bool scanned_lines_refill(struct scanned_lines *lines)
{
    struct span text;

    if (!lines->has_started)
        lines->ahead =
            read_ahead_start(lines->input, (struct block_scanner){whole_lines, scan_block, lines});
    lines->has_started = true;

    const struct block *block = lines->ahead ? read_ahead_next(lines->ahead) : NULL;
    if (block) {
        lines->rest = buffer_span(&block->scanned);
        return true;
    }
    stop(lines);
    if (!input_line(lines->input, &text))
        return false;
    buffer_clear(&lines->last);
    scan_line(lines, text, &lines->last);
    lines->rest = buffer_span(&lines->last);
    return true;
}

void scanned_lines_free(struct scanned_lines *lines)
{
    stop(lines);
    buffer_free(&lines->last);
}
