#include "import/jfr/jfr_chunk.h"

#include "base/text.h"
#include "import/io/binary.h"

enum { EVENT_METADATA = 0, EVENT_CONSTANTS = 1 };
enum { ENCODING_FIELDS, ENCODING_RAW, ENCODING_INTEGER, ENCODING_STRING };
enum { STRING_NULL, STRING_EMPTY, STRING_CONSTANT, STRING_UTF8, STRING_CHARS, STRING_LATIN1 };
enum { MOST_DEPTH = 32, STEPS_PER_BYTE = 200 };

/* Numbers and strings */

/* Compressed, it has seven bits in each byte, the lowest first, and eight in a ninth. */
static inline bool take_integer(const struct jfr_chunk *chunk, struct span *bytes, size_t size,
                                uint64_t *value)
{
    if (!chunk->compressed)
        return binary_take_number(bytes, size, MOST_FIRST, value);
    *value = 0;
    for (size_t i = 0; i < bytes->length; i++) {
        const uint8_t byte = (uint8_t)bytes->data[i];
        *value |= (uint64_t)(i == 8 ? byte : byte & 0x7f) << 7 * i;
        if (byte < 0x80 || i == 8) {
            *bytes = span_skip(*bytes, i + 1);
            return true;
        }
    }
    return false;
}

static bool spend(struct jfr_chunk *chunk, uint64_t steps)
{
    chunk->steps_left = steps < chunk->steps_left ? chunk->steps_left - steps : 0;
    return chunk->steps_left > 0;
}

static bool take_characters(struct jfr_chunk *chunk, struct span *bytes, uint64_t encoding,
                            uint64_t count, struct buffer *out)
{
    uint32_t high = 0;

    for (uint64_t unit = 0; count > 0; count--) {
        if (!(encoding == STRING_CHARS ? take_integer(chunk, bytes, 2, &unit)
                                       : binary_take_number(bytes, 1, MOST_FIRST, &unit)))
            return false;
        if (out)
            text_add_utf16(out, &high, (uint16_t)unit);
    }
    return true;
}

/* The JVM's UTF-8 writes a character beyond 16 bits as two surrogates, of three bytes each. */
static void add_modified_utf8(struct buffer *out, struct span text)
{
    uint32_t high = 0;

    while (text.length > 0) {
        const uint8_t *bytes = (const uint8_t *)text.data;
        const bool is_surrogate = text.length >= 3 && bytes[0] == 0xed && bytes[1] >= 0xa0;

        if (is_surrogate)
            text_add_utf16(out, &high,
                           (uint16_t)(0xd000 | (bytes[1] & 0x3f) << 6 | (bytes[2] & 0x3f)));
        else
            buffer_add_byte(out, text.data[0]);
        text = span_skip(text, is_surrogate ? 3 : 1);
    }
}

/* Appends the string if `out` is set. One that lies among the constants leaves its key instead. */
static bool take_string(struct jfr_chunk *chunk, struct span *bytes, struct buffer *out,
                        uint64_t *key)
{
    uint64_t encoding, count;
    struct span text;

    if (!binary_take_number(bytes, 1, MOST_FIRST, &encoding) || encoding > STRING_LATIN1)
        return false;
    if (encoding <= STRING_EMPTY)
        return true;
    if (encoding == STRING_CONSTANT)
        return take_integer(chunk, bytes, 8, key);
    if (!take_integer(chunk, bytes, 4, &count) || count > bytes->length ||
        !spend(chunk, out || encoding != STRING_UTF8 ? count : 0))
        return false;
    if (encoding != STRING_UTF8)
        return take_characters(chunk, bytes, encoding, count, out);
    binary_take_bytes(bytes, count, &text);
    if (out)
        add_modified_utf8(out, text);
    return true;
}

/* Values */

/* What is left to pass over of a field, or of the fields of a value. */
struct pending {
    const struct jfr_field *next, *end;
    uint64_t items; /* of the field before `next` */
};

static bool skip_fields(struct jfr_chunk *chunk, struct span *bytes, const struct jfr_field *first,
                        uint32_t count)
{
    struct pending open[MOST_DEPTH];
    unsigned depth = 0;
    uint64_t number;
    struct span raw;
    bool whole = true;

    open[depth++] = (struct pending){first, first + count, 0};
    while (depth > 0 && whole && spend(chunk, 1)) {
        struct pending *top = &open[depth - 1];

        if (top->items == 0 && top->next == top->end) {
            depth--;
            continue;
        }
        if (top->items == 0) {
            top->items = 1;
            whole = !(top->next++)->is_array ||
                    (take_integer(chunk, bytes, 4, &top->items) && top->items <= bytes->length);
            if (!whole || top->items == 0)
                continue;
        }
        top->items--;

        const struct jfr_field *field = top->next - 1;
        const struct jfr_type *type = &chunk->types.items[field->type];
        if (field->is_constant || type->encoding == ENCODING_INTEGER)
            whole = take_integer(chunk, bytes, field->is_constant ? 8 : type->size, &number);
        else if (type->encoding == ENCODING_RAW)
            whole = binary_take_bytes(bytes, type->size, &raw);
        else if (type->encoding == ENCODING_STRING)
            whole = take_string(chunk, bytes, NULL, &number);
        else if ((whole = depth < MOST_DEPTH) && type->field_count > 0)
            open[depth++] =
                (struct pending){&chunk->fields.items[type->first_field],
                                 &chunk->fields.items[type->first_field] + type->field_count, 0};
    }
    return whole && depth == 0;
}

