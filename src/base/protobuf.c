#include "base/protobuf.h"

enum { WIRE_BITS = 3 };

/* The bytes that follow a key and any varint after it. */
static enum protobuf_status take_payload_size(struct span *span, struct protobuf_field *field,
                                              uint64_t *size)
{
    switch (field->wire) {
    case PROTOBUF_VARINT:
        *size = 0;
        return protobuf_take_varint(span, &field->value);
    case PROTOBUF_BYTES:
        return protobuf_take_varint(span, size);
    case PROTOBUF_FIXED32:
        *size = sizeof(uint32_t);
        return PROTOBUF_WHOLE;
    case PROTOBUF_FIXED64:
        *size = sizeof(uint64_t);
        return PROTOBUF_WHOLE;
    }
    return PROTOBUF_DAMAGED;
}

enum protobuf_status protobuf_take_field(struct span *span, struct protobuf_field *field,
                                         uint64_t *missing)
{
    struct span rest = *span;
    uint64_t key, size;
    enum protobuf_status status = protobuf_take_varint(&rest, &key);

    *missing = 1;
    if (status != PROTOBUF_WHOLE)
        return status;
    if (key >> WIRE_BITS == 0 || key > UINT32_MAX)
        return PROTOBUF_DAMAGED;

    *field = (struct protobuf_field){.number = (uint32_t)key >> WIRE_BITS,
                                     .wire = key & ((1U << WIRE_BITS) - 1),
                                     .bytes = span_head(rest, 0)};
    status = take_payload_size(&rest, field, &size);
    if (status != PROTOBUF_WHOLE)
        return status;
    if (size > rest.length) {
        *missing = size - rest.length;
        return PROTOBUF_CUT_SHORT;
    }

    if (field->wire == PROTOBUF_BYTES)
        field->bytes = span_head(rest, size);
    else
        for (size_t i = 0; i < size; i++)
            field->value |= (uint64_t)(uint8_t)rest.data[i] << (8 * i);
    *span = span_skip(rest, size);
    return PROTOBUF_WHOLE;
}

bool protobuf_read_numbers(struct span message, uint64_t *values, size_t count)
{
    struct protobuf_reader reader = protobuf_reader(message);

    memset(values, 0, count * sizeof *values);
    for (struct protobuf_field field; protobuf_next(&reader, &field);)
        if (field.number < count)
            values[field.number] = field.value;
    return !reader.damaged;
}

void protobuf_add_varint(struct buffer *out, uint64_t value)
{
    char *bytes = buffer_reserve(out, PROTOBUF_VARINT_BYTES);
    size_t count = 0;

    for (; value >= 0x80; value >>= 7)
        bytes[count++] = (char)(value | 0x80);
    bytes[count++] = (char)value;
    buffer_resize(out, out->length + count);
}

static void add_key(struct buffer *out, uint32_t number, enum protobuf_wire wire)
{
    protobuf_add_varint(out, (uint64_t)number << WIRE_BITS | wire);
}

void protobuf_add_number(struct buffer *out, uint32_t number, uint64_t value)
{
    if (value == 0)
        return;
    add_key(out, number, PROTOBUF_VARINT);
    protobuf_add_varint(out, value);
}

void protobuf_add_bytes(struct buffer *out, uint32_t number, struct span bytes)
{
    add_key(out, number, PROTOBUF_BYTES);
    protobuf_add_varint(out, bytes.length);
    buffer_add(out, bytes);
}

void protobuf_add_message(struct buffer *out, uint32_t number, struct buffer *message)
{
    protobuf_add_bytes(out, number, buffer_span(message));
    buffer_clear(message);
}
