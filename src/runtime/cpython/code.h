/*
 * The code objects of a process, by address. One may be freed and another take its place, so each
 * is compared with the process, names and all, once in every stack that has it. That is a
 * moment after the snapshot, so while addresses are being reused, snapshots take fingerprints.
 */
#ifndef TPROF_RUNTIME_CPYTHON_CODE_H
#define TPROF_RUNTIME_CPYTHON_CODE_H

#include "base/map.h"
#include "model/profile.h"
#include "runtime/cpython/frames.h"
#include "runtime/cpython/qualified_names.h"

/* Others may read the first fields. */
struct python_code {
    uint64_t address;
    uint64_t frame_size;      /* in a chunk */
    uint32_t first_traceable; /* in bytes; a frame is not yet whole before it */
    struct map callers;       /* for whoever wants to note them, by address */

    struct code_identity {
        uint64_t name, file, lines, bytecode, length, first_line;
    } identity;
    struct python_string name_units, file_units;
    struct buffer units; /* those of the name, then those of the file */
    struct buffer name, file, lines;
    struct map frames; /* by the offset of an instruction */
    uint32_t fingerprint;
    uint64_t checked_in;
};

/* Set the heap and zero the rest. */
struct python_codes {
    const struct python_heap *heap;
    ARRAY(struct python_code *) rows;
    struct map row_of_address;
    struct qualified_names names;
    uint64_t stack; /* counts them */
    size_t bytes;
    bool has_asyncio; /* some code of that package has been seen */
};

#define PYTHON_UNKNOWN_OFFSET INT32_MAX

/* Where a frame is in its code. */
struct python_position {
    struct python_code *code;
    uint64_t address; /* of the instruction */
    int32_t offset;   /* in bytes; negative before the first */
};

void python_codes_free(struct python_codes *codes);

/* Call it before each stack. Positions stay valid until the next call. */
void python_codes_begin(struct python_codes *codes);

/* False unless the frame has a code object, and its instruction is in that code. */
bool python_codes_locate(struct python_codes *codes, const struct python_frame *frame,
                         struct python_position *position);

/*
 * Where the evaluator is, if this is its pointer to the next instruction. Before 3.11 that takes
 * the frame object too, which keeps its code after it has returned.
 */
bool python_codes_locate_pointer(struct python_codes *codes, uint64_t pointer,
                                 uint64_t frame_object, struct python_position *position);

/* The position as a frame of the one profile that the codes are used with. */
frame_id python_position_frame(const struct python_codes *codes,
                               const struct python_position *position, struct profile *profile);

#endif