bool jfr_chunk_skip(struct jfr_chunk *chunk, struct jfr_value *item)
{
    return skip_fields(chunk, &item->bytes, &(struct jfr_field){.type = item->type}, 1);
}

/* No two keys have one hash, as both steps can be undone. */
static uint64_t hash_key(uint64_t key)
{
    key *= 0x9e3779b97f4a7c15U;
    return key ^ key >> 32;
}

static struct jfr_value constant(const struct jfr_chunk *chunk, uint32_t type, uint64_t key)
{
    const uint32_t offset = text_index_get(&chunk->types.items[type].constants, hash_key(key));

    return (struct jfr_value){offset == NO_INDEX ? span_of("") : span_skip(chunk->bytes, offset),
                              type};
}

/* Moves the value's bytes to the field of this name, or with NULL to its first. */
static const struct jfr_field *seek_field(struct jfr_chunk *chunk, struct jfr_value *value,
                                          const char *name)
{
    const struct jfr_type *type = value->bytes.length ? &chunk->types.items[value->type] : NULL;

    for (uint32_t i = 0; type && i < type->field_count && spend(chunk, 1); i++) {
        const struct jfr_field *fields = &chunk->fields.items[type->first_field];
        if (!name || strcmp(chunk->names.strings.items[fields[i].name].data, name) == 0)
            return skip_fields(chunk, &value->bytes, fields, i) ? &fields[i] : NULL;
    }
    return NULL;
}

struct jfr_value jfr_chunk_field(struct jfr_chunk *chunk, struct jfr_value value, const char *name)
{
    const struct jfr_field *field = seek_field(chunk, &value, name);
    uint64_t key;

    if (!field || field->is_array)
        return (struct jfr_value){0};
    if (!field->is_constant)
        return (struct jfr_value){value.bytes, field->type};
    return take_integer(chunk, &value.bytes, 8, &key) ? constant(chunk, field->type, key)
                                                      : (struct jfr_value){0};
}

bool jfr_chunk_key(struct jfr_chunk *chunk, struct jfr_value value, const char *name, uint64_t *key)
{
    const struct jfr_field *field = seek_field(chunk, &value, name);

    return field && field->is_constant && !field->is_array &&
           take_integer(chunk, &value.bytes, 8, key);
}

int64_t jfr_chunk_number(struct jfr_chunk *chunk, struct jfr_value value, const char *name)
{
    uint64_t number = 0;

    value = jfr_chunk_field(chunk, value, name);
    if (value.bytes.length == 0)
        return 0;

    const struct jfr_type *type = &chunk->types.items[value.type];
    if (type->encoding == ENCODING_RAW)
        binary_take_number(&value.bytes, 1, MOST_FIRST, &number);
    else if (type->encoding == ENCODING_INTEGER)
        take_integer(chunk, &value.bytes, type->size, &number);
    return type->size == 4 ? (int32_t)number : (int64_t)number;
}

void jfr_chunk_add_text(struct jfr_chunk *chunk, struct jfr_value value, struct buffer *out)
{
    uint64_t key;

    if (value.bytes.length > 0 && chunk->types.items[value.type].encoding == ENCODING_FIELDS)
        value = jfr_chunk_field(chunk, value, NULL);
    if (value.bytes.length == 0 || chunk->types.items[value.type].encoding != ENCODING_STRING)
        return;

    const bool is_constant = value.bytes.data[0] == STRING_CONSTANT;
    if (take_string(chunk, &value.bytes, out, &key) && is_constant) {
        value = constant(chunk, value.type, key);
        take_string(chunk, &value.bytes, out, &key);
    }
}

uint64_t jfr_chunk_array(struct jfr_chunk *chunk, struct jfr_value value, const char *name,
                         struct jfr_value *item)
{
    const struct jfr_field *field = seek_field(chunk, &value, name);
    uint64_t count;

    if (!field || !field->is_array || field->is_constant ||
        !take_integer(chunk, &value.bytes, 4, &count))
        return 0;
    *item = (struct jfr_value){value.bytes, field->type};
    return count;
}

