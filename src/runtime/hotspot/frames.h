/*
 * Unwinding through HotSpot's generated code on x86-64. Each step notes what it has left, and the
 * merge then puts Java frames in the place of those frames.
 */
#ifndef TPROF_RUNTIME_HOTSPOT_FRAMES_H
#define TPROF_RUNTIME_HOTSPOT_FRAMES_H

#include "runtime/hotspot/code_cache.h"
#include "runtime/hotspot/threads.h"

/* A frame of generated code that a step has been through. */
struct java_activation {
    uint64_t sp, pc;
    bool is_interrupted;
    struct blob *blob;
    uint64_t method;   /* zero in a stub */
    uint64_t position; /* in its machine code or bytecode; zero on the way in or out */
};

struct hotspot {
    struct hotspot_layout layout;
    const struct binary *library;
    struct java_methods methods;
    struct code_cache code;
    struct java_threads threads;
    uint32_t failures; /* stacks with a nameless frame, since one last had a method */
    ARRAY(struct java_activation) activations; /* innermost first */
};

/* As in struct runtime. */
enum step hotspot_step(void *state, const struct merge *merge, struct registers *registers,
                       bool is_interrupted, struct word_reader stack);

#endif
