/*
 * Turns a protobuf message from text on standard input into its wire format, without a schema:
 *
 *     8:1000  23:"name"  2:[1 2 3]  11{ 9:1 }  50 deflate{ ... }  133 zstd{ ... }  # a comment
 *
 * 2:*4096 stands for that many zero bytes.
 */
#include "base/array.h"
#include "base/protobuf.h"

#include <stdio.h>
#include <zlib.h>
#include <zstd.h>

struct message {
    uint32_t number;
    enum { PLAIN, DEFLATE, ZSTD } packing;
    struct buffer bytes;
};

struct encoder {
    struct span text;
    ARRAY(struct message) open;
};

_Noreturn static void refuse(const struct encoder *encoder)
{
    fprintf(stderr, "encode: cannot read '%.*s'\n", SPAN_ARGS(span_head(encoder->text, 40)));
    exit(EXIT_FAILURE);
}

static bool take(struct encoder *encoder, const char *token)
{
    struct span comment;

    do
        encoder->text = span_trim_start(encoder->text);
    while (span_starts_with(encoder->text, "#") && span_take_until(&encoder->text, '\n', &comment));
    return span_take_prefix(&encoder->text, token);
}

static uint64_t take_number(struct encoder *encoder)
{
    uint64_t number;

    if (!span_take_unsigned(&encoder->text, take(encoder, "0x") ? 16 : 10, &number))
        refuse(encoder);
    return number;
}

static void add_value(struct encoder *encoder, uint32_t number)
{
    struct buffer *out = &ARRAY_LAST(&encoder->open).bytes, bytes = {0};
    struct span text;

    if (take(encoder, "\"") && span_take_until(&encoder->text, '"', &text)) {
        protobuf_add_bytes(out, number, text);
    } else if (take(encoder, "[")) {
        while (!take(encoder, "]"))
            protobuf_add_varint(&bytes, take_number(encoder));
        protobuf_add_message(out, number, &bytes);
    } else if (take(encoder, "*")) {
        const size_t count = take_number(encoder);
        memset(buffer_reserve(&bytes, count), 0, count);
        protobuf_add_bytes(out, number, (struct span){bytes.data, count});
    } else {
        protobuf_add_varint(out, number << 3 | PROTOBUF_VARINT);
        protobuf_add_varint(out, take_number(encoder));
    }
    buffer_free(&bytes);
}

static void close_message(struct encoder *encoder)
{
    struct message message = encoder->open.items[--encoder->open.count];
    struct span bytes = buffer_span(&message.bytes);
    uLongf length = ZSTD_compressBound(bytes.length);
    char *packed = memory_zeroed(length, 1);

    if (message.packing == DEFLATE)
        compress((Bytef *)packed, &length, (const Bytef *)bytes.data, bytes.length);
    else if (message.packing == ZSTD)
        length = ZSTD_compress(packed, length, bytes.data, bytes.length, 1);
    if (message.packing != PLAIN)
        bytes = (struct span){packed, length};
    protobuf_add_bytes(&ARRAY_LAST(&encoder->open).bytes, message.number, bytes);
    buffer_free(&message.bytes);
    free(packed);
}

static void add_field(struct encoder *encoder)
{
    struct message message = {.number = (uint32_t)take_number(encoder)};

    if (take(encoder, ":")) {
        add_value(encoder, message.number);
        return;
    }
    message.packing = take(encoder, "deflate") ? DEFLATE : take(encoder, "zstd") ? ZSTD : PLAIN;
    if (!take(encoder, "{"))
        refuse(encoder);
    ARRAY_PUSH(&encoder->open, message);
}

int main(void)
{
    struct buffer source = {0};
    struct encoder encoder = {0};

    for (int c; (c = getchar()) != EOF;)
        buffer_add_byte(&source, (char)c);
    encoder.text = buffer_span(&source);
    ARRAY_EXTEND(&encoder.open, 1);
    while (take(&encoder, "") && (encoder.text.length > 0 || encoder.open.count > 1)) {
        if (encoder.open.count > 1 && take(&encoder, "}"))
            close_message(&encoder);
        else
            add_field(&encoder);
    }

    struct buffer *result = &encoder.open.items[0].bytes;
    fwrite(buffer_text(result), 1, result->length, stdout);
    buffer_free(result);
    buffer_free(&source);
    ARRAY_FREE(&encoder.open);
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
