/*
 * Naming is slow, so stacks are first made of raw frames, in a raw profile, and another thread
 * names them later; see namer.h. A frame of that profile which has an address stands for a row
 * of this table. One that has none is named already.
 */
#ifndef TPROF_UNWIND_RAW_FRAMES_H
#define TPROF_UNWIND_RAW_FRAMES_H

#include "model/profile.h"
#include "symbols/binary.h"

/* The one frame of a kernel that hides its names. */
#define NAME_KERNEL "[kernel]"

/* Names the raw frames of one runtime in one process. */
struct frame_source {
    /* Runs on the naming thread. Returns `caller` with the frames that `key` stands for. */
    stack_id (*name)(void *state, struct profile *profile, stack_id caller, uint64_t key,
                     uint64_t detail);
    void (*free)(void *state);
    void *state;
};

enum raw_type {
    RAW_NATIVE,
    RAW_INTERPRETER, /* native too, but a runtime's own */
    RAW_KERNEL,
    RAW_SCRIPT,
};

/* Rows are compared as bytes, so there must be no padding. */
struct raw_frame {
    enum raw_type type;
    uint32_t source;       /* of a script's or a JIT's frame */
    struct binary *binary; /* of a native frame */
    uint64_t address;      /* in the file or the kernel; or the source's key */
    uint64_t detail;       /* the start of a native function, or zero; or the source's own */
};

struct raw_frames;

struct raw_frames *raw_frames_new(void);
void raw_frames_free(struct raw_frames *frames);

/* For the thread that makes stacks. */

/* The frame of the raw profile that stands for this. */
frame_id raw_frames_add(struct raw_frames *frames, struct profile *raw,
                        const struct raw_frame *frame);

/* Takes the source's state, and returns its number. */
uint32_t raw_frames_add_source(struct raw_frames *frames, struct frame_source source);

/* Says that no more of the source's frames will come. It is freed when they have been named. */
void raw_frames_retire_source(struct raw_frames *frames, uint32_t source);

/* For the thread that names them. */

/* The row that a frame of the raw profile stands for, or NO_INDEX if it is named already. */
static inline uint32_t raw_frames_row(const struct frame *frame)
{
    return (uint32_t)frame->address - 1;
}

struct raw_frame raw_frames_get(struct raw_frames *frames, uint32_t row);

/* Its functions are NULL once it has been freed. */
struct frame_source raw_frames_source(struct raw_frames *frames, uint32_t source);

/* Frees the sources that were retired long enough ago for all their samples to have arrived. */
void raw_frames_free_retired(struct raw_frames *frames);

#endif