/* Events */

/* An event begins with its size, which counts itself, and its type. */
static bool take_record(const struct jfr_chunk *chunk, struct span *rest, uint64_t *id,
                        struct span *body)
{
    struct span after = *rest;
    uint64_t size;

    if (!take_integer(chunk, &after, 4, &size) || size > rest->length ||
        size <= rest->length - after.length)
        return false;
    *body = span_between(after.data, rest->data + size);
    if (!take_integer(chunk, body, 8, id))
        return false;
    *rest = span_skip(*rest, size);
    return true;
}

bool jfr_chunk_take_event(const struct jfr_chunk *chunk, struct span *rest, struct jfr_value *event)
{
    for (uint64_t id; take_record(chunk, rest, &id, &event->bytes);)
        if (id > EVENT_CONSTANTS && (event->type = map_get(&chunk->type_of_id, id)) != NO_INDEX)
            return true;
    return false;
}

/* The records of metadata and constants begin with a time, a length and a number. */
static bool skip_preamble(const struct jfr_chunk *chunk, struct span *body)
{
    uint64_t ignored;

    for (int i = 0; i < 3; i++)
        if (!take_integer(chunk, body, 8, &ignored))
            return false;
    return true;
}

/* The first of a key counts: a later one is the same again, or was only written to be complete. */
static bool index_constants(struct jfr_chunk *chunk, struct span body)
{
    uint64_t flags, pools, id, count, key;

    if (!skip_preamble(chunk, &body) || !binary_take_number(&body, 1, MOST_FIRST, &flags) ||
        !take_integer(chunk, &body, 4, &pools))
        return false;
    for (struct jfr_value value = {.bytes = body}; pools > 0; pools--) {
        if (!take_integer(chunk, &value.bytes, 8, &id) ||
            !take_integer(chunk, &value.bytes, 4, &count) ||
            (value.type = map_get(&chunk->type_of_id, id)) == NO_INDEX)
            return false;
        for (; count > 0; count--) {
            if (!take_integer(chunk, &value.bytes, 8, &key))
                return false;
            struct text_index *constants = &chunk->types.items[value.type].constants;
            if (text_index_get(constants, hash_key(key)) == NO_INDEX)
                text_index_add(constants, hash_key(key),
                               (uint32_t)(value.bytes.data - chunk->bytes.data));
            if (!jfr_chunk_skip(chunk, &value))
                return false;
        }
    }
    return true;
}

/* Types */

/* The attributes of an element of the metadata that matter here. */
struct element {
    struct span tag;
    string_id name;
    uint64_t id; /* of a class, or of a field's class */
    bool is_array, is_constant;
};

static uint32_t find_type(struct jfr_chunk *chunk, uint64_t id)
{
    uint32_t *row = map_slot(&chunk->type_of_id, id);

    if (*row == NO_INDEX) {
        *row = chunk->types.count;
        ARRAY_PUSH(&chunk->types, (struct jfr_type){0});
    }
    return *row;
}

static void define_type(struct jfr_chunk *chunk, uint32_t row, string_id name)
{
    static const struct {
        const char *name;
        uint8_t encoding, size;
    } primitives[] = {
        {"boolean", ENCODING_RAW, 1},
        {"byte", ENCODING_RAW, 1},
        {"float", ENCODING_RAW, 4},
        {"double", ENCODING_RAW, 8},
        {"char", ENCODING_INTEGER, 2},
        {"short", ENCODING_INTEGER, 2},
        {"int", ENCODING_INTEGER, 4},
        {"long", ENCODING_INTEGER, 8},
        {"java.lang.String", ENCODING_STRING, 0},
    };
    struct jfr_type *type = &chunk->types.items[row];

    *type = (struct jfr_type){.name = name, .first_field = chunk->fields.count};
    for (size_t i = 0; i < COUNT_OF(primitives); i++) {
        if (span_is(chunk->names.strings.items[name], primitives[i].name)) {
            type->encoding = primitives[i].encoding;
            type->size = primitives[i].size;
        }
    }
}

static bool take_name(const struct jfr_chunk *chunk, struct span *body,
                      const struct index_list *names, string_id *name)
{
    uint64_t index;

    if (!take_integer(chunk, body, 4, &index) || index >= names->count)
        return false;
    *name = names->items[index];
    return true;
}

