#include "runtime/hotspot/objects.h"

#include <sys/param.h>

enum {
    MAX_FLAGS = 4096,
    MAX_SUPERCLASSES = 32,
    MAX_FIELDS = 256,
    MAX_FIELD_TABLE = 8192,
    MAX_STRING = 512,
    MARK_SIZE = 8,
    COMPACT_KLASS_SHIFT = 42,
    ARRAY_DATA = 4, /* of the VM's own Array<u1> and Array<u2>, after the length */
};

static const struct {
    const char *klass, *name;
} field_names[FIELD_COUNT] = {
    [FIELD_THREAD_NAME] = {"java.lang.Thread", "name"},
    [FIELD_THREAD_BLOCKER] = {"java.lang.Thread", "parkBlocker"},
    [FIELD_THREAD_NATIVE] = {"java.lang.Thread", "eetop"},
    [FIELD_STRING_BYTES] = {"java.lang.String", "value"},
    [FIELD_STRING_CODER] = {"java.lang.String", "coder"},
    [FIELD_LOCK_OWNER] = {"java.util.concurrent.locks.AbstractOwnableSynchronizer",
                          "exclusiveOwnerThread"},
};

/* These are settled before the first object is made. */
static void read_flags(struct java_heap *heap, const struct remote *remote)
{
    const struct hotspot_layout *layout = heap->layout;
    const uint64_t table = peek_word(remote, layout->flag.table_at);
    const uint64_t count = peek_word(remote, layout->flag.count_at);
    bool uses_zgc = false, is_generational = layout->version >= 25;
    const struct {
        const char *name;
        bool *value;
    } flags[] = {
        {"UseCompressedOops", &heap->has_narrow_oops},
        {"UseCompressedClassPointers", &heap->has_narrow_classes},
        {"UseCompactObjectHeaders", &heap->has_compact_headers},
        {"UseZGC", &uses_zgc},
        {"ZGenerational", &is_generational},
    };

    for (uint64_t i = 0; i < MIN(count, MAX_FLAGS); i++) {
        const uint64_t flag = table + i * layout->flag.bytes;
        char name[32];

        peek_string(remote, peek_word(remote, flag + layout->flag.name), name, sizeof name);
        for (size_t j = 0; j < COUNT_OF(flags); j++)
            if (strcmp(name, flags[j].name) == 0)
                *flags[j].value = peek(remote, peek_word(remote, flag + layout->flag.value), 1);
    }
    heap->has_flags = true;
    heap->has_colored_oops = uses_zgc && is_generational;
    heap->oop_base = peek_word(remote, layout->heap.oop_base_at);
    heap->oop_shift = peek(remote, layout->heap.oop_shift_at, 4) % 32;
    heap->klass_base = peek_word(remote, layout->heap.klass_base_at);
    heap->klass_shift = peek(remote, layout->heap.klass_shift_at, 4) % 32;
}

/* Generational ZGC keeps a color below the address, which begins after one of bits 12 to 15. */
static uint64_t uncolor(const struct java_heap *heap, uint64_t pointer)
{
    enum { REMAP_SHIFT = 12, LAST_REMAP_BIT = 8 };

    if (!heap->has_colored_oops)
        return pointer;
    return pointer >> (REMAP_SHIFT + 1 + __builtin_ctzll(pointer >> REMAP_SHIFT | LAST_REMAP_BIT));
}

uint64_t java_handle(struct java_heap *heap, const struct remote *remote, uint64_t address)
{
    const uint64_t pointer = peek_word(remote, peek_word(remote, address));

    if (pointer != 0 && !heap->has_flags)
        read_flags(heap, remote);
    return uncolor(heap, pointer);
}

static uint64_t klass_of(const struct java_heap *heap, const struct remote *remote, uint64_t object)
{
    if (!heap->has_narrow_classes)
        return peek_word(remote, object + MARK_SIZE);

    const uint64_t narrow = heap->has_compact_headers
                                ? peek_word(remote, object) >> COMPACT_KLASS_SHIFT
                                : peek(remote, object + MARK_SIZE, 4);
    return narrow ? heap->klass_base + (narrow << heap->klass_shift) : 0;
}

struct field_info {
    uint32_t name, offset;
};

/* In 17 a field is six 16-bit numbers. Later it is five coded ones, and one for each of 3 flags. */
static bool take_field(const struct hotspot_layout *layout, struct span *table,
                       struct field_info *field)
{
    enum { OLD_SIZE = 12, OLD_NAME = 2, OLD_OFFSET = 8, OLD_TAG_BITS = 2, OPTIONAL_ITEMS = 0x15 };
    uint32_t unused, flags;

    if (layout->version < 21) {
        field->name = (uint32_t)peek_copy(*table, OLD_NAME, 2);
        field->offset = (uint32_t)peek_copy(*table, OLD_OFFSET, 4) >> OLD_TAG_BITS;
        *table = span_skip(*table, OLD_SIZE);
        return field->name != 0;
    }

