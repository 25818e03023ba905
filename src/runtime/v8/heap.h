/*
 * Objects on V8's heap. An object is given by its tagged pointer, which is its address plus one.
 * The collector may move or free any at any moment, so the type of each is checked as it is
 * reached, and whatever is kept has a fingerprint that is checked before each use.
 */
#ifndef TPROF_RUNTIME_V8_HEAP_H
#define TPROF_RUNTIME_V8_HEAP_H

#include "base/map.h"
#include "runtime/peek.h"
#include "runtime/v8/layout.h"

enum { V8_LENGTH = 8, V8_ELEMENTS = 16 }; /* of any array */

struct v8_heap {
    struct v8_layout layout;
    const struct remote *remote;
    struct map type_of_map; /* V8's numbers, for the maps of its own types, which never move */
};

/* Some words of the heap as they were when something was read. A zeroed one has none. */
struct v8_fingerprint {
    uint32_t count;
    uint64_t addresses[4], words[4];
};

static inline bool v8_is_object(uint64_t word)
{
    return (word & 7) == 1 && word >> 47 == 0;
}

/* The value of a small integer; -1 for anything else. */
static inline int32_t v8_integer(uint64_t word)
{
    return (uint32_t)word == 0 ? (int32_t)(word >> 32) : -1;
}

static inline uint64_t v8_field(const struct v8_heap *heap, uint64_t object, uint64_t offset)
{
    return v8_is_object(object) ? peek_word(heap->remote, object - 1 + offset) : 0;
}

/* The type of the objects that have this map, and of an object. */
enum v8_type v8_instance_type(struct v8_heap *heap, uint64_t map);
enum v8_type v8_type_of(struct v8_heap *heap, uint64_t object);

/* An element of an array, with a weak reference made plain; zero past its end. */
uint64_t v8_element(const struct v8_heap *heap, uint64_t array, int64_t index);

/* Appends the contents of an array of bytes, unless it is something else or very long. */
bool v8_add_bytes(struct v8_heap *heap, uint64_t array, struct buffer *out);

/* Copies up to `count` UTF-16 units of a string, from `start` on. Returns how many. */
size_t v8_read_string(struct v8_heap *heap, uint64_t string, uint32_t start, uint16_t *units,
                      size_t count);

/* Appends a string as UTF-8, cut to a thousand characters. False if it is empty or no string. */
bool v8_add_string(struct v8_heap *heap, uint64_t string, struct buffer *out);

/* Reads a field and adds it to the fingerprint. */
uint64_t v8_remember(const struct v8_heap *heap, struct v8_fingerprint *fingerprint,
                     uint64_t object, uint64_t offset);

bool v8_is_unchanged(const struct v8_heap *heap, const struct v8_fingerprint *fingerprint);

#endif