/* A tag, attributes, and the count of the children that follow. */
static bool take_element(const struct jfr_chunk *chunk, struct span *body,
                         const struct index_list *names, struct element *element)
{
    const struct span *texts = chunk->names.strings.items;
    string_id tag, key, value;
    uint64_t count;

    if (!take_name(chunk, body, names, &tag) || !take_integer(chunk, body, 4, &count))
        return false;
    for (*element = (struct element){.tag = texts[tag]}; count > 0; count--) {
        if (!take_name(chunk, body, names, &key) || !take_name(chunk, body, names, &value))
            return false;
        if (span_is(texts[key], "name"))
            element->name = value;
        else if (span_is(texts[key], "id") || span_is(texts[key], "class"))
            span_take_unsigned(&(struct span){texts[value].data, texts[value].length}, 10,
                               &element->id);
        element->is_array |= span_is(texts[key], "dimension") && span_is(texts[value], "1");
        element->is_constant |=
            span_is(texts[key], "constantPool") && span_is(texts[value], "true");
    }
    return take_integer(chunk, body, 4, &count);
}

/* The elements form a tree, but a field always follows its class, so they are read as a list. */
static void read_elements(struct jfr_chunk *chunk, struct span body, const struct index_list *names)
{
    uint32_t type = NO_INDEX;

    for (struct element element; take_element(chunk, &body, names, &element);) {
        if (span_is(element.tag, "class")) {
            type = find_type(chunk, element.id);
            define_type(chunk, type, element.name);
        } else if (span_is(element.tag, "field") && type != NO_INDEX) {
            const struct jfr_field field = {element.name, find_type(chunk, element.id),
                                            element.is_array, element.is_constant};
            ARRAY_PUSH(&chunk->fields, field);
            chunk->types.items[type].field_count++;
        }
    }
}

static bool read_types(struct jfr_chunk *chunk, struct span body)
{
    struct index_list names = {0};
    struct buffer text = {0};
    uint64_t count = 0, key;
    bool whole = skip_preamble(chunk, &body) && take_integer(chunk, &body, 4, &count);

    for (; whole && count > 0; count--) {
        buffer_clear(&text);
        whole = take_string(chunk, &body, &text, &key);
        ARRAY_PUSH(&names, string_pool_add(&chunk->names, buffer_span(&text)));
    }
    if (whole)
        read_elements(chunk, body, &names);
    buffer_free(&text);
    ARRAY_FREE(&names);
    return chunk->fields.count > 0;
}

/* The header */

enum {
    HEADER_VERSION = 4,
    HEADER_SIZE = 8,
    HEADER_START = 32,
    HEADER_START_TICKS = 48,
    HEADER_TICKS_HZ = 56,
    HEADER_FLAGS = 66
};

uint64_t jfr_chunk_size(struct span header)
{
    const uint64_t version = binary_number_at(header, HEADER_VERSION, 2, MOST_FIRST);
    const uint64_t size = binary_number_at(header, HEADER_SIZE, 8, MOST_FIRST);

    return header.length >= JFR_HEADER_BYTES && memcmp(header.data, "FLR", 4) == 0 &&
                   (version == 1 || version == 2) && size >= JFR_HEADER_BYTES
               ? size
               : 0;
}

/* The last record of metadata has every type. Going by the records also serves a cut chunk. */
bool jfr_chunk_open(struct jfr_chunk *chunk, struct span bytes)
{
    struct span rest, body, metadata = {0};
    uint64_t id;

    *chunk = (struct jfr_chunk){
        .bytes = bytes,
        .start = (int64_t)binary_number_at(bytes, HEADER_START, 8, MOST_FIRST),
        .start_ticks = (int64_t)binary_number_at(bytes, HEADER_START_TICKS, 8, MOST_FIRST),
        .ticks_hz = (int64_t)binary_number_at(bytes, HEADER_TICKS_HZ, 8, MOST_FIRST),
        .compressed = binary_number_at(bytes, HEADER_FLAGS, 2, MOST_FIRST) & 1,
        .steps_left = STEPS_PER_BYTE * (uint64_t)bytes.length,
    };
    string_pool_init(&chunk->names);
    for (rest = span_skip(bytes, JFR_HEADER_BYTES); take_record(chunk, &rest, &id, &body);)
        if (id == EVENT_METADATA)
            metadata = body;
    if (chunk->ticks_hz <= 0 || !read_types(chunk, metadata))
        return false;
    for (rest = span_skip(bytes, JFR_HEADER_BYTES); take_record(chunk, &rest, &id, &body);)
        if (id == EVENT_CONSTANTS && !index_constants(chunk, body))
            chunk->is_damaged = true;
    chunk->is_damaged |= rest.length > 0;
    return true;
}

void jfr_chunk_close(struct jfr_chunk *chunk)
{
    for (uint32_t i = 0; i < chunk->types.count; i++)
        text_index_free(&chunk->types.items[i].constants);
    ARRAY_FREE(&chunk->types);
    ARRAY_FREE(&chunk->fields);
    map_free(&chunk->type_of_id);
    string_pool_free(&chunk->names);
}
