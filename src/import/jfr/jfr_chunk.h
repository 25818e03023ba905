/*
 * One chunk of a Java flight recording. It describes its own types, and keeps what events share in
 * pools of constants. Values are decoded only when they are asked for, by their fields' names; a
 * value that is missing or damaged reads as nothing, zero or empty.
 *
 * The format has no specification but its parser, jdk.jfr.internal.consumer in OpenJDK.
 */
#ifndef TPROF_IMPORT_JFR_JFR_CHUNK_H
#define TPROF_IMPORT_JFR_JFR_CHUNK_H

#include "base/buffer.h"
#include "base/map.h"
#include "base/string_pool.h"
#include "import/build/text_index.h"

enum { JFR_HEADER_BYTES = 68 };

struct jfr_field {
    string_id name;
    uint32_t type; /* a row of the types */
    bool is_array, is_constant;
};

struct jfr_type {
    string_id name;
    uint8_t encoding;
    uint8_t size; /* of a number that is not compressed */
    uint32_t first_field, field_count;
    struct text_index constants; /* offsets, by the hash of a key */
};

struct jfr_chunk {
    struct span bytes;
    int64_t start;                 /* nanoseconds since the epoch */
    int64_t start_ticks, ticks_hz; /* the latter is positive */
    bool compressed;               /* its integers */
    bool is_damaged;               /* some of its records */
    struct string_pool names;
    ARRAY(struct jfr_type) types;
    ARRAY(struct jfr_field) fields;
    struct map type_of_id;
    uint64_t steps_left; /* keeps a file that refers to one large value again and again in bounds */
};

/* A value and all that follows it in the chunk. There is none where `bytes` is empty. */
struct jfr_value {
    struct span bytes;
    uint32_t type;
};

/* The size of the chunk that has this header, or zero if it is no header of version 1 or 2. */
uint64_t jfr_chunk_size(struct span header);

/* Borrows the bytes, which may be cut short. False without its types. Close it in any case. */
bool jfr_chunk_open(struct jfr_chunk *chunk, struct span bytes);
void jfr_chunk_close(struct jfr_chunk *chunk);

/* Takes an event of a known type off the chunk's bytes after the header. False at their end. */
bool jfr_chunk_take_event(const struct jfr_chunk *chunk, struct span *rest,
                          struct jfr_value *event);

struct jfr_value jfr_chunk_field(struct jfr_chunk *chunk, struct jfr_value value, const char *name);
int64_t jfr_chunk_number(struct jfr_chunk *chunk, struct jfr_value value, const char *name);

/* Which constant a field refers to, without looking that up. False for any other field. */
bool jfr_chunk_key(struct jfr_chunk *chunk, struct jfr_value value, const char *name,
                   uint64_t *key);

/* Appends a string, or the first field's string, which is how the JVM wraps them. */
void jfr_chunk_add_text(struct jfr_chunk *chunk, struct jfr_value value, struct buffer *out);

/* The items of a field that is an array: gives their count and the first. */
uint64_t jfr_chunk_array(struct jfr_chunk *chunk, struct jfr_value value, const char *name,
                         struct jfr_value *item);

/* Goes to the next item. False on damage. */
bool jfr_chunk_skip(struct jfr_chunk *chunk, struct jfr_value *item);

#endif