    uint32_t *const items[] = {&field->name, &unused, &field->offset, &unused, &flags};
    for (size_t i = 0; i < COUNT_OF(items); i++)
        if (!hotspot_take_number(layout, table, items[i]))
            return false;
    for (flags &= OPTIONAL_ITEMS; flags != 0; flags &= flags - 1)
        hotspot_take_number(layout, table, &unused);
    return true;
}

/* The offset of a field that the class itself declares, or zero. */
static uint32_t find_field(const struct hotspot_layout *layout, const struct remote *remote,
                           uint64_t klass, const char *name, struct buffer *text)
{
    const uint64_t pool = peek_word(remote, klass + layout->klass.pool);
    const uint64_t array = peek_word(remote, klass + layout->klass.fields);
    char bytes[MAX_FIELD_TABLE];
    struct span table = {bytes, remote_copy(remote, array + ARRAY_DATA, bytes, sizeof bytes)};
    struct field_info field;
    uint32_t count = 0, injected;

    if (layout->version < 21)
        count = (uint32_t)peek(remote, klass + layout->klass.field_count, 2);
    else if (hotspot_take_number(layout, &table, &count))
        hotspot_take_number(layout, &table, &injected);
    for (uint32_t i = 0; i < MIN(count, MAX_FIELDS) && take_field(layout, &table, &field); i++) {
        buffer_clear(text);
        if (hotspot_add_constant(layout, remote, pool, field.name, text) &&
            span_is(buffer_span(text), name))
            return field.offset;
    }
    return 0;
}

static void learn_field(struct java_heap *heap, const struct remote *remote, uint64_t klass,
                        enum java_field field)
{
    struct buffer text = {0};

    if (hotspot_add_class(heap->layout, remote, klass, &text) &&
        span_is(buffer_span(&text), field_names[field].klass)) {
        heap->fields[field].offset =
            find_field(heap->layout, remote, klass, field_names[field].name, &text);
        heap->fields[field].klass = heap->fields[field].offset ? klass : 0;
    }
    buffer_free(&text);
}

uint64_t java_field(struct java_heap *heap, const struct remote *remote, uint64_t object,
                    enum java_field field)
{
    uint64_t klass = object ? klass_of(heap, remote, object) : 0;

    for (unsigned depth = 0; klass != 0 && depth < MAX_SUPERCLASSES; depth++) {
        if (heap->fields[field].klass == 0)
            learn_field(heap, remote, klass, field);
        if (heap->fields[field].klass == klass)
            return object + heap->fields[field].offset;
        klass = peek_word(remote, klass + heap->layout->klass.super);
    }
    return 0;
}

uint64_t java_follow(struct java_heap *heap, const struct remote *remote, uint64_t object,
                     enum java_field field)
{
    const uint64_t address = java_field(heap, remote, object, field);
    const uint64_t value = address ? peek(remote, address, heap->has_narrow_oops ? 4 : 8) : 0;

    if (!heap->has_narrow_oops)
        return uncolor(heap, value);
    return value ? heap->oop_base + (value << heap->oop_shift) : 0;
}

static bool is_of_class(struct java_heap *heap, const struct remote *remote, uint64_t object,
                        const char *name)
{
    struct buffer text = {0};
    const bool is_it =
        hotspot_add_class(heap->layout, remote, klass_of(heap, remote, object), &text) &&
        span_is(buffer_span(&text), name);

    buffer_free(&text);
    return is_it;
}

/* An array's length follows its header. Before 25 its elements begin at a whole word. */
bool java_add_string(struct java_heap *heap, const struct remote *remote, uint64_t string,
                     struct buffer *out)
{
    const uint64_t array = java_follow(heap, remote, string, FIELD_STRING_BYTES);
    const uint64_t coder = peek(remote, java_field(heap, remote, string, FIELD_STRING_CODER), 1);
    const uint64_t header = heap->has_compact_headers ? 8 : heap->has_narrow_classes ? 12 : 16;
    const uint64_t elements = heap->layout->version < 25 ? header + 8 - header % 8 : header + 4;
    const uint64_t length = peek(remote, array + header, 4);
    char bytes[MAX_STRING];
    const struct span units = {bytes, MIN(length, sizeof bytes)};

    if (coder > 1 || length == 0 || !remote_read(remote, array + elements, bytes, units.length) ||
        !is_of_class(heap, remote, array, "[B"))
        return false;
    peek_decode(units, coder + 1, out);
    return true;
}

bool java_add_type(struct java_heap *heap, const struct remote *remote, uint64_t object,
                   struct buffer *out)
{
    const struct hotspot_layout *layout = heap->layout;

    if (!is_of_class(heap, remote, object, "java.lang.Class"))
        return hotspot_add_class(layout, remote, klass_of(heap, remote, object), out);

    const uint64_t klass = peek_word(remote, object + peek(remote, layout->klass.of_mirror_at, 4));
    if (!hotspot_add_class(layout, remote, klass, out))
        return false;
    buffer_add_text(out, ".class");
    return true;
}
