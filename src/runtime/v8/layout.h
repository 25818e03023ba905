/*
 * Where V8 keeps things. Node exports some offsets and type numbers as v8dbg_ symbols. The rest is
 * in a table by version, and a version that is not in it is not read: a guess gives wrong names.
 */
#ifndef TPROF_RUNTIME_V8_LAYOUT_H
#define TPROF_RUNTIME_V8_LAYOUT_H

#include "target/target.h"

enum v8_type {
    V8_OTHER,
    V8_STRING,
    V8_MAP,
    V8_SHARED, /* SharedFunctionInfo: what all closures of one function have in common */
    V8_SHARED_WRAPPER,
    V8_SCOPE_INFO,
    V8_SCRIPT,
    V8_DEBUG_INFO,
    V8_BYTECODE,
    V8_INTERPRETER_DATA,
    V8_CODE,
    V8_INSTRUCTION_STREAM,
    V8_BYTES,
    V8_TRUSTED_BYTES,
    V8_ARRAY,
    V8_TRUSTED_ARRAY,
    V8_PROTECTED_ARRAY,
    V8_TYPE_COUNT,
};

/* Offsets from the start of an object. */
struct v8_version {
    unsigned major, minor;
    uint8_t closure_shared, shared_name, shared_script;
    uint8_t bytecode_positions, bytecode_start;
    uint8_t code_data, code_positions, code_size, code_kind;
    uint8_t regexp_kind;
    uint8_t instructions;        /* in an InstructionStream, or before 11 in the Code */
    uint8_t literals, inlinings; /* indexes into the deoptimization data */
    bool has_fixed_positions;    /* a ScopeInfo has them before its variables */
    bool has_flags_in_positions; /* not as the sign of an offset */
};

struct v8_layout {
    struct v8_version at;
    uint16_t types[V8_TYPE_COUNT]; /* V8's numbers; zero for those that this version lacks */
    uint16_t wasm_frame;
};

/* The mapping is that of the file which exports the symbols. */
bool v8_layout_read(struct v8_layout *layout, const struct mapping *mapping, struct error *error);

#endif
