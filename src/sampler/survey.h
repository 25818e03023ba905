/* What every part of the collector thread works with. */
#ifndef TPROF_SAMPLER_SURVEY_H
#define TPROF_SAMPLER_SURVEY_H

#include "model/profile.h"
#include "sampler/pace.h"
#include "sampler/unwind.h"

struct survey {
    /* The samples not yet handed on. A frame with an address is a site or the kernel's, unnamed. */
    struct profile *raw;
    struct index_list frame_of_site; /* plus one, or zero */
    struct image_cache *images;
    struct engine *engine;
    struct pace pace;
    int64_t began;         /* by units_now */
    int64_t ticked_at;     /* when the last tick ended */
    int descriptor_budget; /* descriptors from this number up are not kept open */
    bool closing; /* the last tick only reads the counts, so that all threads end together */
    bool no_kernel_stacks;  /* they were refused */
    struct unwound unwound; /* of the last snapshot */
    struct buffer bytes, text;
};

/* The time since sampling began. */
static inline int64_t survey_now(const struct survey *survey)
{
    return units_now() - survey->began;
}

/* The stack of the last snapshot, under [truncated] unless it reached its root. */
stack_id survey_unwound_stack(struct survey *survey);

stack_id survey_call_kernel(struct survey *survey, stack_id caller, uint64_t address);

/* A stack of one frame, which says why there is no other. */
stack_id survey_stackless(struct survey *survey, const char *reason);

/* The site that a raw frame with an address stands for, unless it is the kernel's. */
site_id survey_site_of(const struct frame *frame);

void survey_free(struct survey *survey);

#endif
