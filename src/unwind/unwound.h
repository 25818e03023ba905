/* What unwinding a snapshot gives, and how a runtime helps with the code that it has made. */
#ifndef TPROF_UNWIND_UNWOUND_H
#define TPROF_UNWIND_UNWOUND_H

#include "unwind/location.h"
#include "unwind/snapshot.h"

/* One frame of the machine's stack. */
struct native_frame {
    uint64_t pc;      /* a return address, unless it `is_interrupted` */
    uint64_t sp, end; /* its range of the stack; `end` is zero in the outermost frame */
    uint64_t fp;      /* zero where unknown */
    location_id location;
    bool is_interrupted;
};

enum unwind_result {
    UNWIND_WHOLE,       /* the root was reached */
    UNWIND_SHORT_COPY,  /* a larger copy of the stack would have gone further */
    UNWIND_OTHER_STACK, /* it goes on at `wanted`, on another stack */
    UNWIND_LOST,        /* the unwind tables ended */
};

struct unwound {
    ARRAY(struct native_frame) frames; /* innermost first; a snapshot gives one at least */
    enum unwind_result result;
    uint64_t wanted;  /* the stack address that could not be read */
    size_t used;      /* how many bytes of the first copy the walk needed */
    bool read_beyond; /* the stack of a thread at rest was read beyond the copies */
};

enum step {
    STEP_DONE, /* the registers are the caller's */
    STEP_AT_ROOT,
    STEP_NEEDS_FRAME_POINTER,
    STEP_NEEDS_LINK,
    STEP_NEEDS_MEMORY, /* a word of the stack could not be read */
    STEP_LOST,
    STEP_DECLINED, /* from a stepper: the code is not its own */
};

/* Is asked first for every frame in code that no ELF file holds. */
struct stepper {
    /* The registers may be left anywhere unless the result is STEP_DONE. */
    enum step (*step)(void *context, struct registers *registers, bool is_interrupted,
                      struct word_reader stack);
    void *context;
};

#endif
