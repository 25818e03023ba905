#include "runtime/v8/code.h"

#include "base/protobuf.h"
#include "base/units.h"
#include "symbols/binary.h"

#include <sys/param.h>

enum { SHARED_DATA = 8, WRAPPED = 8, STREAM_CODE = 8, INTERPRETER_BYTECODE = 8 };

enum {
    CODE_PAGE = 256 << 10, /* V8's unit of allocation; an object begins in the first of its own */
    SCAN_CHUNK = 4096,
    PC_BUCKET = 32, /* no two code objects have instructions in one of these */
    MAX_CODE = 16 << 20,
    CODE_KINDS = 16,
    MAX_INLINED = 1024,
    INLINING_SIZE = 16,
    OPERAND_SCALES = 3,
};

static void empty_code(struct js_code *code)
{
    ARRAY_FREE(&code->functions);
    ARRAY_FREE(&code->positions);
    *code = (struct js_code){0};
}

void js_code_clear(struct js_code_cache *cache)
{
    for (uint32_t i = 0; i < cache->rows.count; i++) {
        empty_code(cache->rows.items[i]);
        free(cache->rows.items[i]);
    }
    ARRAY_FREE(&cache->rows);
    map_free(&cache->by_object);
    map_free(&cache->by_pc);
    map_free(&cache->pages_without_code);
    buffer_free(&cache->bytecode_sizes);
    js_functions_clear(&cache->functions);
    *cache = (struct js_code_cache){.functions = cache->functions, .library = cache->library};
}

/* Tables of positions */

/* The tables have varints like protobuf's. */
static bool take_number(struct span *bytes, uint64_t *number)
{
    return protobuf_take_varint(bytes, number) == PROTOBUF_WHOLE;
}

/* A SourcePosition: a bit for those in C++, 30 for the position + 1, 16 for the inlining + 1. */
static struct js_position unpack_position(uint32_t offset, uint64_t bits)
{
    if (bits & 1)
        return (struct js_position){offset, -1, 0};
    return (struct js_position){offset, (int32_t)(bits >> 1 & 0x3fffffff) - 1,
                                (uint16_t)(bits >> 31)};
}

/* An entry adds to the offset, with flags below it, and to the position, with the sign below. */
static void read_positions(struct v8_heap *heap, uint64_t table, struct js_code *code)
{
    const unsigned flag_bits = heap->layout.at.has_flags_in_positions ? 2 : 1;
    struct buffer copy = {0};
    uint64_t bits = 0, forward, change;
    uint32_t offset = 0;

    v8_add_bytes(heap, table, &copy);
    for (struct span bytes = buffer_span(&copy);
         take_number(&bytes, &forward) && take_number(&bytes, &change);) {
        offset += (uint32_t)(forward >> flag_bits);
        bits += change >> 1 ^ -(change & 1);
        ARRAY_PUSH(&code->positions, unpack_position(offset, bits));
    }
    buffer_free(&copy);
}

struct js_position js_code_position(const struct js_code *code, uint32_t offset)
{
    uint32_t low = 0, high = offset < code->exits ? code->positions.count : 0;

    while (low < high) {
        const uint32_t middle = low + (high - low) / 2;

        if (code->positions.items[middle].offset <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0 || code->positions.items[low - 1].function >= MAX(code->functions.count, 1))
        return (struct js_position){offset, -1, 0};
    return code->positions.items[low - 1];
}

/* Newer versions have this table only among the symbols that `strip` removes. */
static struct span bytecode_sizes(struct js_code_cache *cache)
{
    if (cache->has_read_sizes || !binary_has_symbols_at_hand(cache->library))
        return buffer_span(&cache->bytecode_sizes);

    const struct symtab *symbols = binary_symbols(cache->library);
    const struct symbol_list *variables = &symbols->of[SYMBOL_VARIABLE];

