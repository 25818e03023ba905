/*
 * Puts a thread's Python calls among its native frames. Each call of the evaluator runs a group of
 * Python calls, which go just inside its native frame. From 3.12 on, that is the frame which holds
 * the group's entry frame; before, the evaluator's frames are counted.
 *
 * If the calls were read after the thread had run on, the native frames inside a group are kept
 * only where the snapshot shows that the group was at the same instruction then.
 */
#ifndef TPROF_RUNTIME_CPYTHON_INTERLEAVE_H
#define TPROF_RUNTIME_CPYTHON_INTERLEAVE_H

#include "runtime/cpython/calls.h"
#include "runtime/runtime.h"

struct python_group {
    uint32_t end;   /* of its calls; they begin where those of the group before it end */
    uint64_t entry; /* the address of its entry frame, or zero */
    uint32_t depth; /* of its native frame; their count if the unwinder did not get that far */
    bool is_placed; /* or else that frame is the outer group's */
};

/* Set the first fields and zero the rest. */
struct python_interleaver {
    const struct python_codes *codes;
    const struct binary *interpreter; /* the program or libpython */
    const struct binary *launcher;    /* a program that only calls libpython, or NULL */
    uint64_t evaluator;               /* _PyEval_EvalFrameDefault, in the interpreter's file */

    struct map evaluator_calls;   /* the locations that have been seen to call it */
    struct index_list evaluators; /* their depths */
    ARRAY(struct python_group) groups;
};

void python_interleaver_free(struct python_interleaver *interleaver);

/* That of the innermost native frame which runs Python code, or NO_INDEX. */
uint32_t python_evaluator_depth(struct python_interleaver *interleaver, struct merge *merge);

/* There must be calls. */
void python_interleave(struct python_interleaver *interleaver, const struct python_calls *calls,
                       struct merge *merge);

#endif
