#include "runtime/v8/heap.h"

#include <assert.h>
#include <sys/param.h>

enum {
    MAP_INSTANCE_TYPE = 12,
    FIRST_NON_STRING = 128,
    FIRST_JS_OBJECT = 1024,
    MAX_BYTES = 1 << 20,
    MAX_NAME = 1024,
    MAX_PIECES = 64,
};

/* The bits of a string's type, and the fields of each representation. */
enum { SEQUENTIAL, CONS, EXTERNAL, SLICED, THIN = 5, REPRESENTATION = 7 };
enum { ONE_BYTE = 8, UNCACHED_EXTERNAL = 16 };
enum { STRING_LENGTH = 12, STRING_FIRST = 16, STRING_SECOND = 24 };

/* V8's number for the type, or NO_INDEX. The map of a map is the one of its own type. */
static uint32_t type_number(struct v8_heap *heap, uint64_t map)
{
    uint32_t number = map_get(&heap->type_of_map, map);

    if (number != NO_INDEX || !v8_is_object(map))
        return number;

    const uint64_t meta_map = v8_field(heap, map, 0);
    if ((uint16_t)v8_field(heap, meta_map, MAP_INSTANCE_TYPE) != heap->layout.types[V8_MAP])
        return NO_INDEX;
    if (!remote_read(heap->remote, map - 1 + MAP_INSTANCE_TYPE, &number, sizeof number))
        return NO_INDEX;
    number &= UINT16_MAX;
    if (number < FIRST_JS_OBJECT)
        *map_slot(&heap->type_of_map, map) = number;
    return number;
}

enum v8_type v8_instance_type(struct v8_heap *heap, uint64_t map)
{
    const uint32_t number = type_number(heap, map);

    if (number < FIRST_NON_STRING)
        return V8_STRING;
    for (enum v8_type type = V8_MAP; type < V8_TYPE_COUNT; type++)
        if (heap->layout.types[type] == number)
            return type;
    return V8_OTHER;
}

enum v8_type v8_type_of(struct v8_heap *heap, uint64_t object)
{
    return v8_instance_type(heap, v8_field(heap, object, 0));
}

uint64_t v8_element(const struct v8_heap *heap, uint64_t array, int64_t index)
{
    enum { WEAK = 3 };

    if (index < 0 || index >= v8_integer(v8_field(heap, array, V8_LENGTH)))
        return 0;

    const uint64_t word = v8_field(heap, array, V8_ELEMENTS + (uint64_t)index * ARCH_WORD);
    return (word & WEAK) == WEAK ? word - 2 : word;
}

bool v8_add_bytes(struct v8_heap *heap, uint64_t array, struct buffer *out)
{
    const enum v8_type type = v8_type_of(heap, array);
    const int32_t length = v8_integer(v8_field(heap, array, V8_LENGTH));

    return (type == V8_BYTES || type == V8_TRUSTED_BYTES) && length >= 0 && length <= MAX_BYTES &&
           peek_bytes(heap->remote, array - 1 + V8_ELEMENTS, (size_t)length, out);
}

static uint32_t string_length(const struct v8_heap *heap, uint64_t string)
{
    return (uint32_t)peek(heap->remote, string - 1 + STRING_LENGTH, sizeof(uint32_t));
}

static size_t read_characters(const struct v8_heap *heap, uint64_t characters, bool is_one_byte,
                              uint32_t start, uint16_t *units, size_t count)
{
    const size_t width = is_one_byte ? 1 : sizeof *units;

    if (!remote_read(heap->remote, characters + start * width, units, count * width))
        return 0;
    for (size_t i = count; is_one_byte && i-- > 0;)
        units[i] = ((const uint8_t *)units)[i];
    return count;
}

/* Goes down to the piece that holds `start`, and copies no further than its end. */
static size_t read_piece(struct v8_heap *heap, uint64_t string, uint32_t start, uint16_t *units,
                         size_t count)
{
    for (unsigned depth = 0; depth < MAX_PIECES; depth++) {
        const uint32_t type = type_number(heap, v8_field(heap, string, 0));
        const uint32_t length = string_length(heap, string);

        if (type >= FIRST_NON_STRING || start >= length)
            return 0;
        count = MIN(count, length - start);
        if ((type & REPRESENTATION) == SEQUENTIAL)
            return read_characters(heap, string - 1 + STRING_FIRST, type & ONE_BYTE, start, units,
                                   count);

        const uint64_t second = v8_field(heap, string, STRING_SECOND);
        if ((type & REPRESENTATION) == EXTERNAL)
            return type & UNCACHED_EXTERNAL
                       ? 0
                       : read_characters(heap, second, type & ONE_BYTE, start, units, count);

        string = v8_field(heap, string, STRING_FIRST);

        const uint32_t first_length = string_length(heap, string);
        if ((type & REPRESENTATION) == SLICED) {
            start += (uint32_t)v8_integer(second);
        } else if ((type & REPRESENTATION) == CONS && start >= first_length) {
            start -= first_length;
            string = second;
        }
    }
    return 0;
}

size_t v8_read_string(struct v8_heap *heap, uint64_t string, uint32_t start, uint16_t *units,
                      size_t count)
{
    size_t done = 0;

    for (unsigned pieces = 0; done < count && pieces < MAX_PIECES; pieces++) {
        const size_t more =
            read_piece(heap, string, start + (uint32_t)done, units + done, count - done);

        if (more == 0)
            break;
        done += more;
    }
    return done;
}

bool v8_add_string(struct v8_heap *heap, uint64_t string, struct buffer *out)
{
    uint16_t units[MAX_NAME];
    const size_t length = string_length(heap, string), wanted = MIN(COUNT_OF(units), length);

    if (wanted == 0 || v8_read_string(heap, string, 0, units, wanted) != wanted)
        return false;
    peek_decode((struct span){(const char *)units, wanted * sizeof *units}, sizeof *units, out);
    return true;
}

uint64_t v8_remember(const struct v8_heap *heap, struct v8_fingerprint *fingerprint,
                     uint64_t object, uint64_t offset)
{
    const uint32_t index = fingerprint->count++;

    assert(index < COUNT_OF(fingerprint->words));
    fingerprint->addresses[index] = object - 1 + offset;
    return fingerprint->words[index] = v8_field(heap, object, offset);
}

bool v8_is_unchanged(const struct v8_heap *heap, const struct v8_fingerprint *fingerprint)
{
    struct remote_range ranges[COUNT_OF(fingerprint->words)];
    uint64_t words[COUNT_OF(fingerprint->words)];
    const size_t size = fingerprint->count * sizeof *words;

    for (uint32_t i = 0; i < fingerprint->count; i++)
        ranges[i] = (struct remote_range){fingerprint->addresses[i], sizeof *words};
    return size > 0 && remote_gather(heap->remote, ranges, fingerprint->count, words) == size &&
           memcmp(words, fingerprint->words, size) == 0;
}
