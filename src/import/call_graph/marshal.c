#include "import/call_graph/marshal.h"

#include "base/i18n.h"
#include "import/io/binary.h"

#include <inttypes.h>

enum { FLAG_REFERENCED = 0x80, MOST_DEPTH = 8 };

struct open_value {
    struct marshal_value value; /* `first` is among the pending items */
    uint64_t size;              /* of a tuple */
    uint32_t reference;         /* or NO_INDEX */
};

struct parser {
    struct marshal *out;
    struct import *import;
    ARRAY(struct marshal_value) pending, references, interned;
    struct open_value open[MOST_DEPTH];
    unsigned depth;
    bool cut_short, finished;
};

static bool take_bytes(struct parser *parser, uint64_t size, struct span *bytes)
{
    if (size > LIMIT_LINE_BYTES)
        return false;
    *bytes = span_head(input_peek(parser->import->input, size), size);
    input_consume(parser->import->input, bytes->length);
    parser->cut_short = bytes->length < size;
    return !parser->cut_short;
}

static bool take_number(struct parser *parser, size_t size, uint64_t *number)
{
    struct span bytes;

    return take_bytes(parser, size, &bytes) &&
           binary_take_number(&bytes, size, LEAST_FIRST, number);
}

static bool take_string(struct parser *parser, size_t length_bytes, struct marshal_value *value)
{
    struct span bytes;
    uint64_t length;

    if (!take_number(parser, length_bytes, &length) || !take_bytes(parser, length, &bytes))
        return false;
    *value = (struct marshal_value){.kind = MARSHAL_STRING,
                                    .string = profile_string(parser->import->profile, bytes)};
    return true;
}

/* A count of digits, then so many of 15 bits each, the lowest first. None here is negative. */
static bool take_long(struct parser *parser, struct marshal_value *value)
{
    enum { MOST_DIGITS = 5 };
    uint64_t count, digit;
    double unit = 1;

    if (!take_number(parser, 4, &count) || count > MOST_DIGITS)
        return false;
    for (; count > 0; count--, unit *= 1 << 15) {
        if (!take_number(parser, 2, &digit))
            return false;
        value->number += (double)digit * unit;
    }
    return true;
}

static bool take_scalar(struct parser *parser, int type, struct marshal_value *value)
{
    uint64_t number = 0;
    bool whole;

    switch (type) {
    case 'i':
    case 'I':
        whole = take_number(parser, type == 'i' ? 4 : 8, &number);
        value->number = type == 'i' ? (int32_t)number : (double)(int64_t)number;
        return whole;
    case 'T':
        value->number = 1;
        return true;
    case 'l':
        return take_long(parser, value);
    case 'g':
        whole = take_number(parser, sizeof number, &number);
        memcpy(&value->number, &number, sizeof number);
        return whole;
    case 'z':
    case 'Z':
        return take_string(parser, 1, value);
    case 'a':
    case 'A':
    case 's':
    case 'u':
        return take_string(parser, 4, value);
    case 't': /* Python 2 refers to these with 'R' */
        whole = take_string(parser, 4, value);
        ARRAY_PUSH(&parser->interned, *value);
        return whole;
    case 'R':
        whole = take_number(parser, 4, &number) && number < parser->interned.count;
        *value = whole ? parser->interned.items[number] : *value;
        return whole;
    case 'r':
        whole = take_number(parser, 4, &number) && number < parser->references.count;
        *value = whole ? parser->references.items[number] : *value;
        /* A shared dict would have to be read again for each use. */
        return whole && (value->kind != MARSHAL_DICT || value->count == 0);
    default:
        return false;
    }
}

/* Moves the innermost open value's items to their place, and gives the value. */
static struct marshal_value close_value(struct parser *parser)
{
    const struct open_value *open = &parser->open[--parser->depth];
    struct marshal_value value = {.kind = open->value.kind,
                                  .first = parser->out->items.count,
                                  .count = parser->pending.count - open->value.first};

    for (uint32_t i = open->value.first; i < parser->pending.count; i++)
        ARRAY_PUSH(&parser->out->items, parser->pending.items[i]);
    parser->pending.count = open->value.first;
    if (open->reference != NO_INDEX)
        parser->references.items[open->reference] = value;
    return value;
}

static bool innermost_tuple_is_full(const struct parser *parser)
{
    const struct open_value *open = parser->depth ? &parser->open[parser->depth - 1] : NULL;

    return open && open->value.kind == MARSHAL_TUPLE &&
           parser->pending.count - open->value.first == open->size;
}

static void add_value(struct parser *parser, struct marshal_value value)
{
    ARRAY_PUSH(&parser->pending, value);
    parser->finished = parser->depth == 0;
}

static bool read_item(struct parser *parser)
{
    struct marshal_value value = {0};
    uint64_t code, size = 0;

    if (!take_number(parser, 1, &code))
        return false;

    const int type = (int)code & ~FLAG_REFERENCED;
    const uint32_t reference = code & FLAG_REFERENCED ? parser->references.count : NO_INDEX;
    if (type == 'c')
        return FAIL(
            parser->import->error,
            _("%s holds compiled code, as 'python -m profile' writes it; use 'python -m cProfile'"),
            input_name(parser->import->input));
    if (type == '{' || type == '(' || type == ')') {
        if (parser->depth == MOST_DEPTH ||
            (type != '{' && !take_number(parser, type == '(' ? 4 : 1, &size)))
            return false;
        parser->open[parser->depth++] = (struct open_value){
            {.kind = type == '{' ? MARSHAL_DICT : MARSHAL_TUPLE, .first = parser->pending.count},
            size,
            reference};
    } else if (type == '0' && parser->depth > 0 &&
               parser->open[parser->depth - 1].value.kind == MARSHAL_DICT) {
        add_value(parser, close_value(parser));
    } else if (take_scalar(parser, type, &value)) {
        add_value(parser, value);
    } else {
        return false;
    }
    if (reference != NO_INDEX)
        ARRAY_PUSH(&parser->references, value);
    while (innermost_tuple_is_full(parser))
        add_value(parser, close_value(parser));
    return true;
}

bool marshal_read(struct marshal *marshal, struct import *import)
{
    struct parser parser = {.out = marshal, .import = import};
    const char *name = input_name(import->input);

    while (!parser.finished && read_item(&parser))
        continue;
    if (parser.finished) {
        marshal->root = parser.pending.items[0];
    } else if (parser.cut_short && parser.depth > 0) {
        notes_add(&import->profile->notes, NOTE_CUT_SHORT,
                  _("%s: the file ends within the record at offset %" PRIu64), name,
                  input_offset(import->input));
        if (parser.depth > 1)
            parser.pending.count = parser.open[1].value.first;
        parser.depth = 1;
        marshal->root = close_value(&parser);
    } else if (!error_is_set(import->error)) {
        error_format(import->error, _("%s: the record at offset %" PRIu64 " is damaged"), name,
                     input_offset(import->input));
    }
    ARRAY_FREE(&parser.pending);
    ARRAY_FREE(&parser.references);
    ARRAY_FREE(&parser.interned);
    return !error_is_set(import->error);
}