    cache->has_read_sizes = true;
    for (uint32_t i = 0; i < variables->count; i++)
        if (span_is(symtab_name(symbols, &variables->items[i]),
                    "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE"))
            image_load(binary_image(cache->library), variables->items[i].start,
                       MIN(variables->items[i].size, SCAN_CHUNK), &cache->bytecode_sizes);
    return buffer_span(&cache->bytecode_sizes);
}

/* Opcodes 0 and 1 are prefixes that widen the operands of the next. Zero for a bad one. */
static size_t instruction_size(struct span sizes, struct span bytecode)
{
    const size_t opcodes = sizes.length / OPERAND_SCALES;
    const uint64_t first = peek_copy(bytecode, 0, 1);
    const uint64_t scale = first < 2 ? first + 1 : 0, opcode = peek_copy(bytecode, scale > 0, 1);

    return opcode < opcodes ? peek_copy(sizes, scale * opcodes + opcode, 1) + (scale > 0) : 0;
}

/* The table has the size of the prologue's machine code, then that of each instruction's. */
static void read_baseline(struct js_code_cache *cache, uint64_t table, struct js_code *code)
{
    struct v8_heap *heap = &cache->functions.heap;
    const int32_t length = v8_integer(v8_field(heap, code->bytecode, V8_LENGTH));
    const struct span sizes = bytecode_sizes(cache);
    struct buffer copy = {0}, bytecode = {0};
    uint64_t size;

    code->awaits_symbols = !cache->has_read_sizes;
    if (length > 0 && length <= MAX_CODE && v8_add_bytes(heap, table, &copy))
        peek_bytes(heap->remote, code->bytecode - 1 + heap->layout.at.bytecode_start,
                   (size_t)length, &bytecode);

    struct span bytes = buffer_span(&copy);
    for (size_t offset = 0, at = 0, step = 1;
         step > 0 && at < bytecode.length && take_number(&bytes, &size); at += step) {
        offset += size;
        step = instruction_size(sizes, span_skip(buffer_span(&bytecode), at));
        ARRAY_PUSH(&code->positions, (struct js_position){(uint32_t)offset, (int32_t)at, 0});
    }
    buffer_free(&bytecode);
    buffer_free(&copy);
}

/* Functions */

static uint64_t unwrap(struct v8_heap *heap, uint64_t object)
{
    return v8_type_of(heap, object) == V8_SHARED_WRAPPER ? v8_field(heap, object, WRAPPED) : object;
}

static bool add_function(struct js_code_cache *cache, struct js_code *code, uint64_t shared,
                         struct js_position call)
{
    struct js_inlined inlined = {.call = call};

