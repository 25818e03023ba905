#include "runtime/cpython/objects.h"

#include <sys/param.h>

enum {
    MAX_ITEMS = 1 << 15,
    DIGIT_BITS = 30,

    /* In a string's state, the three bits of its kind are followed by these. */
    STRING_KIND = 7,
    STRING_COMPACT = 8,
    STRING_ASCII = 16,
};

uint64_t python_field(const struct python_heap *heap, uint64_t object, enum python_field field)
{
    return object ? peek_word(heap->remote, python_field_address(&heap->layout, object, field)) : 0;
}

bool python_type_has(const struct python_heap *heap, uint64_t type, enum python_flag flag)
{
    return python_field(heap, type, TYPE_FLAGS) >> flag & 1;
}

bool python_is(const struct python_heap *heap, uint64_t object, enum python_flag flag)
{
    return python_type_has(heap, python_type_of(heap, object), flag);
}

/* Strings and integers */

bool python_string_find(const struct python_heap *heap, uint64_t object,
                        struct python_string *string)
{
    const struct python_layout *layout = &heap->layout;
    const uint64_t state = python_field(heap, object, STRING_STATE) >> layout->at[STRING_KIND_BIT];
    const uint64_t length = python_field(heap, object, STRING_LENGTH);
    const size_t width = state & STRING_KIND;

    if ((width != 1 && width != 2 && width != 4) || !python_is(heap, object, FLAG_STRING))
        return false;
    string->width = width;
    string->units.size = MIN(length, PYTHON_MAX_STRING / width) * width;
    string->units.address =
        state & STRING_COMPACT
            ? python_field_address(layout, object,
                                   state & STRING_ASCII ? STRING_ASCII_DATA : STRING_DATA)
            : python_field(heap, object, STRING_DATA);
    return true;
}

bool python_string_read(const struct python_heap *heap, uint64_t object, struct buffer *text)
{
    struct python_string string;
    char units[PYTHON_MAX_STRING];

    if (!python_string_find(heap, object, &string) ||
        !remote_read(heap->remote, string.units.address, units, string.units.size))
        return false;
    peek_decode((struct span){units, string.units.size}, string.width, text);
    return true;
}

static bool string_is(const struct python_heap *heap, uint64_t object, const char *wanted)
{
    struct buffer text = {0};
    const bool is_equal = python_field(heap, object, STRING_LENGTH) == strlen(wanted) &&
                          python_string_read(heap, object, &text) &&
                          span_is(buffer_span(&text), wanted);

    buffer_free(&text);
    return is_equal;
}

uint64_t python_large_integer(const struct python_heap *heap, uint64_t object)
{
    const uint64_t digits = python_field(heap, object, LONG_DIGITS);

    return (digits >> 32) << DIGIT_BITS | (uint32_t)digits;
}

/* Dictionaries */

/* The entries of a dictionary's keys follow their hash index. */
static uint64_t index_size(const struct python_heap *heap, uint64_t keys)
{
    const uint64_t size = python_field(heap, keys, KEYS_INDEX_SIZE);

    if (heap->layout.at[KEYS_KIND])
        return UINT64_C(1) << (size & 63);
    return size * (size <= UINT8_MAX ? 1 : size <= UINT16_MAX ? 2 : 4);
}

/* `values` is zero unless they are kept apart from keys that the instances of a class share. */
static void read_items(const struct python_heap *heap, uint64_t keys, uint64_t values,
                       struct python_items *items)
{
    const struct python_layout *layout = &heap->layout;
    const bool has_hashes =
        !layout->at[KEYS_KIND] || (uint8_t)python_field(heap, keys, KEYS_KIND) == 0;
    const size_t size = sizeof(struct python_item) + (has_hashes ? PYTHON_WORD : 0);
    const uint64_t count = python_field(heap, keys, KEYS_COUNT);
    const uint64_t first = python_field_address(layout, keys, KEYS_INDEX) + index_size(heap, keys);
    struct buffer entries = {0};

    items->count = 0;
    peek_bytes(heap->remote, first, MIN(count, MAX_ITEMS) * size, &entries);
    for (size_t i = 0; i < entries.length / size; i++) {
        struct python_item item;

        memcpy(&item, entries.data + (i + 1) * size - sizeof item, sizeof item);
        if (values)
            item.value = python_field(heap, values + i * PYTHON_WORD, VALUES_ITEMS);
        if (item.key && item.value)
            ARRAY_PUSH(items, item);
    }
    buffer_free(&entries);
}

void python_dict_items(const struct python_heap *heap, uint64_t dict, struct python_items *items)
{
    items->count = 0;
    if (python_is(heap, dict, FLAG_DICT))
        read_items(heap, python_field(heap, dict, DICT_KEYS), python_field(heap, dict, DICT_VALUES),
                   items);
}

/* Frees the items. */
static uint64_t take_value(const struct python_heap *heap, struct python_items *items,
                           const char *key)
{
    uint64_t value = 0;

    for (uint32_t i = 0; i < items->count && !value; i++)
        if (string_is(heap, items->items[i].key, key))
            value = items->items[i].value;
    ARRAY_FREE(items);
    return value;
}

/* The value under a key that is a string. */
static uint64_t dict_get(const struct python_heap *heap, uint64_t dict, const char *key)
{
    struct python_items items = {0};

    python_dict_items(heap, dict, &items);
    return take_value(heap, &items, key);
}

/* Attributes */

uint64_t python_own_dict(const struct python_heap *heap, uint64_t object)
{
    const int64_t offset =
        (int64_t)python_field(heap, python_type_of(heap, object), TYPE_DICT_OFFSET);

    return offset > 0 ? peek_word(heap->remote, object + (uint64_t)offset) : 0;
}

/* From 3.11 on, an instance has only an array of values until something asks for its dictionary. */
static uint64_t bare_values(const struct python_heap *heap, uint64_t object, uint64_t type,
                            uint64_t dict)
{
    if (heap->layout.build.minor == 11)
        return python_field(heap, object, OBJECT_VALUES);
    if (heap->layout.build.minor == 12)
        return dict & 1 ? dict + 1 : 0;
    return !dict && python_type_has(heap, type, FLAG_INLINE_VALUES)
               ? object + python_field(heap, type, TYPE_BASIC_SIZE)
               : 0;
}

uint64_t python_attribute(const struct python_heap *heap, uint64_t object, const char *name)
{
    const uint64_t type = python_type_of(heap, object);

    if (!heap->layout.at[OBJECT_DICT] || !python_type_has(heap, type, FLAG_MANAGED_DICT))
        return dict_get(heap, python_own_dict(heap, object), name);

    const uint64_t dict = python_field(heap, object, OBJECT_DICT);
    const uint64_t values = bare_values(heap, object, type, dict);
    struct python_items items = {0};

    if (!values)
        return dict_get(heap, dict, name);
    read_items(heap, python_field(heap, type, TYPE_KEYS), values, &items);
    return take_value(heap, &items, name);
}

uint64_t python_global(const struct python_heap *heap, uint64_t interpreter, const char *module,
                       const char *name)
{
    const uint64_t modules = python_field(heap, interpreter, INTERPRETER_MODULES);

    return python_attribute(heap, dict_get(heap, modules, module), name);
}
