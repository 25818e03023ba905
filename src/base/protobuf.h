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

enum protobuf_status protobuf_take_long_varint(struct span *span, uint64_t *value);

/* Removes a varint from *span if it is whole. */
static inline enum protobuf_status protobuf_take_varint(struct span *span, uint64_t *value)
{
    if (span->length == 0 || (uint8_t)span->data[0] >= 0x80)
        return protobuf_take_long_varint(span, value);
    *value = (uint8_t)*span->data++;
    span->length--;
    return PROTOBUF_WHOLE;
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

/* The next field of a whole message. False at its end, or at damage. */
static inline bool protobuf_next(struct protobuf_reader *reader, struct protobuf_field *field)
{
    const uint8_t *bytes = (const uint8_t *)reader->rest.data;
    uint64_t missing;

    if (reader->rest.length == 0 || reader->damaged)
        return false;

    /* Most fields have a key of one byte, and then a number or a length of one byte. */
    if (reader->rest.length >= 2 && (bytes[0] | bytes[1]) < 0x80 && bytes[0] >= 8) {
        const enum protobuf_wire wire = bytes[0] & 7;
        const size_t length = wire == PROTOBUF_BYTES ? bytes[1] : 0;

        if ((wire == PROTOBUF_VARINT || wire == PROTOBUF_BYTES) &&
            length + 2 <= reader->rest.length) {
            *field = (struct protobuf_field){bytes[0] >> 3,
                                             wire,
                                             wire == PROTOBUF_VARINT ? bytes[1] : 0,
                                             {reader->rest.data + 2, length}};
            reader->rest =
                (struct span){reader->rest.data + 2 + length, reader->rest.length - 2 - length};
            return true;
        }
    }
    reader->damaged = protobuf_take_field(&reader->rest, field, &missing) != PROTOBUF_WHOLE;
    return !reader->damaged;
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
