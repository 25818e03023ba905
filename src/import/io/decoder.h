/* The wrappings that a file may come in: gzip, zstd, xz and UTF-16. */
#ifndef TPROF_IMPORT_IO_DECODER_H
#define TPROF_IMPORT_IO_DECODER_H

#include "base/buffer.h"

enum {
    DECODER_MAGIC_BYTES = 6,
    LIMIT_DECODER_MEMORY_LOG2 = 29,
};

enum decoding {
    DECODING_PARTIAL,  /* inside a stream: if nothing follows, it was cut short */
    DECODING_COMPLETE, /* at the end of a stream, which another may follow */
    DECODING_TRAILER,  /* what follows the last stream is something else */
    DECODING_DAMAGED,
    DECODING_TOO_LARGE, /* it needs more memory than the limit */
};

struct decoder;

/* The decoder for bytes that start like this, or NULL if they are not wrapped. */
struct decoder *decoder_for(struct span head);
void decoder_free(struct decoder *decoder);
const char *decoder_name(const struct decoder *decoder);

/* Takes what it can from `in`, and appends at most `room` bytes to `out`. */
enum decoding decoder_run(struct decoder *decoder, struct span *in, struct buffer *out,
                          size_t room);

/*
 * Replaces `out` by all that `in` decodes to, several times as fast as decoder_run would. False
 * unless that is exactly one sound gzip stream, of at most `limit` bytes.
 */
bool decoder_run_whole(struct span in, struct buffer *out, uint64_t limit);

/* Whether that may succeed on this decoder's data. */
bool decoder_can_run_whole(const struct decoder *decoder);

#endif
