/*
 * The evaluator points at its next instruction, so a snapshot alone tells which line was running,
 * however late the frames are read. The compiler has chosen where that pointer is kept: in a
 * register or in a slot of the evaluator's frame, among stale ones. Stacks that are known to be
 * right teach the places.
 */
#ifndef TPROF_RUNTIME_CPYTHON_INSTRUCTION_POINTER_H
#define TPROF_RUNTIME_CPYTHON_INSTRUCTION_POINTER_H

#include "runtime/cpython/calls.h"
#include "runtime/runtime.h"

enum { PYTHON_POINTER_PLACES = MAX_REGISTERS + 128 };

/* How often the registers, and then the slots, have held the pointer and the Python frame. */
struct python_place_counts {
    uint8_t pointer[PYTHON_POINTER_PLACES], frame[PYTHON_POINTER_PLACES];
    uint8_t lessons;
};

/* Zero it at first. */
struct python_pointer_places {
    struct python_place_counts overall;
    ARRAY(struct python_place_counts) sites; /* where the evaluator makes a call */
    struct map site_of_location;
};

void python_pointer_places_free(struct python_pointer_places *places);

/* Whether this could be the evaluator's pointer while it runs that instruction. */
bool python_pointer_is_near(uint64_t pointer, const struct python_position *position);

/* `depth` is that of the innermost evaluator among the merge's frames, which are still native. */

void python_pointer_learn(struct python_pointer_places *places, const struct merge *merge,
                          uint32_t depth, const struct python_call *innermost);

bool python_pointer_find(const struct python_pointer_places *places, const struct merge *merge,
                         uint32_t depth, struct python_codes *codes,
                         struct python_position *position);

#endif
