/* Stepping through the frames of one snapshot. */
#ifndef TPROF_SAMPLER_WALK_H
#define TPROF_SAMPLER_WALK_H

#include "sampler/image_cache.h"

enum { WALK_WINDOW = 16384 };

struct walk {
    struct space *space;
    struct image_cache *cache;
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
    site_id site;
    uint64_t bias;
    bool is_interrupted;  /* its pc is the next instruction, not a return address */
    uint64_t stack_entry; /* where the walk last came onto another stack, or zero */
};

enum step {
    STEP_DONE, /* the cursor is at the caller; after the others it has not moved */
    STEP_AT_ROOT,
    STEP_NEEDS_FRAME_POINTER,
    STEP_NEEDS_MEMORY, /* at out->wanted */
    STEP_LOST,
};

/* The innermost frame. */
struct cursor walk_start(struct walk *walk);

enum step walk_step(struct walk *walk, struct cursor *cursor);

/* Steps for as long as that works, and lists the site of each caller. */
enum step walk_follow(struct walk *walk, struct cursor *cursor);

/* Whether the address is in one of the snapshot's copies of the stack. */
bool walk_has_copy(const struct walk *walk, uint64_t address);

/* Whether the call that `caller` waits in is known to lead to the function at this address. */
bool walk_calls(struct walk *walk, const struct cursor *caller, uint64_t function);

/* Valid until the next step. */
static inline const struct site *walk_site(const struct walk *walk, const struct cursor *cursor)
{
    return image_cache_site(walk->cache, cursor->site);
}

#endif
