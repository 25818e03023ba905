#include "runtime/cpython/code.h"

#include "runtime/cpython/lines.h"

#include <sys/param.h>

enum {
    CODE_UNIT = 2,
    MAX_BYTECODE = 1 << 26,
    MAX_LINE_TABLE = 1 << 20,
    MAX_FRAME_WORDS = 1 << 20,
    MAX_CACHE_BYTES = 32 << 20,
    SEARCH_STEP = 4096,    /* no page is smaller */
    MAX_SEARCH = 12 << 10, /* from an instruction back to the start of its code */
};

static void clear_code(struct python_code *code)
{
    map_free(&code->callers);
    map_free(&code->frames);
    buffer_free(&code->units);
    buffer_free(&code->name);
    buffer_free(&code->file);
    buffer_free(&code->lines);
}

void python_codes_free(struct python_codes *codes)
{
    for (uint32_t i = 0; i < codes->rows.count; i++) {
        clear_code(codes->rows.items[i]);
        free(codes->rows.items[i]);
    }
    ARRAY_FREE(&codes->rows);
    map_free(&codes->row_of_address);
    qualified_names_free(&codes->names);
    *codes = (struct python_codes){.heap = codes->heap, .has_asyncio = codes->has_asyncio};
}

void python_codes_begin(struct python_codes *codes)
{
    if (codes->bytes > MAX_CACHE_BYTES)
        python_codes_free(codes);
    codes->stack++;
}

/* Reading */

static bool has_inline_bytecode(const struct python_layout *layout)
{
    return layout->build.minor >= 11;
}

static size_t header_size(const struct python_layout *layout)
{
    return (size_t)(has_inline_bytecode(layout) ? layout->at[CODE_BYTECODE]
                                                : layout->at[CODE_LINES] + PYTHON_WORD);
}

/* False unless it is the header of a code object. Before 3.11 the length is not in it. */
static bool identify(const struct python_heap *heap, uint64_t address, struct span header,
                     struct code_identity *identity)
{
    const struct python_layout *layout = &heap->layout;

    *identity = (struct code_identity){
        .name = python_copied_word(layout, header, CODE_NAME),
        .file = python_copied_word(layout, header, CODE_FILE),
        .lines = python_copied_word(layout, header, CODE_LINES),
        .first_line = (uint32_t)python_copied_int(layout, header, CODE_FIRST_LINE),
    };
    if (has_inline_bytecode(layout)) {
        identity->bytecode = python_field_address(layout, address, CODE_BYTECODE);
        identity->length = python_copied_word(layout, header, OBJECT_SIZE) * CODE_UNIT;
    } else {
        identity->bytecode = python_field_address(
            layout, python_copied_word(layout, header, CODE_BYTECODE), BYTES_DATA);
        identity->length = MAX_BYTECODE;
    }
    return python_copied_word(layout, header, OBJECT_TYPE) == heap->code_type &&
           identity->length <= MAX_BYTECODE;
}

static bool read_text(const struct python_heap *heap, uint64_t object, struct python_string *string,
                      struct buffer *units, struct buffer *text)
{
    const size_t start = units->length;

    if (!python_string_find(heap, object, string) ||
        !peek_bytes(heap->remote, string->units.address, string->units.size, units))
        return false;
    peek_decode(span_skip(buffer_span(units), start), string->width, text);
    return true;
}

static bool read_code(const struct python_heap *heap, struct python_code *code)
{
    const struct python_layout *layout = &heap->layout;
    char bytes[PYTHON_MAX_HEADER];
    const struct span header = {bytes, header_size(layout)};
    const struct code_identity *identity = &code->identity;

    code->fingerprint = python_fingerprint(layout, heap->remote, code->address);
    if (!remote_read(heap->remote, code->address, bytes, header.length) ||
        !identify(heap, code->address, header, &code->identity) ||
        !read_text(heap, identity->name, &code->name_units, &code->units, &code->name) ||
        !read_text(heap, identity->file, &code->file_units, &code->units, &code->file) ||
        !python_is(heap, identity->lines, FLAG_BYTES))
        return false;

    const uint64_t size = python_field(heap, identity->lines, OBJECT_SIZE);
    peek_bytes(heap->remote, python_field_address(layout, identity->lines, BYTES_DATA),
               MIN(size, MAX_LINE_TABLE), &code->lines);
    if (code->fingerprint != python_fingerprint(layout, heap->remote, code->address))
        return false; /* it was replaced while it was read */
    if (!has_inline_bytecode(layout))
        return true;

    const uint64_t words = (uint64_t)(uint32_t)python_copied_int(layout, header, CODE_LOCALS) +
                           (uint32_t)python_copied_int(layout, header, CODE_STACK_SIZE);
    code->frame_size = (uint64_t)layout->at[FRAME_LOCALS] + words * PYTHON_WORD;
    code->first_traceable =
        (uint32_t)python_copied_int(layout, header, CODE_FIRST_TRACEABLE) * CODE_UNIT;
    return words <= MAX_FRAME_WORDS;
}

