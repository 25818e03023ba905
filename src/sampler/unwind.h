/* From a snapshot to the code addresses on its stack. */
#ifndef TPROF_SAMPLER_UNWIND_H
#define TPROF_SAMPLER_UNWIND_H

#include "base/array.h"
#include "sampler/snapshot.h"
#include "sampler/space.h"

/* A place in the code. It stays meaningful after its module is unmapped or its process is gone. */
typedef uint32_t site_id;

enum unwind_result {
    UNWIND_WHOLE,       /* the root was reached */
    UNWIND_SHORT_COPY,  /* a larger copy of the stack would have gone further */
    UNWIND_OTHER_STACK, /* it goes on at `wanted`, on another stack */
    UNWIND_LOST,        /* the unwind tables ended */
};

struct unwound {
    struct index_list sites; /* innermost first */
    enum unwind_result result;
    uint64_t wanted; /* the stack address that could not be read */
    size_t used;     /* how many bytes of the copy the walk needed */
};

/* Replaces the contents of *out, whose list the caller frees in the end. */
void unwind(struct space *space, const struct snapshot *snapshot, struct unwound *out);

#endif
