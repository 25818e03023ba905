#include "export/gzip.h"

#include "base/memory.h"

#define ZLIB_CONST
#include <zlib.h>

struct gzip {
    z_stream stream;
    FILE *out;
    unsigned char block[64 << 10];
};

struct gzip *gzip_new(FILE *out)
{
    enum { WITH_GZIP_HEADER = 16, DEFAULT_MEMORY = 8 };
    struct gzip *gzip = memory_zeroed(1, sizeof *gzip);

    gzip->out = out;
    if (deflateInit2(&gzip->stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + WITH_GZIP_HEADER,
                     DEFAULT_MEMORY, Z_DEFAULT_STRATEGY) != Z_OK)
        memory_exhausted();
    return gzip;
}

void gzip_write(struct gzip *gzip, struct span bytes, enum gzip_mode mode)
{
    static const int flushes[] = {
        [GZIP_MORE] = Z_NO_FLUSH, [GZIP_FLUSH] = Z_SYNC_FLUSH, [GZIP_END] = Z_FINISH};

    gzip->stream.next_in = (const unsigned char *)bytes.data;
    gzip->stream.avail_in = (unsigned)bytes.length;
    /* Nothing may follow a failed write, which would leave a hole in the stream. */
    for (bool full = true; full && !ferror(gzip->out); full = gzip->stream.avail_out == 0) {
        gzip->stream.next_out = gzip->block;
        gzip->stream.avail_out = sizeof gzip->block;
        deflate(&gzip->stream, flushes[mode]);
        fwrite(gzip->block, 1, sizeof gzip->block - gzip->stream.avail_out, gzip->out);
    }
    if (mode != GZIP_MORE && !ferror(gzip->out))
        fflush(gzip->out);
}

void gzip_free(struct gzip *gzip)
{
    deflateEnd(&gzip->stream);
    free(gzip);
}
