/* What every part of the collector thread works with. */
#ifndef TPROF_SAMPLER_SURVEY_H
#define TPROF_SAMPLER_SURVEY_H

#include "model/profile.h"
#include "runtime/stack_reader.h"
#include "sampler/pace.h"

struct survey {
    /* The samples not yet handed on. */
    struct profile *raw;
    struct stack_reader *stacks;
    struct engine *engine;
    struct pace pace;
    int64_t began;         /* by units_now */
    int64_t ticked_at;     /* when the last tick ended */
    int descriptor_budget; /* descriptors from this number up are not kept open */
    bool closing; /* the last tick only reads the counts, so that all threads end together */
    bool no_kernel_stacks; /* they were refused */
    struct buffer bytes, text;
};

/* The time since sampling began. */
static inline int64_t survey_now(const struct survey *survey)
{
    return units_now() - survey->began;
}

/* A stack of one frame, which says why there is no other. */
stack_id survey_stackless(struct survey *survey, const char *reason);

void survey_free(struct survey *survey);

#endif
