/*
 * HotSpot's code cache: which blob holds a pc, how large its frame is, and for a compiled method
 * (an nmethod) which methods were inlined at that pc.
 */
#ifndef TPROF_RUNTIME_HOTSPOT_CODE_CACHE_H
#define TPROF_RUNTIME_HOTSPOT_CODE_CACHE_H

#include "runtime/hotspot/methods.h"

enum blob_kind { BLOB_STUB, BLOB_INTERPRETER, BLOB_COMPILED, BLOB_NATIVE_WRAPPER };

/* HotSpot's PcDesc: a call or a safepoint, and where its scopes are described. */
struct pc_desc {
    int32_t offset;
    uint32_t scope;
    uint32_t frames, frame_count; /* in place of fields that are not needed: in blob->frames */
};

/* A blob stays at its address until the cache is cleared, though it may be read anew. */
struct blob {
    enum blob_kind kind;
    uint64_t start, end, code;
    uint64_t frame_size; /* with the return address; zero where the blob has no one size */
    char name[48];

    /* The rest is for an nmethod. */
    uint64_t method;
    uint64_t entry, frame_built, stubs; /* its frame exists from the second up to the third */
    uint64_t deopt_handlers[2], original_pc;

    uint64_t compile_id, name_address, scopes, metadata;
    int64_t read_at;
    ARRAY(struct pc_desc) descs;
    struct index_list frames;
};

enum { MAX_CODE_HEAPS = 8 };

/* Set the first field and zero the rest. */
struct code_cache {
    const struct hotspot_layout *layout;
    struct code_heap {
        uint64_t start, end, segment_map;
        unsigned log2_segment;
    } heaps[MAX_CODE_HEAPS];
    uint32_t heap_count;
    uint64_t call_stub_return; /* where every call from C++ into Java returns */

    struct map by_start, by_segment;
    ARRAY(struct blob *) blobs;
    size_t bytes; /* about how much memory this holds */
};

/* Leaves it empty and usable. */
void code_cache_clear(struct code_cache *cache);

/* Whether the address is in the range that is reserved for code. */
bool code_cache_covers(struct code_cache *cache, const struct target *target, uint64_t address);

/* The blob whose code holds the pc, or NULL. */
struct blob *code_cache_find(struct code_cache *cache, const struct target *target, uint64_t pc);

/* The first description at or after the pc, or NULL. */
struct pc_desc *blob_next_desc(const struct blob *blob, uint64_t pc);

/* Fills desc->frames, innermost first, unless that has been done. False if they make no sense. */
bool blob_read_scopes(struct blob *blob, struct pc_desc *desc, struct java_methods *methods,
                      const struct target *target, struct profile *profile);

#endif
