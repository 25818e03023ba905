#include "runtime/v8/functions.h"

enum { SCRIPT_SOURCE = 8, SCRIPT_NAME = 16, SCRIPT_LINE_OFFSET = 24, SCRIPT_ID = 64 };
enum { DEBUG_INFO_SCRIPT = 24 };

/* A ScopeInfo's fixed fields, and the flags that say which others follow its variables. */
enum { SCOPE_FLAGS = 8, SCOPE_VARIABLE_COUNT = 24, SCOPE_REST = 32, MAX_LISTED_VARIABLES = 74 };
enum { HAS_CLASS_VARIABLE = 1 << 10, HAS_FUNCTION_NAME = 3 << 12, HAS_INFERRED_NAME = 1 << 14 };

enum { MAX_SOURCE = 64 << 20, MAX_LINES = 4 << 20, SOURCE_CHUNK = 16 << 10 };

void js_functions_clear(struct js_functions *functions)
{
    for (uint32_t i = 0; i < functions->scripts.count; i++)
        ARRAY_FREE(&functions->scripts.items[i].line_ends);
    ARRAY_FREE(&functions->scripts);
    map_free(&functions->script_rows);
    map_free(&functions->heap.type_of_map);
    buffer_free(&functions->text);
    *functions =
        (struct js_functions){.heap.layout = functions->heap.layout, .profile = functions->profile};
}

/* V8 lists them only on demand. JavaScript also ends a line with a lone CR, U+2028 or U+2029. */
static void find_line_ends(struct v8_heap *heap, uint64_t source, struct js_script *script)
{
    uint16_t units[SOURCE_CHUNK], previous = 0;
    size_t count = SOURCE_CHUNK;

    while (count == SOURCE_CHUNK && script->length < MAX_SOURCE &&
           script->line_ends.count < MAX_LINES) {
        count = v8_read_string(heap, source, script->length, units, SOURCE_CHUNK);
        for (size_t i = 0; i < count; previous = units[i++])
            if (units[i] == '\r' || (units[i] == '\n' && previous != '\r') ||
                (units[i] | 1) == 0x2029)
                ARRAY_PUSH(&script->line_ends, script->length + (uint32_t)i);
        script->length += (uint32_t)count;
    }
}

/* An ES module is named by its URL. */
static string_id path_of(struct profile *profile, struct buffer *name)
{
    struct span url = buffer_span(name);
    size_t length = 0;

    if (!span_take_prefix(&url, "file://"))
        return profile_string(profile, url);
    for (url.length = strcspn(url.data, "?#"); url.length > 0; length++) {
        struct span digits = span_head(span_skip(url, 1), 2);
        uint64_t byte;
        const bool is_escape = url.data[0] == '%' && digits.length == 2 &&
                               span_take_unsigned(&digits, 16, &byte) && digits.length == 0;
        name->data[length] = (char)(is_escape ? byte : (uint64_t)url.data[0]);
        url = span_skip(url, is_escape ? 3 : 1);
    }
    buffer_resize(name, length);
    return profile_string(profile, span_of(buffer_text(name)));
}

static uint32_t find_script(struct js_functions *functions, uint64_t object)
{
    struct v8_heap *heap = &functions->heap;
    uint32_t *row = map_slot(&functions->script_rows, object);
    struct js_script script = {0};

    if (*row != NO_INDEX && v8_is_unchanged(heap, &functions->scripts.items[*row].fingerprint))
        return *row;

    v8_remember(heap, &script.fingerprint, object, SCRIPT_ID);
    buffer_clear(&functions->text);
    v8_add_string(heap, v8_remember(heap, &script.fingerprint, object, SCRIPT_NAME),
                  &functions->text);
    script.file = path_of(functions->profile, &functions->text);
    script.first_line = (int32_t)(v8_field(heap, object, SCRIPT_LINE_OFFSET) >> 32);
    find_line_ends(heap, v8_remember(heap, &script.fingerprint, object, SCRIPT_SOURCE), &script);

    functions->bytes += sizeof script + script.line_ends.capacity * sizeof(uint32_t);
    *row = functions->scripts.count;
    ARRAY_PUSH(&functions->scripts, script);
    return *row;
}

