/*
 * Python's strings, integers, dictionaries and attributes, read from a running process. Objects
 * are addresses. What is of another type, too large or unreadable gives zero or false.
 */
#ifndef TPROF_RUNTIME_CPYTHON_OBJECTS_H
#define TPROF_RUNTIME_CPYTHON_OBJECTS_H

#include "base/array.h"
#include "runtime/cpython/layout.h"

struct python_heap {
    const struct remote *remote;
    struct python_layout layout;
    uint64_t runtime; /* _PyRuntime */
    uint64_t code_type, function_type, coroutine_type, generator_type, async_generator_type;
};

/* Bits of tp_flags. */
enum python_flag {
    FLAG_INLINE_VALUES = 2,
    FLAG_MANAGED_DICT = 4,
    FLAG_HEAP_TYPE = 9,

    FLAG_BYTES = 27,
    FLAG_STRING = 28,
    FLAG_DICT = 29,
    FLAG_TYPE = 31,
};

enum { PYTHON_MAX_STRING = 4096 }; /* in bytes; a longer one is cut */

/* Where the characters of a string are. */
struct python_string {
    struct remote_range units;
    size_t width;
};

struct python_item {
    uint64_t key, value;
};

struct python_items {
    struct python_item *items;
    uint32_t count, capacity;
};

/* A word of an object; zero if the object is. */
uint64_t python_field(const struct python_heap *heap, uint64_t object, enum python_field field);

static inline uint64_t python_type_of(const struct python_heap *heap, uint64_t object)
{
    return python_field(heap, object, OBJECT_TYPE);
}

/* The address of an object's first member, after its header. */
static inline uint64_t python_members(const struct python_heap *heap, uint64_t object)
{
    return python_field_address(&heap->layout, object, OBJECT_SIZE);
}

bool python_type_has(const struct python_heap *heap, uint64_t type, enum python_flag flag);
bool python_is(const struct python_heap *heap, uint64_t object, enum python_flag flag);

bool python_string_find(const struct python_heap *heap, uint64_t object,
                        struct python_string *string);

/* Appends a string as UTF-8. */
bool python_string_read(const struct python_heap *heap, uint64_t object, struct buffer *text);

/* The lowest 60 bits of a positive integer of at least 2^30, such as an address. */
uint64_t python_large_integer(const struct python_heap *heap, uint64_t object);

/* Replaces `items` with those of a dictionary. */
void python_dict_items(const struct python_heap *heap, uint64_t dict, struct python_items *items);

/* A module's variable. It takes a read for each module that is loaded. */
uint64_t python_global(const struct python_heap *heap, uint64_t interpreter, const char *module,
                       const char *name);

/* The dictionary of a module, a function or any other object that keeps it at tp_dictoffset. */
uint64_t python_own_dict(const struct python_heap *heap, uint64_t object);

/* An attribute of the object itself, not of its class. */
uint64_t python_attribute(const struct python_heap *heap, uint64_t object, const char *name);

#endif
