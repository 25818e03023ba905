#include "sampler/survey.h"

stack_id survey_stackless(struct survey *survey, const char *reason)
{
    return profile_call(survey->raw, EMPTY_STACK, span_of(reason), FRAME_USER);
}

void survey_free(struct survey *survey)
{
    profile_free(survey->raw);
    buffer_free(&survey->bytes);
    buffer_free(&survey->text);
}
