#include "sampler/survey.h"

#include "sampler/ledger.h"

static frame_id frame_of(struct survey *survey, site_id site)
{
    ARRAY_EXTEND(&survey->frame_of_site, (size_t)site + 1);

    uint32_t *slot = &survey->frame_of_site.items[site];
    if (*slot == 0) {
        const struct frame_info info = {.name = span_of(NAME_UNKNOWN),
                                        .address = site + UINT64_C(1)};
        *slot = profile_frame(survey->raw, &info) + 1;
    }
    return *slot - 1;
}

site_id survey_site_of(const struct frame *frame)
{
    return (site_id)(frame->address - 1);
}

stack_id survey_call_kernel(struct survey *survey, stack_id caller, uint64_t address)
{
    const struct frame_info info = {
        .name = span_of(NAME_KERNEL), .kind = FRAME_KERNEL, .address = address};

    return profile_stack(survey->raw, caller, profile_frame(survey->raw, &info));
}

stack_id survey_stackless(struct survey *survey, const char *reason)
{
    return profile_call(survey->raw, EMPTY_STACK, span_of(reason), FRAME_USER);
}

stack_id survey_unwound_stack(struct survey *survey)
{
    const struct index_list *sites = &survey->unwound.sites;
    stack_id stack = survey->unwound.result == UNWIND_WHOLE && sites->count
                         ? EMPTY_STACK
                         : survey_stackless(survey, NAME_TRUNCATED);

    for (uint32_t i = sites->count; i-- > 0;)
        stack = profile_stack(survey->raw, stack, frame_of(survey, sites->items[i]));
    return stack;
}

void survey_free(struct survey *survey)
{
    profile_free(survey->raw);
    ARRAY_FREE(&survey->frame_of_site);
    ARRAY_FREE(&survey->unwound.sites);
    buffer_free(&survey->bytes);
    buffer_free(&survey->text);
}
