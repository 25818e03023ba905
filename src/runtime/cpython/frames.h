/*
 * Copying a thread's Python frames at the moment of a snapshot. This may run in another process
 * while the thread is stopped, so it keeps no state and mostly gets by with one read.
 *
 * From 3.11 on, frames lie one after another in the chunks of the thread's data stack, except
 * those of generators and coroutines. From 3.12 on, each call of the evaluator also links in an
 * entry frame that lies on the C stack. Before 3.11 every frame is an object on the heap.
 */
#ifndef TPROF_RUNTIME_CPYTHON_FRAMES_H
#define TPROF_RUNTIME_CPYTHON_FRAMES_H

#include "runtime/cpython/layout.h"

enum {
    PYTHON_MAX_FRAMES = 4096,
    PYTHON_MAX_CHUNKS = 32,
    PYTHON_MAX_HINTS = 96,
};

/* A PyThreadState as it was a moment ago. */
struct python_thread {
    uint64_t state, interpreter, pthread;
    uint64_t cframe, chunk, top; /* zero where the version has none */
};

/* Where frames outside the chunks were last time, and so may well be again. */
struct python_hints {
    uint64_t count;
    uint64_t frames[PYTHON_MAX_HINTS];
};

struct python_request {
    struct python_layout layout;
    struct python_thread thread;
    struct python_hints hints;
};

struct python_frame {
    uint64_t address, previous, code;
    uint64_t instruction;    /* its address; before 3.11, its offset in bytes */
    uint64_t globals;        /* before 3.11 */
    uint32_t bytecode_index; /* which thread's copy of the bytecode it runs */
    uint32_t fingerprint;    /* of its code, if it is among the innermost */
    enum { OWNED_BY_THREAD, OWNED_BY_GENERATOR, OWNED_BY_EVALUATOR } owner;
    bool is_entry;     /* before 3.12: the evaluator was called to run it */
    bool is_executing; /* from 3.11 on, false while it calls a frame in the same evaluator */
};

struct python_chunk {
    uint64_t address;
    struct span bytes; /* from its start to the end of its frames, or a little further */
};

/* It points into the captured bytes. */
struct python_copy {
    uint64_t current;   /* the innermost frame */
    uint64_t top;       /* the end of the frames in the newest chunk */
    uint64_t cframe;    /* in the native frame of the evaluator that runs `current`; or zero */
    bool is_cut;        /* the stack is too deep to be copied whole */
    struct span frames; /* the chain from `current` outwards, as far as it could be followed */
    uint32_t chunk_count;
    struct python_chunk chunks[PYTHON_MAX_CHUNKS]; /* newest first */
};

/* From a copy of the state at this address. */
struct python_thread python_thread_decode(const struct python_layout *layout, uint64_t address,
                                          struct span state);

/*
 * Appends the copy, which may have no frames; or nothing, if the state is no longer that thread's.
 */
void python_capture(const struct python_request *request, const struct remote *remote,
                    struct buffer *bytes);

/* False if there is no copy. */
bool python_copy_parse(struct python_copy *copy, struct span bytes);

static inline uint32_t python_copy_depth(const struct python_copy *copy)
{
    return (uint32_t)(copy->frames.length / sizeof(struct python_frame));
}

struct python_frame python_copy_frame(const struct python_copy *copy, uint32_t depth);

void python_copy_hints(const struct python_copy *copy, struct python_hints *hints);

/* Whether the address is in one of the copied chunks. */
bool python_copy_holds(const struct python_copy *copy, uint64_t address);

/* The frame at an address in the copied chunks, or in the process. */
bool python_frame_in_copy(const struct python_layout *layout, const struct python_copy *copy,
                          uint64_t address, struct python_frame *frame);
bool python_frame_read(const struct python_layout *layout, const struct remote *remote,
                       uint64_t address, struct python_frame *frame);

/* Tells a code object from another that had or will have its address. It is never zero. */
uint32_t python_fingerprint(const struct python_layout *layout, const struct remote *remote,
                            uint64_t code);

/* Where a chunk's first frame is. The oldest chunk leaves its first word unused. */
uint64_t python_chunk_start(const struct python_layout *layout, const struct python_chunk *chunk);

#endif
