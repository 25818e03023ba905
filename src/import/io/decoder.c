#include "import/io/decoder.h"

#include "base/text.h"
#include "import/io/binary.h"

#include <libdeflate.h>
#include <limits.h>
#include <lzma.h>
#include <zstd.h>
#include <zstd_errors.h>
#define ZLIB_CONST
#include <zlib.h>

/* The part of the output that is not yet written. */
struct room {
    char *data;
    size_t length;
};

struct codec {
    const char *name;
    struct span magic;
    bool (*begin)(struct decoder *decoder);
    enum decoding (*run)(struct decoder *decoder, struct span *in, struct room *out);
    void (*end)(struct decoder *decoder);
    bool padded; /* zeroes may follow a stream */
};

struct decoder {
    const struct codec *codec;
    bool between_streams;
    union {
        z_stream gzip;
        ZSTD_DCtx *zstd;
        lzma_stream xz;
        struct {
            enum byte_order order;
            uint32_t high;
            struct buffer text;
        } utf16;
    };
};

static void leave(struct span *in, size_t in_left, struct room *out, size_t out_left)
{
    *in = span_skip(*in, in->length - in_left);
    *out = (struct room){out->data + out->length - out_left, out_left};
}

static bool begin_gzip(struct decoder *decoder)
{
    return inflateInit2(&decoder->gzip, MAX_WBITS + 16) == Z_OK;
}

static enum decoding run_gzip(struct decoder *decoder, struct span *in, struct room *out)
{
    z_stream *stream = &decoder->gzip;
    const size_t offered = span_head(*in, UINT_MAX).length;

    stream->next_in = (const Bytef *)in->data;
    stream->avail_in = (uInt)offered;
    stream->next_out = (Bytef *)out->data;
    stream->avail_out = (uInt)out->length;
    const int status = inflate(stream, Z_SYNC_FLUSH);
    leave(in, in->length - offered + stream->avail_in, out, stream->avail_out);
    if (status == Z_STREAM_END) {
        inflateReset(stream);
        return DECODING_COMPLETE;
    }
    return status == Z_OK || status == Z_BUF_ERROR ? DECODING_PARTIAL : DECODING_DAMAGED;
}

static void end_gzip(struct decoder *decoder)
{
    inflateEnd(&decoder->gzip);
}

static bool begin_zstd(struct decoder *decoder)
{
    decoder->zstd = ZSTD_createDCtx();
    return decoder->zstd && !ZSTD_isError(ZSTD_DCtx_setParameter(decoder->zstd, ZSTD_d_windowLogMax,
                                                                 LIMIT_DECODER_MEMORY_LOG2));
}

static enum decoding run_zstd(struct decoder *decoder, struct span *in, struct room *out)
{
    ZSTD_inBuffer source = {in->data, in->length, 0};
    ZSTD_outBuffer target = {out->data, out->length, 0};

    const size_t status = ZSTD_decompressStream(decoder->zstd, &target, &source);
    leave(in, source.size - source.pos, out, target.size - target.pos);
    if (!ZSTD_isError(status))
        return status == 0 ? DECODING_COMPLETE : DECODING_PARTIAL;
    return ZSTD_getErrorCode(status) == ZSTD_error_frameParameter_windowTooLarge
               ? DECODING_TOO_LARGE
               : DECODING_DAMAGED;
}

static void end_zstd(struct decoder *decoder)
{
    ZSTD_freeDCtx(decoder->zstd);
}

static bool begin_xz(struct decoder *decoder)
{
    return lzma_stream_decoder(&decoder->xz, UINT64_C(1) << LIMIT_DECODER_MEMORY_LOG2, 0) ==
           LZMA_OK;
}

static enum decoding run_xz(struct decoder *decoder, struct span *in, struct room *out)
{
    lzma_stream *stream = &decoder->xz;

    stream->next_in = (const uint8_t *)in->data;
    stream->avail_in = in->length;
    stream->next_out = (uint8_t *)out->data;
    stream->avail_out = out->length;
    const lzma_ret status = lzma_code(stream, LZMA_RUN);
    leave(in, stream->avail_in, out, stream->avail_out);
    if (status == LZMA_STREAM_END && begin_xz(decoder))
        return DECODING_COMPLETE;
    if (status == LZMA_MEMLIMIT_ERROR)
        return DECODING_TOO_LARGE;
    return status == LZMA_OK || status == LZMA_BUF_ERROR ? DECODING_PARTIAL : DECODING_DAMAGED;
}

