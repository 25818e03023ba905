#include "runtime/hotspot/layout.h"

#include "base/i18n.h"

#include <stdio.h>

enum { V17 = 1, V21 = 2, V25 = 4, BEFORE_25 = V17 | V21, FROM_21 = V21 | V25, ALL = V17 | FROM_21 };

enum { MAX_ENTRIES = 8192, MAX_NAME = 128, MAX_SYMBOL = 2048, MAX_OFFSET = 1 << 14 };

#define AT(member) offsetof(struct hotspot_layout, member)

/* A name without "::" is a type, whose size is wanted. */
static const struct wanted {
    const char *name;
    size_t member;
    unsigned versions;
} wanted[] = {
    {"CodeCache::_heaps", AT(cache.heaps_at), ALL},
    {"GrowableArrayBase::_len", AT(cache.array_length), ALL},
    {"GrowableArray<int>::_data", AT(cache.array_data), ALL},
    {"CodeHeap::_memory", AT(cache.memory), ALL},
    {"CodeHeap::_segmap", AT(cache.segment_map), ALL},
    {"CodeHeap::_log2_segment_size", AT(cache.log2_segment), ALL},
    {"VirtualSpace::_low", AT(cache.low), ALL},
    {"VirtualSpace::_high_boundary", AT(cache.high_boundary), ALL},
    {"HeapBlock", AT(cache.block_bytes), ALL},
    {"HeapBlock::Header::_used", AT(cache.block_used), ALL},

    {"CodeBlob::_size", AT(blob.size), ALL},
    {"CodeBlob::_name", AT(blob.name), ALL},
    {"CodeBlob::_frame_size", AT(blob.frame_size), ALL},
    {"CodeBlob::_frame_complete_offset", AT(blob.frame_complete), ALL},
    {"CodeBlob::_code_begin", AT(blob.code), BEFORE_25},
    {"CodeBlob::_code_offset", AT(blob.code), V25},
    {"CodeBlob::_mutable_data", AT(blob.mutable_data), V25},
    {"CodeBlob::_relocation_size", AT(blob.relocation_length), V25},

    {"nmethod::_compile_id", AT(nmethod.compile_id), ALL},
    {"nmethod::_stub_offset", AT(nmethod.stubs), ALL},
    {"nmethod::_orig_pc_offset", AT(nmethod.original_pc), ALL},
    {"nmethod::_scopes_pcs_offset", AT(nmethod.pcs), ALL},
    {"CompiledMethod::_method", AT(nmethod.method), BEFORE_25},
    {"CompiledMethod::_deopt_handler_begin", AT(nmethod.deopt_handler), BEFORE_25},
    {"CompiledMethod::_deopt_mh_handler_begin", AT(nmethod.deopt_mh_handler), BEFORE_25},
    {"CompiledMethod::_scopes_data_begin", AT(nmethod.scopes), BEFORE_25},
    {"nmethod::_verified_entry_point", AT(nmethod.entry), BEFORE_25},
    {"nmethod::_metadata_offset", AT(nmethod.metadata), BEFORE_25},
    {"nmethod::_dependencies_offset", AT(nmethod.dependencies), BEFORE_25},
    {"nmethod::_method", AT(nmethod.method), V25},
    {"nmethod::_deopt_handler_offset", AT(nmethod.deopt_handler), V25},
    {"nmethod::_deopt_mh_handler_offset", AT(nmethod.deopt_mh_handler), V25},
    {"nmethod::_scopes_data_offset", AT(nmethod.scopes), V25},
    {"nmethod::_verified_entry_offset", AT(nmethod.entry), V25},
    {"nmethod::_immutable_data", AT(nmethod.immutable_data), V25},

    {"StubRoutines::_call_stub_return_address", AT(cache.call_stub_return_at), ALL},

    {"Method::_constMethod", AT(method.constant_part), ALL},
    {"ConstMethod", AT(method.bytes), ALL},
    {"ConstMethod::_constMethod_size", AT(method.size), ALL},
    {"ConstMethod::_constants", AT(method.pool), ALL},
    {"ConstMethod::_flags", AT(method.flags), V17},
    {"ConstMethod::_flags._flags", AT(method.flags), FROM_21},
    {"ConstMethod::_code_size", AT(method.code_size), ALL},
    {"ConstMethod::_name_index", AT(method.name), ALL},
    {"ConstantPool", AT(pool.bytes), ALL},
    {"ConstantPool::_pool_holder", AT(pool.holder), ALL},
    {"ConstantPool::_source_file_name_index", AT(pool.source_file), ALL},
    {"Symbol::_length", AT(symbol.length), ALL},
    {"Symbol::_body", AT(symbol.body), ALL},
    {"Klass::_name", AT(klass.name), ALL},
    {"Klass::_super", AT(klass.super), ALL},
    {"InstanceKlass::_constants", AT(klass.pool), ALL},
    {"InstanceKlass::_fields", AT(klass.fields), V17},
    {"InstanceKlass::_java_fields_count", AT(klass.field_count), V17},
    {"InstanceKlass::_fieldinfo_stream", AT(klass.fields), FROM_21},
    {"java_lang_Class::_klass_offset", AT(klass.of_mirror_at), ALL},

    {"ThreadsSMRSupport::_java_thread_list", AT(thread.list_at), ALL},
    {"ThreadsList::_length", AT(thread.list_length), ALL},
    {"ThreadsList::_threads", AT(thread.list_items), ALL},
    {"JavaThread::_osthread", AT(thread.os_thread), BEFORE_25},
    {"Thread::_osthread", AT(thread.os_thread), V25},
    {"OSThread::_thread_id", AT(thread.tid), ALL},
    {"JavaThread::_anchor", AT(thread.anchor), ALL},
    {"JavaThread::_threadObj", AT(thread.object), ALL},
    {"JavaThread::_current_pending_monitor", AT(thread.pending_monitor), ALL},
    {"JavaThread::_stack_base", AT(thread.stack_base), ALL},
    {"JavaThread::_stack_size", AT(thread.stack_size), ALL},
    {"JavaThread::_lock_stack", AT(thread.lock_stack), FROM_21},
    {"JavaThread::_monitor_owner_id", AT(thread.owner_id), V25},
    {"ObjectMonitor::_object", AT(monitor.object), ALL},
    {"ObjectMonitor::_owner", AT(monitor.owner), ALL},

    {"CompressedOops::_narrow_oop._base", AT(heap.oop_base_at), BEFORE_25},
    {"CompressedOops::_narrow_oop._shift", AT(heap.oop_shift_at), BEFORE_25},
    {"CompressedKlassPointers::_narrow_klass._base", AT(heap.klass_base_at), BEFORE_25},
    {"CompressedKlassPointers::_narrow_klass._shift", AT(heap.klass_shift_at), BEFORE_25},
    {"CompressedOops::_base", AT(heap.oop_base_at), V25},
    {"CompressedOops::_shift", AT(heap.oop_shift_at), V25},
    {"CompressedKlassPointers::_base", AT(heap.klass_base_at), V25},
    {"CompressedKlassPointers::_shift", AT(heap.klass_shift_at), V25},
    {"JVMFlag::flags", AT(flag.table_at), ALL},
    {"JVMFlag::numFlags", AT(flag.count_at), ALL},
    {"JVMFlag", AT(flag.bytes), ALL},
    {"JVMFlag::_name", AT(flag.name), ALL},
    {"JVMFlag::_addr", AT(flag.value), ALL},
};

