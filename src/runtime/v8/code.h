/*
 * What a JavaScript frame runs: bytecode, or machine code made from it, with the source position of
 * each offset. A closure is young and its address is soon another's, so it is only ever a hint;
 * a frame is named by its code, which is old.
 */
#ifndef TPROF_RUNTIME_V8_CODE_H
#define TPROF_RUNTIME_V8_CODE_H

#include "runtime/v8/functions.h"

enum js_code_kind { JS_BYTECODE, JS_BASELINE, JS_OPTIMIZED, JS_BUILTIN, JS_REGEXP };

/* From `offset` on, the code is of this position in one of its functions. */
struct js_position {
    uint32_t offset;
    int32_t source;
    uint32_t function;
};

struct js_inlined {
    struct js_function function;
    struct js_position call; /* in an earlier one */
};

/* It stays at its address until the cache is cleared, though it may be read anew. */
struct js_code {
    enum js_code_kind kind;
    struct v8_fingerprint fingerprint;
    uint64_t shared;   /* its function */
    uint64_t bytecode; /* from which baseline code was made */
    uint64_t start;    /* of machine code */
    uint32_t size;
    uint32_t exits;      /* from here on, optimized code only deoptimizes */
    bool awaits_symbols; /* it has no positions until the library's symbols have been read */
    bool is_confirmed;   /* a frame's closure has agreed with it */
    ARRAY(struct js_inlined) functions;  /* its own first */
    ARRAY(struct js_position) positions; /* in baseline code, `source` is an offset in bytecode */
};

/* Set up `functions` and `library`, and zero the rest. */
struct js_code_cache {
    struct js_functions functions;
    struct binary *library;
    struct map by_object, by_pc, pages_without_code;
    ARRAY(struct js_code *) rows;
    bool has_read_sizes;
    struct buffer bytecode_sizes; /* by the scale of the operands, then by opcode */
};

/* Leaves it empty and usable. */
void js_code_clear(struct js_code_cache *cache);

/* Each of these may be NULL. `shared` is what the frame's closure says, which may be anything. */
struct js_code *js_code_at(struct js_code_cache *cache, uint64_t pc, int64_t now);
struct js_code *js_code_of_bytecode(struct js_code_cache *cache, uint64_t bytecode,
                                    uint64_t shared);
struct js_code *js_code_of_builtin(struct js_code_cache *cache, uint64_t shared);

/* The position of an offset; the start of the code's own function where there is none. */
struct js_position js_code_position(const struct js_code *code, uint32_t offset);

#endif
