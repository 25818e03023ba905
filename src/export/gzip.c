/* While the caller makes the next block, a thread compresses the last. Only the caller writes. */
#include "export/gzip.h"

#include "base/buffer.h"
#include "base/interrupt.h"

#define ZLIB_CONST
#include <zlib.h>

/* On profiles this is twice as fast as the default, and 1% larger. */
enum { LEVEL = 5 };

struct gzip {
    z_stream stream;
    FILE *out;
    struct buffer block, compressed;
    enum gzip_mode mode; /* of the block */
    pthread_t thread;
    bool has_thread;
};

struct gzip *gzip_new(FILE *out)
{
    enum { WITH_GZIP_HEADER = 16, DEFAULT_MEMORY = 8 };
    struct gzip *gzip = memory_zeroed(1, sizeof *gzip);

    gzip->out = out;
    if (deflateInit2(&gzip->stream, LEVEL, Z_DEFLATED, MAX_WBITS + WITH_GZIP_HEADER, DEFAULT_MEMORY,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        memory_exhausted();
    return gzip;
}

static void *compress_block(void *argument)
{
    enum { STEP = 64 << 10 };
    static const int flushes[] = {
        [GZIP_MORE] = Z_NO_FLUSH, [GZIP_FLUSH] = Z_SYNC_FLUSH, [GZIP_END] = Z_FINISH};
    struct gzip *gzip = argument;

    gzip->stream.next_in = (const unsigned char *)buffer_text(&gzip->block);
    gzip->stream.avail_in = (unsigned)gzip->block.length;
    do {
        gzip->stream.next_out = (unsigned char *)buffer_reserve(&gzip->compressed, STEP);
        gzip->stream.avail_out = STEP;
        deflate(&gzip->stream, flushes[gzip->mode]);
        buffer_resize(&gzip->compressed, gzip->compressed.length + STEP - gzip->stream.avail_out);
    } while (gzip->stream.avail_out == 0);
    return NULL;
}

/* Nothing may follow a failed write, which would leave a hole in the stream. */
static void finish_block(struct gzip *gzip)
{
    if (gzip->has_thread)
        pthread_join(gzip->thread, NULL);
    gzip->has_thread = false;
    if (!ferror(gzip->out))
        fwrite(buffer_text(&gzip->compressed), 1, gzip->compressed.length, gzip->out);
    buffer_clear(&gzip->compressed);
    buffer_clear(&gzip->block);
}

void gzip_write(struct gzip *gzip, struct span bytes, enum gzip_mode mode)
{
    finish_block(gzip);
    if (ferror(gzip->out))
        return;
    buffer_add(&gzip->block, bytes);
    gzip->mode = mode;
    gzip->has_thread =
        mode == GZIP_MORE && interrupt_start_thread(&gzip->thread, compress_block, gzip) == 0;
    if (gzip->has_thread)
        return;
    compress_block(gzip);
    finish_block(gzip);
    if (mode != GZIP_MORE && !ferror(gzip->out))
        fflush(gzip->out);
}

void gzip_free(struct gzip *gzip)
{
    finish_block(gzip);
    deflateEnd(&gzip->stream);
    buffer_free(&gzip->block);
    buffer_free(&gzip->compressed);
    free(gzip);
}
