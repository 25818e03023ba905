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

#endif