/* Zero where it is not known. */
static uint32_t line_at(const struct js_script *script, int32_t position)
{
    uint32_t low = 0, high = script->line_ends.count;

    if (position < 0 || (uint32_t)position > script->length || script->length == 0)
        return 0;
    while (low < high) {
        const uint32_t middle = low + (high - low) / 2;

        if (script->line_ends.items[middle] < (uint32_t)position)
            low = middle + 1;
        else
            high = middle;
    }

    const int64_t line = (int64_t)script->first_line + low + 1;
    return line > 0 ? (uint32_t)line : 0;
}

/*
 * A function's ScopeInfo lists its variables' names, or has one table of many, and then their
 * properties. Its own name and the inferred one follow. A script's top level has no inferred name.
 */
static bool read_scope(struct v8_heap *heap, uint64_t scope, struct js_function *function,
                       struct buffer *name)
{
    const bool is_fixed = heap->layout.at.has_fixed_positions;
    const uint64_t flags = v8_field(heap, scope, SCOPE_FLAGS) >> (is_fixed ? 0 : 32);
    const int64_t variables = v8_integer(v8_field(heap, scope, SCOPE_VARIABLE_COUNT));

    if (!(flags & HAS_INFERRED_NAME)) {
        function->end = INT32_MAX;
        return variables >= 0;
    }

    const int64_t skipped =
        (is_fixed ? 2 : 0) + (variables <= MAX_LISTED_VARIABLES ? variables : 1) + variables;
    const uint64_t own = SCOPE_REST + (uint64_t)skipped * ARCH_WORD;
    const uint64_t inferred = own + 2 * (uint64_t)ARCH_WORD;
    const uint64_t positions = is_fixed ? SCOPE_REST : inferred + ARCH_WORD;

    function->start = v8_integer(v8_field(heap, scope, positions));
    function->end = v8_integer(v8_field(heap, scope, positions + ARCH_WORD));
    if (variables < 0 || (flags & HAS_CLASS_VARIABLE) || !(flags & HAS_FUNCTION_NAME) ||
        function->start < 0 || function->end < function->start)
        return false;
    if (!v8_add_string(heap, v8_field(heap, scope, own), name))
        v8_add_string(heap, v8_field(heap, scope, inferred), name);
    return true;
}

/* Functions without a name are told apart by their place, as they are in a .cpuprofile. */
static void name_anonymous(struct js_functions *functions, const struct js_function *function)
{
    const struct js_script *script = &functions->scripts.items[function->script];
    const struct span file = span_basename(profile_span(functions->profile, script->file));

    if (file.length == 0)
        buffer_add_text(&functions->text, "(anonymous)");
    else
        buffer_printf(&functions->text, "(anonymous %.*s:%u)", SPAN_ARGS(file),
                      line_at(script, function->start));
}

bool js_function_read(struct js_functions *functions, uint64_t shared, struct js_function *function)
{
    struct v8_heap *heap = &functions->heap;
    struct buffer *name = &functions->text;

    if (v8_type_of(heap, shared) != V8_SHARED)
        return false;

    const uint64_t scope = v8_field(heap, shared, heap->layout.at.shared_name);
    uint64_t script = v8_field(heap, shared, heap->layout.at.shared_script);

    if (v8_type_of(heap, script) == V8_DEBUG_INFO)
        script = v8_field(heap, script, DEBUG_INFO_SCRIPT);
    *function = (struct js_function){.script = v8_type_of(heap, script) == V8_SCRIPT
                                                   ? find_script(functions, script)
                                                   : NO_INDEX};

    /* One that has a script but no ScopeInfo has lost its bytecode, and so was not running. */
    buffer_clear(name);
    if (function->script == NO_INDEX
            ? !v8_add_string(heap, scope, name)
            : v8_type_of(heap, scope) != V8_SCOPE_INFO || !read_scope(heap, scope, function, name))
        return false;
    if (name->length == 0)
        name_anonymous(functions, function);
    function->name = profile_string(functions->profile, buffer_span(name));
    return true;
}

frame_id js_function_frame(const struct js_functions *functions, const struct js_function *function,
                           int32_t position)
{
    struct frame_info frame = {profile_span(functions->profile, function->name),
                               .kind = FRAME_SCRIPT};

    if (function->script != NO_INDEX) {
        const struct js_script *script = &functions->scripts.items[function->script];
        const bool is_inside = position >= function->start && position <= function->end;

        frame.file = script->file;
        frame.line = line_at(script, is_inside ? position : function->start);
    }
    return profile_frame(functions->profile, &frame);
}
