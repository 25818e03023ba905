/*
 * Where HotSpot keeps things. libjvm.so exports tables of its own fields and types for debuggers
 * (vmStructs.cpp), so offsets are taken by name. What the tables do not say, such as the coding of
 * scopes, differs by version, and only the versions that have been tried are read.
 */
#ifndef TPROF_RUNTIME_HOTSPOT_LAYOUT_H
#define TPROF_RUNTIME_HOTSPOT_LAYOUT_H

#include "base/error.h"
#include "base/units.h"
#include "runtime/peek.h"

/* Code and classes are unloaded and their addresses reused, so a copy is trusted only this long. */
#define HOTSPOT_TRUST_PERIOD (100 * NS_PER_MS)

/* Offsets; addresses where a name ends in _at; sizes where it is `bytes`. */
struct hotspot_layout {
    unsigned version;
    struct {
        uint64_t heaps_at, array_length, array_data;
        uint64_t memory, segment_map, log2_segment, low, high_boundary;
        uint64_t block_bytes, block_used, call_stub_return_at;
    } cache;
    struct {
        uint64_t size, name, frame_size, frame_complete;
        uint64_t code;                            /* an address, or from 25 an offset */
        uint64_t mutable_data, relocation_length; /* from 25 */
    } blob;
    struct {
        uint64_t method, compile_id, entry, stubs, original_pc;
        uint64_t deopt_handler, deopt_mh_handler, pcs, scopes;
        uint64_t metadata, dependencies; /* before 25 */
        uint64_t immutable_data;         /* from 25 */
    } nmethod;
    struct {
        uint64_t constant_part, bytes, size, pool, flags, code_size, name;
    } method;
    struct {
        uint64_t bytes, holder, source_file;
    } pool;
    struct {
        uint64_t length, body;
    } symbol;
    struct {
        uint64_t name, super, pool, fields, field_count, of_mirror_at;
    } klass;
    struct {
        uint64_t list_at, list_length, list_items;
        uint64_t os_thread, tid, anchor, object, pending_monitor, stack_base, stack_size;
        uint64_t lock_stack; /* from 21 */
        uint64_t owner_id;   /* from 25 */
    } thread;
    struct {
        uint64_t object, owner;
    } monitor;
    struct {
        uint64_t oop_base_at, oop_shift_at, klass_base_at, klass_shift_at;
    } heap;
    struct {
        uint64_t table_at, count_at, bytes, name, value;
    } flag;
};

/* The addresses of gHotSpotVMStructs and gHotSpotVMTypes. */
struct hotspot_tables {
    uint64_t fields, types;
};

bool hotspot_layout_read(struct hotspot_layout *layout, const struct remote *remote,
                         struct hotspot_tables tables, struct error *error);

/* Takes one number in HotSpot's UNSIGNED5 coding off the front. */
bool hotspot_take_number(const struct hotspot_layout *layout, struct span *bytes, uint32_t *number);

/* Appends the text of the Symbol at an index of a ConstantPool. */
bool hotspot_add_constant(const struct hotspot_layout *layout, const struct remote *remote,
                          uint64_t pool, uint64_t index, struct buffer *out);

/* Appends the name of a Klass as Java spells it. */
bool hotspot_add_class(const struct hotspot_layout *layout, const struct remote *remote,
                       uint64_t klass, struct buffer *out);

#endif
