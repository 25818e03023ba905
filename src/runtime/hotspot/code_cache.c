#include "runtime/hotspot/code_cache.h"

#include <sys/param.h>

enum {
    FREE_SEGMENT = 0xff,
    MAX_HOPS = 4096,
    MAX_HEADER = 512,
    MAX_FRAME = 1 << 20,
    MAX_DESCS = 1 << 17,
    MAX_INLINING = 256,
    MAX_PROLOGUE = 64,
};

void code_cache_clear(struct code_cache *cache)
{
    for (uint32_t i = 0; i < cache->blobs.count; i++) {
        ARRAY_FREE(&cache->blobs.items[i]->descs);
        ARRAY_FREE(&cache->blobs.items[i]->frames);
        free(cache->blobs.items[i]);
    }
    ARRAY_FREE(&cache->blobs);
    map_free(&cache->by_start);
    map_free(&cache->by_segment);
    *cache = (struct code_cache){.layout = cache->layout};
}

/* The heaps never move, and all of them exist by the time the call stub does. */
static void read_heaps(struct code_cache *cache, const struct remote *remote)
{
    const struct hotspot_layout *layout = cache->layout;

    cache->call_stub_return = peek_word(remote, layout->cache.call_stub_return_at);

    const uint64_t array = peek_word(remote, layout->cache.heaps_at);
    const uint64_t items = peek_word(remote, array + layout->cache.array_data);
    const uint64_t count = peek(remote, array + layout->cache.array_length, 4);

    cache->heap_count = (uint32_t)MIN(count, MAX_CODE_HEAPS);
    for (uint64_t i = 0; i < cache->heap_count; i++) {
        const uint64_t heap = peek_word(remote, items + i * ARCH_WORD);

        cache->heaps[i] = (struct code_heap){
            peek_word(remote, heap + layout->cache.memory + layout->cache.low),
            peek_word(remote, heap + layout->cache.memory + layout->cache.high_boundary),
            peek_word(remote, heap + layout->cache.segment_map + layout->cache.low),
            (unsigned)peek(remote, heap + layout->cache.log2_segment, 4) % 32,
        };
    }
}

static const struct code_heap *heap_of(struct code_cache *cache, const struct target *target,
                                       uint64_t address)
{
    if (cache->call_stub_return == 0)
        read_heaps(cache, &target->remote);
    for (uint32_t i = 0; i < cache->heap_count; i++)
        if (address >= cache->heaps[i].start && address < cache->heaps[i].end)
            return &cache->heaps[i];
    return NULL;
}

bool code_cache_covers(struct code_cache *cache, const struct target *target, uint64_t address)
{
    return heap_of(cache, target, address) != NULL;
}

/* The map has a byte for each segment: how many to go back towards the first of its block. */
static uint64_t find_block(const struct code_heap *heap, const struct remote *remote, uint64_t pc)
{
    uint64_t segment = (pc - heap->start) >> heap->log2_segment;

    for (unsigned hops = 0; hops < MAX_HOPS; hops++) {
        uint8_t back;

        if (!remote_read(remote, heap->segment_map + segment, &back, 1) || back == FREE_SEGMENT ||
            back > segment)
            break;
        if (back == 0)
            return heap->start + (segment << heap->log2_segment);
        segment -= back;
    }
    return 0;
}

/* A place in the blob. Before 25 the field is its address, and from then on an offset. */
static uint64_t place(const struct hotspot_layout *layout, const struct blob *blob,
                      struct span header, uint64_t field)
{
    return layout->version < 25 ? peek_copy(header, field, 8)
                                : blob->start + peek_copy(header, field, 4);
}

/* HotSpot counts a frame as complete only after some checks that follow its `sub $n,%rsp`. */
static uint64_t after_frame_setup(const struct remote *remote, uint64_t entry, uint64_t complete)
{
    char bytes[MAX_PROLOGUE];
    const struct span code = {
        bytes, remote_copy(remote, entry, bytes, MIN(sizeof bytes, complete - entry))};

    for (size_t i = 0; i < code.length; i++) {
        if (span_starts_with(span_skip(code, i), "\x48\x83\xec"))
            return entry + i + 4;
        if (span_starts_with(span_skip(code, i), "\x48\x81\xec"))
            return entry + i + 7;
    }
    return complete;
}