/* What cannot be read at all is taken to be unchanged, since the process may have just ended. */
static bool is_unchanged(const struct python_heap *heap, const struct python_code *code)
{
    char bytes[PYTHON_MAX_HEADER + 2 * PYTHON_MAX_STRING];
    const struct remote_range ranges[] = {
        {code->address, header_size(&heap->layout)},
        code->name_units.units,
        code->file_units.units,
    };
    const struct span copy = {bytes, remote_gather(heap->remote, ranges, COUNT_OF(ranges), bytes)};
    struct code_identity identity;

    return copy.length == 0 ||
           (identify(heap, code->address, copy, &identity) &&
            memcmp(&identity, &code->identity, sizeof identity) == 0 &&
            span_equal(span_skip(copy, ranges[0].size), buffer_span(&code->units)));
}

static struct python_code *find_code(struct python_codes *codes, const struct python_frame *frame)
{
    const uint32_t row = map_get(&codes->row_of_address, frame->code);
    struct python_code *code = row == NO_INDEX ? NULL : codes->rows.items[row];

    if (code && (code->checked_in == codes->stack ||
                 (frame->fingerprint ? code->fingerprint == frame->fingerprint
                                     : is_unchanged(codes->heap, code)))) {
        code->checked_in = codes->stack;
        return code;
    }

    struct python_code fresh = {frame->code, .checked_in = codes->stack};
    if (frame->code == 0 || !read_code(codes->heap, &fresh)) {
        clear_code(&fresh);
        return NULL;
    }
    if (frame->globals)
        qualified_names_find(&codes->names, codes->heap, frame->globals, frame->code, &fresh.name);
    if (!code) {
        code = memory_zeroed(1, sizeof *code);
        *map_slot(&codes->row_of_address, frame->code) = codes->rows.count;
        ARRAY_PUSH(&codes->rows, code);
    }
    clear_code(code);
    *code = fresh;
    codes->has_asyncio |= span_find(buffer_span(&code->file), "/asyncio/") != NULL;
    codes->bytes += sizeof *code + 2 * code->units.length + code->lines.length;
    return code;
}

/* Positions */

/* Without the GIL, each thread but the first runs a copy of the bytecode. */
static uint64_t bytecode_of(const struct python_heap *heap, const struct python_code *code,
                            uint32_t index)
{
    if (index == 0)
        return code->identity.bytecode;

    const uint64_t copies = python_field(heap, code->address, CODE_BYTECODE_COPIES);
    return python_field(heap, copies + (uint64_t)index * PYTHON_WORD, COPIES_ENTRIES);
}

bool python_codes_locate(struct python_codes *codes, const struct python_frame *frame,
                         struct python_position *position)
{
    struct python_code *code = find_code(codes, frame);

    if (!code || (frame->fingerprint != 0 && frame->fingerprint != code->fingerprint))
        return false;

    const uint64_t start = bytecode_of(codes->heap, code, frame->bytecode_index);
    const uint64_t offset =
        frame->instruction - (has_inline_bytecode(&codes->heap->layout) ? start : 0);

    if (offset + CODE_UNIT > code->identity.length + CODE_UNIT)
        return false;
    *position = (struct python_position){code, start + offset, (int32_t)offset};
    return true;
}

/* The nearest code object that begins below the address, or zero. Any page may be unmapped. */
static uint64_t code_below(const struct python_heap *heap, uint64_t address)
{
    uint64_t words[SEARCH_STEP / PYTHON_WORD];

    for (uint64_t end = address - address % PYTHON_WORD; address - end < MAX_SEARCH;) {
        const uint64_t start = (end - 1) / SEARCH_STEP * SEARCH_STEP;

        if (!remote_read(heap->remote, start, words, end - start))
            break;
        for (; end > start; end -= PYTHON_WORD)
            if (words[(end - start) / PYTHON_WORD - 1] == heap->code_type)
                return end - PYTHON_WORD - (uint64_t)heap->layout.at[OBJECT_TYPE];
    }
    return 0;
}

bool python_codes_locate_pointer(struct python_codes *codes, uint64_t pointer,
                                 uint64_t frame_object, struct python_position *position)
{
    const struct python_heap *heap = codes->heap;
    struct python_frame frame = {.instruction = pointer - CODE_UNIT};
    struct python_position found;

    if (has_inline_bytecode(&heap->layout)) {
        frame.code = code_below(heap, pointer);
    } else if (python_frame_read(&heap->layout, heap->remote, frame_object, &frame)) {
        const struct python_code *code = find_code(codes, &frame);

        frame.instruction = pointer - CODE_UNIT - (code ? code->identity.bytecode : 0);
    }
    if (!python_codes_locate(codes, &frame, &found) || found.offset < 0)
        return false;
    *position = found;
    return true;
}

frame_id python_position_frame(const struct python_codes *codes,
                               const struct python_position *position, struct profile *profile)
{
    struct python_code *code = position->code;
    const uint32_t offset = (uint32_t)MAX(position->offset, 0);
    uint32_t *frame = map_slot(&code->frames, offset);

    if (*frame == NO_INDEX) {
        const string_id file = profile_string(profile, buffer_span(&code->file));
        const struct frame_info info = {
            .name = code->name.length ? buffer_span(&code->name) : span_of(NAME_UNKNOWN),
            .kind = FRAME_SCRIPT,
            .file = file,
            .line = offset == PYTHON_UNKNOWN_OFFSET
                        ? 0
                        : python_line(codes->heap->layout.build.minor, buffer_span(&code->lines),
                                      (uint32_t)code->identity.first_line, offset),
            .defined_in = file,
        };

        *frame = profile_frame(profile, &info);
    }
    return *frame;
}