/* VMStructEntry and VMTypeEntry. */
struct field_entry {
    uint64_t type, field, field_type;
    uint32_t is_static, padding;
    uint64_t offset, address;
};

struct type_entry {
    uint64_t type, supertype;
    uint32_t traits[4];
    uint64_t size;
};

struct findings {
    uint64_t values[COUNT_OF(wanted)];
    bool is_found[COUNT_OF(wanted)];
    char release[MAX_NAME]; /* "17.0.15+6" */
};

static void take_entry(struct findings *findings, const char *name, uint64_t value)
{
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        if (strcmp(wanted[i].name, name) == 0) {
            findings->values[i] = value;
            findings->is_found[i] = true;
        }
}

static void read_fields(struct findings *findings, const struct remote *remote, uint64_t table)
{
    struct field_entry entry;
    char type[MAX_NAME], field[MAX_NAME], name[2 * MAX_NAME + 1];

    for (uint64_t i = 0; i < MAX_ENTRIES; i++) {
        if (!remote_read(remote, table + i * sizeof entry, &entry, sizeof entry) || !entry.type)
            return;
        peek_string(remote, entry.type, type, sizeof type);
        peek_string(remote, entry.field, field, sizeof field);
        snprintf(name, sizeof name, "%s::%s", type, field);
        if (strcmp(name, "Abstract_VM_Version::_s_vm_release") == 0)
            peek_string(remote, peek_word(remote, entry.address), findings->release, MAX_NAME);
        else if (entry.is_static || entry.offset < MAX_OFFSET)
            take_entry(findings, name, entry.is_static ? entry.address : entry.offset);
    }
}

static void read_types(struct findings *findings, const struct remote *remote, uint64_t table)
{
    struct type_entry entry;
    char name[MAX_NAME];

    for (uint64_t i = 0; i < MAX_ENTRIES; i++) {
        if (!remote_read(remote, table + i * sizeof entry, &entry, sizeof entry) || !entry.type)
            return;
        peek_string(remote, entry.type, name, sizeof name);
        if (entry.size < MAX_OFFSET)
            take_entry(findings, name, entry.size);
    }
}