static void read_descs(struct blob *blob, const struct remote *remote, uint64_t start, uint64_t end)
{
    const uint64_t count = (end - start) / sizeof(struct pc_desc);

    if (count == 0 || count > MAX_DESCS)
        return;
    ARRAY_RESERVE(&blob->descs, count);
    if (remote_read(remote, start, blob->descs.items, count * sizeof(struct pc_desc)))
        blob->descs.count = (uint32_t)count;
    for (uint32_t i = 0; i < blob->descs.count; i++)
        blob->descs.items[i].frame_count = 0;
}

static void read_nmethod(const struct hotspot_layout *layout, const struct remote *remote,
                         struct span header, struct blob *blob)
{
    const uint64_t pcs = peek_copy(header, layout->nmethod.pcs, 4);
    const uint64_t complete = peek_copy(header, layout->blob.frame_complete, 2);

    blob->method = peek_copy(header, layout->nmethod.method, 8);
    blob->stubs = blob->start + peek_copy(header, layout->nmethod.stubs, 4);
    blob->original_pc = peek_copy(header, layout->nmethod.original_pc, 4);
    blob->deopt_handlers[0] = place(layout, blob, header, layout->nmethod.deopt_handler);
    blob->deopt_handlers[1] = place(layout, blob, header, layout->nmethod.deopt_mh_handler);
    if (layout->version < 25) {
        blob->entry = peek_copy(header, layout->nmethod.entry, 8);
        blob->scopes = peek_copy(header, layout->nmethod.scopes, 8);
        blob->metadata = blob->start + peek_copy(header, layout->nmethod.metadata, 4);
        read_descs(blob, remote, blob->start + pcs,
                   blob->start + peek_copy(header, layout->nmethod.dependencies, 4));
    } else {
        const uint64_t data = peek_copy(header, layout->nmethod.immutable_data, 8);

        blob->entry = blob->code + peek_copy(header, layout->nmethod.entry, 2);
        blob->scopes = data + peek_copy(header, layout->nmethod.scopes, 4);
        blob->metadata = peek_copy(header, layout->blob.mutable_data, 8) +
                         peek_copy(header, layout->blob.relocation_length, 4);
        read_descs(blob, remote, data + pcs, blob->scopes);
    }
    if (blob->kind == BLOB_NATIVE_WRAPPER)
        blob->stubs = blob->end;
    blob->frame_built = after_frame_setup(
        remote, blob->entry, complete == UINT16_MAX ? blob->entry : blob->code + complete);
}

static void read_blob(const struct hotspot_layout *layout, const struct remote *remote,
                      struct span header, struct blob *blob)
{
    const uint64_t frame_size = peek_copy(header, layout->blob.frame_size, 4) * ARCH_WORD;

    blob->code = place(layout, blob, header, layout->blob.code);
    blob->frame_size = frame_size <= MAX_FRAME ? frame_size : 0;
    peek_string(remote, blob->name_address, blob->name, sizeof blob->name);
    blob->kind = strcmp(blob->name, "nmethod") == 0          ? BLOB_COMPILED
                 : strcmp(blob->name, "native nmethod") == 0 ? BLOB_NATIVE_WRAPPER
                 : strcmp(blob->name, "Interpreter") == 0    ? BLOB_INTERPRETER
                                                             : BLOB_STUB;
    if (blob->kind == BLOB_COMPILED || blob->kind == BLOB_NATIVE_WRAPPER)
        read_nmethod(layout, remote, header, blob);
}