static void end_xz(struct decoder *decoder)
{
    lzma_end(&decoder->xz);
}

static bool begin_utf16(struct decoder *decoder)
{
    decoder->utf16.order = decoder->codec->magic.data[0] == '\xfe' ? MOST_FIRST : LEAST_FIRST;
    return true;
}

static enum decoding run_utf16(struct decoder *decoder, struct span *in, struct room *out)
{
    enum { LONGEST_CHARACTER = 4 };
    struct buffer *text = &decoder->utf16.text;
    uint64_t unit;

    buffer_clear(text);
    while (text->length + LONGEST_CHARACTER <= out->length &&
           binary_take_number(in, 2, decoder->utf16.order, &unit)) {
        const bool is_second_half = (unit & 0xfc00) == 0xdc00;
        if (is_second_half != (decoder->utf16.high != 0))
            return DECODING_DAMAGED;
        text_add_utf16(text, &decoder->utf16.high, (uint16_t)unit);
    }
    out->data = mempcpy(out->data, buffer_text(text), text->length);
    out->length -= text->length;
    return in->length == 0 && !decoder->utf16.high ? DECODING_COMPLETE : DECODING_PARTIAL;
}

static void end_utf16(struct decoder *decoder)
{
    buffer_free(&decoder->utf16.text);
}

static const struct codec codecs[] = {
    {"gzip", {"\x1f\x8b", 2}, begin_gzip, run_gzip, end_gzip, true},
    {"xz", {"\xfd\x37zXZ", 6}, begin_xz, run_xz, end_xz, true},
    {"zstd", {"\x28\xb5\x2f\xfd", 4}, begin_zstd, run_zstd, end_zstd, false},
    /* pzstd starts with a skippable frame. */
    {"zstd", {"\x50\x2a\x4d\x18", 4}, begin_zstd, run_zstd, end_zstd, false},
    {"UTF-16LE", {"\xff\xfe", 2}, begin_utf16, run_utf16, end_utf16, false},
    {"UTF-16BE", {"\xfe\xff", 2}, begin_utf16, run_utf16, end_utf16, false},
};

struct decoder *decoder_for(struct span head)
{
    for (const struct codec *codec = codecs; codec < codecs + COUNT_OF(codecs); codec++) {
        if (!span_equal(span_head(head, codec->magic.length), codec->magic))
            continue;
        struct decoder *decoder = memory_zeroed(1, sizeof *decoder);
        decoder->codec = codec;
        if (!codec->begin(decoder))
            memory_exhausted();
        return decoder;
    }
    return NULL;
}

void decoder_free(struct decoder *decoder)
{
    if (decoder)
        decoder->codec->end(decoder);
    free(decoder);
}

const char *decoder_name(const struct decoder *decoder)
{
    return decoder->codec->name;
}

enum decoding decoder_run(struct decoder *decoder, struct span *in, struct buffer *out, size_t room)
{
    const struct codec *codec = decoder->codec;

    if (decoder->between_streams) {
        while (codec->padded && in->length && in->data[0] == '\0')
            *in = span_skip(*in, 1);
        if (in->length == 0)
            return DECODING_COMPLETE;
        if (codec->padded && in->data[0] != codec->magic.data[0])
            return DECODING_TRAILER;
    }

    struct room unwritten = {buffer_reserve(out, room), room};
    const enum decoding result = codec->run(decoder, in, &unwritten);
    buffer_resize(out, out->length + room - unwritten.length);
    decoder->between_streams = result == DECODING_COMPLETE;
    return result;
}

bool decoder_can_run_whole(const struct decoder *decoder)
{
    return decoder->codec->run == run_gzip;
}

/* A gzip stream ends with its size. */
bool decoder_run_whole(struct span in, struct buffer *out, uint64_t limit)
{
    struct span trailer = span_skip(in, in.length - sizeof(uint32_t));
    uint64_t size;
    size_t taken;

    if (!binary_take_number(&trailer, sizeof(uint32_t), LEAST_FIRST, &size) || size > limit)
        return false;

    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    if (!inflater)
        memory_exhausted();
    buffer_clear(out);

    const bool whole =
        libdeflate_gzip_decompress_ex(inflater, in.data, in.length, buffer_reserve(out, size), size,
                                      &taken, NULL) == LIBDEFLATE_SUCCESS &&
        taken == in.length;
    libdeflate_free_decompressor(inflater);
    buffer_resize(out, whole ? size : 0);
    return whole;
}