bool hotspot_layout_read(struct hotspot_layout *layout, const struct remote *remote,
                         struct hotspot_tables tables, struct error *error)
{
    struct findings findings = {0};
    uint64_t version = 0;

    read_fields(&findings, remote, peek_word(remote, tables.fields));
    read_types(&findings, remote, peek_word(remote, tables.types));

    struct span release = span_of(findings.release);
    if (!span_take_unsigned(&release, 10, &version))
        return FAIL(error, _("Java methods are not shown: this JVM does not describe itself as "
                             "HotSpot 17, 21 and 25 do."));

    const unsigned bit = version == 17 ? V17 : version == 21 ? V21 : version == 25 ? V25 : 0;
    if (bit == 0)
        return FAIL(error,
                    _("Java methods are not shown: tprof reads HotSpot 17, 21 and 25, and this is "
                      "%u. Start it with -XX:+PreserveFramePointer and have it write a perf map."),
                    (unsigned)version);

    *layout = (struct hotspot_layout){.version = (unsigned)version};
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        if (!(wanted[i].versions & bit))
            continue;
        if (!findings.is_found[i])
            return FAIL(error,
                        _("Java methods are not shown: this build of HotSpot %u does not describe "
                          "%s. A standard build of OpenJDK does."),
                        layout->version, wanted[i].name);
        memcpy((char *)layout + wanted[i].member, &findings.values[i], sizeof(uint64_t));
    }
    return true;
}

/* A byte below 192 ends a number. From 21 on the coding avoids zero bytes. */
bool hotspot_take_number(const struct hotspot_layout *layout, struct span *bytes, uint32_t *number)
{
    enum { FIRST_HIGH_BYTE = 192, BITS = 6, MAX_LENGTH = 5 };
    const uint32_t excluded = layout->version >= 21;

    *number = 0;
    for (unsigned i = 0; i < MAX_LENGTH && i < bytes->length; i++) {
        const uint32_t byte = (uint8_t)bytes->data[i];

        if (byte < excluded)
            return false;
        *number += (byte - excluded) << BITS * i;
        if (byte < FIRST_HIGH_BYTE || i == MAX_LENGTH - 1) {
            *bytes = span_skip(*bytes, i + 1);
            return true;
        }
    }
    return false;
}

/* Java's modified UTF-8 codes each unit of UTF-16 by itself, and has no zero byte. */
static bool add_modified_utf8(struct span text, struct buffer *out)
{
    uint16_t units[MAX_SYMBOL];
    size_t count = 0;

    for (size_t i = 0; i < text.length;) {
        const uint8_t lead = (uint8_t)text.data[i++];
        unsigned more = (unsigned)((lead >= 0xc0) + (lead >= 0xe0));
        unsigned unit = more ? lead & 0x3fU >> more : lead;

        if (lead == 0 || lead >= 0xf0 || (lead & 0xc0) == 0x80)
            return false;
        for (; more > 0; more--, i++) {
            if ((peek_copy(text, i, 1) & 0xc0) != 0x80)
                return false;
            unit = unit << 6 | (text.data[i] & 0x3f);
        }
        units[count++] = (uint16_t)unit;
    }
    peek_decode((struct span){(const char *)units, count * sizeof *units}, sizeof *units, out);
    return true;
}

/* Appends the text of a Symbol, which is never empty. */
static bool add_symbol(const struct hotspot_layout *layout, const struct remote *remote,
                       uint64_t symbol, struct buffer *out)
{
    char text[MAX_SYMBOL];
    const size_t length = peek(remote, symbol + layout->symbol.length, sizeof(uint16_t));

    return length > 0 && length <= sizeof text &&
           remote_read(remote, symbol + layout->symbol.body, text, length) &&
           add_modified_utf8((struct span){text, length}, out);
}

bool hotspot_add_constant(const struct hotspot_layout *layout, const struct remote *remote,
                          uint64_t pool, uint64_t index, struct buffer *out)
{
    const uint64_t entry = pool + layout->pool.bytes + index * sizeof(uint64_t);

    return index != 0 && add_symbol(layout, remote, peek_word(remote, entry), out);
}

/* A hidden class, such as a lambda's, ends in its address, which differs from run to run. */
bool hotspot_add_class(const struct hotspot_layout *layout, const struct remote *remote,
                       uint64_t klass, struct buffer *out)
{
    const size_t start = out->length;

    if (!add_symbol(layout, remote, peek_word(remote, klass + layout->klass.name), out))
        return false;

    const char *address = span_find(span_skip(buffer_span(out), start), "+0x");
    if (address)
        buffer_resize(out, (size_t)(address - out->data));
    for (size_t i = start; i < out->length; i++)
        if (out->data[i] == '/')
            out->data[i] = '.';
    return true;
}