    if (!js_function_read(&cache->functions, shared, &inlined.function))
        return false;
    ARRAY_PUSH(&code->functions, inlined);
    return true;
}

/* An InliningPosition is that of the call, and the callee's index among the literals or -1. */
static bool read_inlined(struct js_code_cache *cache, uint64_t data, struct js_code *code)
{
    struct v8_heap *heap = &cache->functions.heap;
    const uint64_t literals = v8_element(heap, data, heap->layout.at.literals);
    struct buffer table = {0};
    bool is_sound = v8_add_bytes(heap, v8_element(heap, data, heap->layout.at.inlinings), &table) &&
                    table.length / INLINING_SIZE < MAX_INLINED;

    for (size_t at = 0; is_sound && at < table.length; at += INLINING_SIZE) {
        const struct js_position call = unpack_position(0, peek_copy(buffer_span(&table), at, 8));
        const int32_t index = (int32_t)peek_copy(buffer_span(&table), at + 8, 4);

        is_sound = call.function < code->functions.count &&
                   add_function(cache, code,
                                index == -1 ? code->shared
                                            : unwrap(heap, v8_element(heap, literals, index)),
                                call);
    }
    buffer_free(&table);
    return is_sound;
}

/* Around the inlining positions lie the code's number, its function, and where its exits begin. */
static bool read_optimized(struct js_code_cache *cache, uint64_t data, struct js_code *code)
{
    struct v8_heap *heap = &cache->functions.heap;
    const uint64_t inlinings = heap->layout.at.inlinings;

    v8_remember(heap, &code->fingerprint, data, V8_ELEMENTS + (inlinings - 2) * ARCH_WORD);
    code->shared = unwrap(heap, v8_element(heap, data, (int64_t)inlinings - 1));
    code->exits = (uint32_t)v8_integer(v8_element(heap, data, (int64_t)inlinings + 1));
    v8_remember(heap, &code->fingerprint, code->shared, heap->layout.at.shared_name);
    return add_function(cache, code, code->shared, (struct js_position){0}) &&
           read_inlined(cache, data, code);
}

/* Baseline code, and the data for --interpreted-frames-native-stack, stand in for bytecode. */
static uint64_t bytecode_behind(struct v8_heap *heap, uint64_t data)
{
    if (v8_type_of(heap, data) == V8_CODE)
        data = v8_field(heap, data, heap->layout.at.code_data);
    if (v8_type_of(heap, data) == V8_INTERPRETER_DATA)
        data = v8_field(heap, data, INTERPRETER_BYTECODE);
    return v8_type_of(heap, data) == V8_BYTECODE ? data : 0;
}

/* The cache */

static struct js_code *cached(const struct js_code_cache *cache, const struct map *map,
                              uint64_t key)
{
    const uint32_t row = map_get(map, key);

    return row == NO_INDEX ? NULL : cache->rows.items[row];
}

/* Takes what has been read, or frees it if it is not sound. */
static struct js_code *keep(struct js_code_cache *cache, uint64_t object, struct js_code *fresh,
                            bool is_sound)
{
    if (!is_sound || !v8_is_unchanged(&cache->functions.heap, &fresh->fingerprint)) {
        empty_code(fresh);
        return NULL;
    }

    uint32_t *row = map_slot(&cache->by_object, object);
    if (*row == NO_INDEX) {
        *row = cache->rows.count;
        ARRAY_PUSH(&cache->rows, memory_zeroed(1, sizeof *fresh));
    }

    struct js_code *code = cache->rows.items[*row];
    empty_code(code);
    *code = *fresh;
    cache->functions.bytes += sizeof *code + code->positions.capacity * sizeof(struct js_position) +
                              code->functions.capacity * sizeof(struct js_inlined);
    return code;
}

static bool is_current(const struct js_code_cache *cache, const struct js_code *code)
{
    return code && !(code->awaits_symbols && binary_has_symbols_at_hand(cache->library)) &&
           v8_is_unchanged(&cache->functions.heap, &code->fingerprint);
}

static bool runs(struct v8_heap *heap, uint64_t shared, uint64_t bytecode)
{
    return v8_type_of(heap, shared) == V8_SHARED &&
           bytecode_behind(heap, v8_field(heap, shared, SHARED_DATA)) == bytecode;
}

struct js_code *js_code_of_bytecode(struct js_code_cache *cache, uint64_t bytecode, uint64_t shared)
{
    struct v8_heap *heap = &cache->functions.heap;
    struct js_code *code = cached(cache, &cache->by_object, bytecode);

    if (is_current(cache, code))
        return code->kind == JS_BYTECODE ? code : NULL;
    if (code && runs(heap, code->shared, bytecode))
        shared = code->shared;
    else if (!v8_is_object(bytecode) || !runs(heap, shared, bytecode))
        return NULL;

    struct js_code fresh = {JS_BYTECODE, .shared = shared, .exits = UINT32_MAX};
    fresh.size = (uint32_t)v8_integer(v8_remember(heap, &fresh.fingerprint, bytecode, V8_LENGTH));
    v8_remember(heap, &fresh.fingerprint, shared, SHARED_DATA);
    v8_remember(heap, &fresh.fingerprint, shared, heap->layout.at.shared_name);
    read_positions(
        heap, v8_remember(heap, &fresh.fingerprint, bytecode, heap->layout.at.bytecode_positions),
        &fresh);
    return keep(cache, bytecode, &fresh,
                add_function(cache, &fresh, shared, (struct js_position){0}));
}

struct js_code *js_code_of_builtin(struct js_code_cache *cache, uint64_t shared)
{
    struct v8_heap *heap = &cache->functions.heap;
    struct js_code *code = cached(cache, &cache->by_object, shared);
    struct js_code fresh = {JS_BUILTIN, .shared = shared};

    if (is_current(cache, code))
        return code->kind == JS_BUILTIN ? code : NULL;

