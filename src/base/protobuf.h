/*
 * The wire format of protocol buffers, without schemas. Groups, long obsolete, count as damage.
 *
 *     struct protobuf_reader reader = protobuf_reader(message);
 *     for (struct protobuf_field field; protobuf_next(&reader, &field);)
 *         use(&field);
 *     return !reader.damaged;
 */
#ifndef TPROF_BASE_PROTOBUF_H
#define TPROF_BASE_PROTOBUF_H

#include "base/buffer.h"

enum protobuf_wire {
    PROTOBUF_VARINT = 0,
    PROTOBUF_FIXED64 = 1,
    PROTOBUF_BYTES = 2,
    PROTOBUF_FIXED32 = 5,
};

/* A field of an unexpected wire type reads as zero, or as empty. */
struct protobuf_field {
    uint32_t number;
    enum protobuf_wire wire;
    uint64_t value;    /* unless the wire type is PROTOBUF_BYTES */
    struct span bytes; /* a string, a message or packed numbers */
};

enum protobuf_status { PROTOBUF_WHOLE, PROTOBUF_CUT_SHORT, PROTOBUF_DAMAGED };

struct protobuf_reader {
    struct span rest;
    bool damaged;
};

enum { PROTOBUF_VARINT_BYTES = 10 }; /* at most */

/* Removes a varint from *span if it is whole. */
static inline enum protobuf_status protobuf_take_varint(struct span *span, uint64_t *value)
{
    uint64_t sum = 0;

    for (size_t i = 0; i < PROTOBUF_VARINT_BYTES; i++) {
        if (i == span->length)
            return PROTOBUF_CUT_SHORT;
        const uint8_t byte = (uint8_t)span->data[i];
        sum |= (uint64_t)(byte & 0x7f) << (7 * i);
        if (byte < 0x80) {
            *value = sum;
            *span = (struct span){span->data + i + 1, span->length - i - 1};
            return PROTOBUF_WHOLE;
        }
    }
    return PROTOBUF_DAMAGED;
}

/*
 * Removes a field from *span if it is whole. Of one that is cut short, *missing is the least
 * number of bytes still to come.
 */
enum protobuf_status protobuf_take_field(struct span *span, struct protobuf_field *field,
                                         uint64_t *missing);

static inline struct protobuf_reader protobuf_reader(struct span message)
{
    return (struct protobuf_reader){message, false};
}

/* Takes one of the commonest fields: a key of one byte, and then a number or a length. */
static inline bool protobuf_take_common_field(struct span *span, struct protobuf_field *field)
{
    const uint8_t key = (uint8_t)span->data[0];
    const enum protobuf_wire wire = key & 7;
    struct span rest = {span->data + 1, span->length - 1};
    uint64_t value;

    if (key < 8 || key >= 0x80 || (wire != PROTOBUF_VARINT && wire != PROTOBUF_BYTES) ||
        protobuf_take_varint(&rest, &value) != PROTOBUF_WHOLE)
        return false;

    const uint64_t length = wire == PROTOBUF_BYTES ? value : 0;
    if (length > rest.length)
        return false;
    *field = (struct protobuf_field){key >> 3, wire, value - length, {rest.data, length}};
    *span = (struct span){rest.data + length, rest.length - length};
    return true;
}

/* The next field of a whole message. False at its end, or at damage. */
static inline bool protobuf_next(struct protobuf_reader *reader, struct protobuf_field *field)
{
    if (reader->rest.length == 0 || reader->damaged)
        return false;
    if (protobuf_take_common_field(&reader->rest, field))
        return true;

    /* These copies let the caller keep the reader and the field in registers. */
    struct span rest = reader->rest;
    struct protobuf_field other;
    uint64_t missing;
    reader->damaged = protobuf_take_field(&rest, &other, &missing) != PROTOBUF_WHOLE;
    if (reader->damaged)
        return false;
    reader->rest = rest;
    *field = other;
    return true;
}

/* Reads a message of numbers into values[field number], with zero for the rest. False on damage. */
bool protobuf_read_numbers(struct span message, uint64_t *values, size_t count);

/*
 * Takes the next number out of one field of a repeated varint, packed or not. False when there is
 * none left; damage is marked in the reader that gave the field.
 */
static inline bool protobuf_next_repeated(struct protobuf_reader *reader,
                                          struct protobuf_field *field, uint64_t *value)
{
    if (field->wire == PROTOBUF_VARINT) {
        *value = field->value;
        field->wire = PROTOBUF_BYTES;
        return true;
    }
    if (field->bytes.length == 0)
        return false;
    if (protobuf_take_varint(&field->bytes, value) == PROTOBUF_WHOLE)
        return true;
    reader->damaged = true;
    return false;
}

/* Writing. A message or a packed list is built in a buffer of its own, then added as bytes. */

void protobuf_add_varint(struct buffer *out, uint64_t value);

/* Adds nothing for zero, which is what a missing field means. */
void protobuf_add_number(struct buffer *out, uint32_t number, uint64_t value);
void protobuf_add_bytes(struct buffer *out, uint32_t number, struct span bytes);

/* Adds `message` as bytes, and clears it for the next one. */
void protobuf_add_message(struct buffer *out, uint32_t number, struct buffer *message);

#endif
