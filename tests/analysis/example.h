/* Small profiles for tests, and the queries on them. */
#ifndef TPROF_TESTS_ANALYSIS_EXAMPLE_H
#define TPROF_TESTS_ANALYSIS_EXAMPLE_H

#include "analysis/analysis.h"
#include "base/units.h"
#include "model/merge.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { TIME_METRIC };

static inline struct profile *example_new(const char *metric)
{
    struct profile *profile = profile_new();

    profile_metric(profile, span_of(metric), span_of(UNIT_NANOSECONDS));
    return profile;
}

static inline struct span example_take(struct span *text, char separator)
{
    struct span part = *text;

    if (!span_take_until(text, separator, &part))
        *text = span_skip(*text, text->length);
    return part;
}

/* Frames are "NAME", "NAME|MODULE" or "NAME|MODULE|FILE", with semicolons between them. */
static inline stack_id example_stack(struct profile *profile, const char *text)
{
    stack_id stack = EMPTY_STACK;

    for (struct span rest = span_of(text); rest.length > 0;) {
        struct span frame = example_take(&rest, ';');
        struct frame_info info = {.name = example_take(&frame, '|')};
        info.module = profile_module_named(profile, example_take(&frame, '|'));
        info.defined_in = info.file = profile_string(profile, frame);
        info.of_interpreter = span_starts_with(info.name, "_Py");
        stack = profile_stack(profile, stack, profile_frame(profile, &info));
    }
    return stack;
}

static inline sample_id example_add(struct profile *profile, const char *stack,
                                    struct sample sample, int64_t weight)
{
    sample.stack = example_stack(profile, stack);

    const sample_id id = profile_add_sample(profile, &sample);
    profile_add_weight(profile, id, TIME_METRIC, weight);
    return id;
}

/* Frees `from`. */
static inline void example_merge(struct profile *into, struct profile *from, bool as_base)
{
    assert_true(merge_profiles(into, from, as_base, &(struct error){0}));
    profile_free(from);
}

static inline struct analysis *example_analyse(struct profile *profile, const struct query *query)
{
    struct analysis *analysis = analysis_new(profile, query, &(struct error){0});

    assert_non_null(analysis);
    return analysis;
}

static inline struct query example_query(void)
{
    struct query query;

    query_init(&query);
    return query;
}

#endif