    const uint64_t name =
        v8_remember(heap, &fresh.fingerprint, shared, heap->layout.at.shared_name);
    v8_remember(heap, &fresh.fingerprint, shared, heap->layout.at.shared_script);
    return keep(cache, shared, &fresh,
                v8_type_of(heap, name) == V8_STRING &&
                    add_function(cache, &fresh, shared, (struct js_position){0}));
}

/* `holder` is the object that the instructions are in. */
static struct js_code *read_machine_code(struct js_code_cache *cache, uint64_t holder)
{
    struct v8_heap *heap = &cache->functions.heap;
    const struct v8_version *at = &heap->layout.at;
    struct js_code fresh = {JS_REGEXP, .start = holder - 1 + at->instructions, .exits = UINT32_MAX};
    const uint64_t object = heap->layout.types[V8_INSTRUCTION_STREAM]
                                ? v8_remember(heap, &fresh.fingerprint, holder, STREAM_CODE)
                                : holder;
    const uint64_t data = v8_remember(heap, &fresh.fingerprint, object, at->code_data);
    const uint64_t table = v8_field(heap, object, at->code_positions);
    const enum v8_type type = v8_type_of(heap, data);
    bool is_sound = v8_type_of(heap, object) == V8_CODE;

    fresh.size = (uint32_t)v8_field(heap, object, at->code_size);
    fresh.bytecode = bytecode_behind(heap, data);
    if (is_sound && fresh.bytecode != 0) {
        fresh.kind = JS_BASELINE;
        read_baseline(cache, table, &fresh);
    } else if (is_sound && v8_field(heap, object, at->code_kind) % CODE_KINDS != at->regexp_kind) {
        fresh.kind = JS_OPTIMIZED;
        read_positions(heap, table, &fresh);
        is_sound = (type == V8_ARRAY || type == V8_TRUSTED_ARRAY || type == V8_PROTECTED_ARRAY) &&
                   read_optimized(cache, data, &fresh);
    }
    return keep(cache, holder, &fresh, is_sound && fresh.size <= MAX_CODE);
}

/* The nearest object before the pc that holds instructions, found by its map; or zero. */
static uint64_t find_holder(struct v8_heap *heap, uint64_t pc)
{
    const enum v8_type wanted =
        heap->layout.types[V8_INSTRUCTION_STREAM] ? V8_INSTRUCTION_STREAM : V8_CODE;
    uint64_t words[SCAN_CHUNK / ARCH_WORD];

    for (uint64_t end = pc - pc % ARCH_WORD; end % CODE_PAGE != 0;) {
        const uint64_t start = (end - 1) / SCAN_CHUNK * SCAN_CHUNK;

        if (!remote_read(heap->remote, start, words, end - start))
            break;
        for (; end > start; end -= ARCH_WORD) {
            const uint64_t word = words[(end - start) / ARCH_WORD - 1];

            if (v8_is_object(word) && word > UINT16_MAX && v8_instance_type(heap, word) == wanted)
                return end - ARCH_WORD + 1;
        }
    }
    return 0;
}

static bool holds(const struct js_code *code, uint64_t pc)
{
    return code && code->start != 0 && pc - code->start < code->size;
}

/* WebAssembly and copies of the built-in code are in no object, and are not searched each time. */
struct js_code *js_code_at(struct js_code_cache *cache, uint64_t pc, int64_t now)
{
    const uint32_t second = (uint32_t)(now / NS_PER_SECOND);
    struct js_code *code = cached(cache, &cache->by_pc, pc / PC_BUCKET);

    if (holds(code, pc) && is_current(cache, code))
        return code;
    if (map_get(&cache->pages_without_code, pc / SCAN_CHUNK) == second)
        return NULL;
    cache->functions.bytes += sizeof(struct map_entry) + sizeof(struct hash_slot);

    const uint64_t holder = find_holder(&cache->functions.heap, pc);
    if (holder == 0) {
        *map_slot(&cache->pages_without_code, pc / SCAN_CHUNK) = second;
        return NULL;
    }

    code = cached(cache, &cache->by_object, holder);
    if (!is_current(cache, code))
        code = read_machine_code(cache, holder);
    if (!holds(code, pc))
        return NULL;
    *map_slot(&cache->by_pc, pc / PC_BUCKET) = map_get(&cache->by_object, holder);
    return code;
}
