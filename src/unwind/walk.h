/* Stepping through the frames of one snapshot. */
#ifndef TPROF_UNWIND_WALK_H
#define TPROF_UNWIND_WALK_H

#include "unwind/unwound.h"

enum { WALK_WINDOW = 16384 };

struct walk {
    struct locations *locations;
    struct target *target;
    const struct stepper *stepper; /* may be NULL */
    const struct snapshot *snapshot;
    struct unwound *out;
    bool is_trial; /* the registers rest on a guess, so an unknown address means nothing */

    /* For a thread at rest: the part of its stack that was last read beyond the copy. */
    uint64_t window_address;
    size_t window_size;
    unsigned char *window;
};

/* One frame. */
struct cursor {
    struct registers registers;
    location_id location;
    uint64_t bias;
    bool is_interrupted;  /* its pc is the next instruction, not a return address */
    bool is_estimate;     /* as in struct rule, of its stack pointer */
    uint64_t stack_entry; /* where the walk last came onto another stack, or zero */
};

/* A word of the stack. */
bool walk_read(struct walk *walk, uint64_t address, uint64_t *word);

/* The innermost frame. */
struct cursor walk_start(struct walk *walk);

/* Moves the cursor to the caller, or leaves it and says why not. */
enum step walk_step(struct walk *walk, struct cursor *cursor);

/* Steps for as long as that works, and lists each caller. */
enum step walk_follow(struct walk *walk, struct cursor *cursor);

/* Appends the frame to the result. */
void walk_list(struct walk *walk, const struct cursor *cursor);

/* Moves the cursor to its pc, which has just been set to what may be a return address. */
bool walk_arrive(struct walk *walk, struct cursor *cursor);

/*
 * Where a call in the cursor's file leads in the process, past a stub; zero if that is not known.
 */
uint64_t walk_call_target(const struct walk *walk, const struct cursor *caller,
                          struct arch_branch call);

/* Whether the call that `caller` waits in is known to lead to the function at this address. */
bool walk_calls(struct walk *walk, const struct cursor *caller, uint64_t function);

/* Valid until the next step. */
static inline const struct location *walk_location(const struct walk *walk,
                                                   const struct cursor *cursor)
{
    return &walk->locations->rows.items[cursor->location];
}

#endif
