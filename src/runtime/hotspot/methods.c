#include "runtime/hotspot/methods.h"

#include <sys/param.h>

enum { HAS_LINE_TABLE = 1, MAX_LINE_TABLE = 1 << 18, MAX_HEADER = 128 };

void java_methods_clear(struct java_methods *methods)
{
    for (uint32_t i = 0; i < methods->rows.count; i++)
        buffer_free(&methods->rows.items[i].lines);
    ARRAY_FREE(&methods->rows);
    map_free(&methods->by_address);
    buffer_free(&methods->text);
    *methods = (struct java_methods){.layout = methods->layout};
}

/* A class file names only "Thread.java"; by custom that lies in the folder of its package. */
static bool read_names(struct java_methods *methods, const struct remote *remote,
                       struct profile *profile, struct span header, struct java_method *method)
{
    const struct hotspot_layout *layout = methods->layout;
    const uint64_t pool = peek_copy(header, layout->method.pool, 8);
    struct buffer *text = &methods->text;

    buffer_clear(text);
    if (!hotspot_add_class(layout, remote, peek_word(remote, pool + layout->pool.holder), text))
        return false;

    const char *dot = span_find_last(buffer_span(text), '.');
    const size_t package = dot ? (size_t)(dot + 1 - text->data) : 0;

    buffer_add_byte(text, '.');
    if (!hotspot_add_constant(layout, remote, pool, peek_copy(header, layout->method.name, 2),
                              text))
        return false;
    method->name = profile_string(profile, buffer_span(text));

    buffer_resize(text, package);
    for (size_t i = 0; i < text->length; i++)
        if (text->data[i] == '.')
            text->data[i] = '/';
    if (hotspot_add_constant(layout, remote, pool, peek(remote, pool + layout->pool.source_file, 2),
                             text))
        method->file = profile_string(profile, buffer_span(text));
    return true;
}

/* A ConstMethod is followed by the bytecode, the table of lines, and other tables. */
static bool read_method(struct java_methods *methods, const struct remote *remote,
                        struct profile *profile, uint64_t address, struct java_method *method)
{
    const struct hotspot_layout *layout = methods->layout;
    const uint64_t constant_part = peek_word(remote, address + layout->method.constant_part);
    char bytes[MAX_HEADER];
    const struct span header = {bytes, MIN(sizeof bytes, layout->method.bytes)};

    if (!remote_read(remote, constant_part, bytes, header.length))
        return false;
    method->bytecode = constant_part + layout->method.bytes;
    method->bytecode_length = (uint32_t)peek_copy(header, layout->method.code_size, 2);

    const uint64_t lines = method->bytecode + method->bytecode_length;
    const uint64_t end = constant_part + peek_copy(header, layout->method.size, 4) * ARCH_WORD;

    if (end < lines || !read_names(methods, remote, profile, header, method))
        return false;
    if (peek_copy(header, layout->method.flags, 2) & HAS_LINE_TABLE)
        peek_bytes(remote, lines, MIN(end - lines, MAX_LINE_TABLE), &method->lines);
    return true;
}

const struct java_method *java_methods_find(struct java_methods *methods,
                                            const struct target *target, struct profile *profile,
                                            uint64_t address)
{
    uint32_t row = map_get(&methods->by_address, address);
    struct java_method fresh = {.read_at = target->now};

    if (row != NO_INDEX && target->now - methods->rows.items[row].read_at < HOTSPOT_TRUST_PERIOD)
        return &methods->rows.items[row];
    if (address == 0 || address % ARCH_WORD != 0 ||
        !read_method(methods, &target->remote, profile, address, &fresh))
        return NULL;
    if (row == NO_INDEX) {
        row = *map_slot(&methods->by_address, address) = methods->rows.count;
        ARRAY_EXTEND(&methods->rows, (size_t)row + 1);
        methods->bytes += sizeof fresh;
    }

    struct java_method *method = &methods->rows.items[row];
    methods->bytes += fresh.lines.capacity - method->lines.capacity;
    buffer_free(&method->lines);
    *method = fresh;
    return method;
}

static bool take_signed(const struct hotspot_layout *layout, struct span *table, uint32_t *sum)
{
    uint32_t number;

    if (!hotspot_take_number(layout, table, &number))
        return false;
    *sum += number >> 1 ^ -(number & 1);
    return true;
}

/* Each entry adds to the index and the line: 5 and 3 bits of a byte, or two numbers after 0xff. */
static uint32_t line_at(const struct hotspot_layout *layout, struct span table, uint64_t wanted)
{
    uint32_t index = 0, line = 0, best_index = 0, best_line = 0;

    for (uint32_t byte; (byte = (uint32_t)peek_copy(table, 0, 1)) != 0;) {
        table = span_skip(table, 1);
        if (byte != 0xff) {
            index += byte >> 3;
            line += byte & 7;
        } else if (!take_signed(layout, &table, &index) || !take_signed(layout, &table, &line)) {
            return 0;
        }
        if (index == wanted)
            return line;
        if (index < wanted && index >= best_index) {
            best_index = index;
            best_line = line;
        }
    }
    return best_line;
}

frame_id java_method_frame(const struct java_methods *methods, const struct java_method *method,
                           struct profile *profile, uint64_t index)
{
    struct frame_info frame = {
        .name = profile_span(profile, method->name), .kind = FRAME_SCRIPT, .file = method->file};

    if (index < method->bytecode_length)
        frame.line = line_at(methods->layout, buffer_span(&method->lines), index);
    return profile_frame(profile, &frame);
}