/* The row of the blob in a block, which is read unless it is still the one that was there. */
static uint32_t load_block(struct code_cache *cache, const struct target *target, uint64_t block)
{
    const struct hotspot_layout *layout = cache->layout;
    char bytes[MAX_HEADER];
    const struct span copy = {bytes, remote_copy(&target->remote, block, bytes, sizeof bytes)};
    const struct span header = span_skip(copy, layout->cache.block_bytes);
    struct blob fresh = {
        .start = block + layout->cache.block_bytes,
        .name_address = peek_copy(header, layout->blob.name, 8),
        .compile_id = peek_copy(header, layout->nmethod.compile_id, 4),
    };

    if (peek_copy(copy, layout->cache.block_used, 1) != 1)
        return NO_INDEX;
    fresh.end = fresh.start + peek_copy(header, layout->blob.size, 4);

    uint32_t *row = map_slot(&cache->by_start, block);
    if (*row == NO_INDEX) {
        *row = cache->blobs.count;
        ARRAY_PUSH(&cache->blobs, memory_zeroed(1, sizeof fresh));
    }

    struct blob *blob = cache->blobs.items[*row];
    if (blob->end != fresh.end || blob->name_address != fresh.name_address ||
        blob->compile_id != fresh.compile_id) {
        ARRAY_FREE(&blob->descs);
        ARRAY_FREE(&blob->frames);
        *blob = fresh;
        read_blob(layout, &target->remote, header, blob);
        cache->bytes += sizeof fresh + blob->descs.capacity * sizeof(struct pc_desc);
    }
    blob->read_at = target->now;
    return *row;
}

static struct blob *blob_holding(const struct code_cache *cache, uint32_t row, uint64_t pc)
{
    struct blob *blob = row == NO_INDEX ? NULL : cache->blobs.items[row];

    return blob && pc >= blob->code && pc < blob->end ? blob : NULL;
}

struct blob *code_cache_find(struct code_cache *cache, const struct target *target, uint64_t pc)
{
    const struct code_heap *heap = heap_of(cache, target, pc);

    if (!heap)
        return NULL;

    const uint64_t segment = pc >> heap->log2_segment;
    struct blob *blob = blob_holding(cache, map_get(&cache->by_segment, segment), pc);

    if (blob &&
        (blob->kind == BLOB_INTERPRETER || target->now - blob->read_at < HOTSPOT_TRUST_PERIOD))
        return blob;

    const uint64_t block = find_block(heap, &target->remote, pc);
    const uint32_t row = block ? load_block(cache, target, block) : NO_INDEX;

    blob = blob_holding(cache, row, pc);
    if (blob)
        *map_slot(&cache->by_segment, segment) = row;
    return blob;
}

/* The first and the last description only mark the ends. */
struct pc_desc *blob_next_desc(const struct blob *blob, uint64_t pc)
{
    const int64_t offset = (int64_t)(pc - blob->code);
    uint32_t low = 0, high = blob->descs.count;

    while (low < high) {
        const uint32_t middle = low + (high - low) / 2;

        if (blob->descs.items[middle].offset < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low < blob->descs.count && blob->descs.items[low].scope != 0 ? &blob->descs.items[low]
                                                                        : NULL;
}

/* A scope begins with its caller's scope, its method's place in the metadata, and its bci + 1. */
bool blob_read_scopes(struct blob *blob, struct pc_desc *desc, struct java_methods *methods,
                      const struct target *target, struct profile *profile)
{
    const struct remote *remote = &target->remote;
    const uint32_t first = blob->frames.count;
    uint32_t scope = desc->scope, index, position;
    uint64_t address = 0;

    if (desc->frame_count > 0)
        return true;
    while (scope != 0 && blob->frames.count - first < MAX_INLINING) {
        char bytes[16];
        struct span text = {bytes, remote_copy(remote, blob->scopes + scope, bytes, sizeof bytes)};
        const struct java_method *method = NULL;

        if (hotspot_take_number(methods->layout, &text, &scope) &&
            hotspot_take_number(methods->layout, &text, &index) &&
            hotspot_take_number(methods->layout, &text, &position)) {
            address = peek_word(remote, blob->metadata + (uint64_t)(index - 1) * ARCH_WORD);
            method = java_methods_find(methods, target, profile, address);
        }
        if (!method) {
            address = 0;
            break;
        }
        ARRAY_PUSH(&blob->frames,
                   java_method_frame(methods, method, profile, position - (position > 0)));
    }
    if (scope != 0 || address == 0 || address != blob->method) {
        blob->frames.count = first;
        return false;
    }
    desc->frames = first;
    desc->frame_count = blob->frames.count - first;
    return true;
}
