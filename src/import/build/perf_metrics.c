#include "import/build/perf_metrics.h"

#include "base/i18n.h"

/* Further events share one metric. A few are left for scheduling states. */
enum { MAX_EVENTS = MAX_METRICS - 4 };

static bool is_kind_of_core(struct span pmu)
{
    return span_starts_with(pmu, "cpu_") || span_starts_with(pmu, "armv") ||
           span_starts_with(pmu, "apple_");
}

/* "cpu_core/cycles/P" and "cpu_atom/cycles:P/" are both "cycles:P". */
static string_id name_of(struct profile *profile, struct span event)
{
    struct span modifiers = event, pmu, terms;

    if (!span_take_until(&modifiers, '/', &pmu) || !is_kind_of_core(pmu) ||
        !span_take_until(&modifiers, '/', &terms))
        return profile_string(profile, event);
    span_take_prefix(&modifiers, ":");

    char *text = memory_format("%.*s%s%.*s", SPAN_ARGS(terms), modifiers.length ? ":" : "",
                               SPAN_ARGS(modifiers));
    const string_id name = profile_string(profile, span_of(text));
    free(text);
    return name;
}

static bool is_clock(struct span event)
{
    return span_starts_with(event, "cpu-clock") || span_starts_with(event, "task-clock") ||
           span_starts_with(event, "offcpu-time");
}

static metric_id find_metric(struct profile *profile, struct span event, bool has_period)
{
    const struct span name = event.length ? profile_span(profile, name_of(profile, event))
                                          : span_of(has_period ? "period" : "samples");

    if (profile->metrics.count < MAX_EVENTS || profile_find_metric(profile, name.data) != NO_INDEX)
        return profile_metric(
            profile, name, span_of(has_period && is_clock(name) ? UNIT_NANOSECONDS : UNIT_COUNT));
    notes_add(&profile->notes, NOTE_REMARK,
              _("events after the first %d are added up as the metric 'other'"), MAX_EVENTS);
    return profile_metric(profile, span_of("other"), span_of(UNIT_COUNT));
}

metric_id perf_metrics_count(struct perf_metrics *metrics, struct profile *profile,
                             struct span event, bool has_period)
{
    if (event.length == 0 || !span_equal(event, buffer_span(&metrics->last_event))) {
        buffer_clear(&metrics->last_event);
        buffer_add(&metrics->last_event, event);
        metrics->last_metric = find_metric(profile, event, has_period);
    }
    weights_count_sample(&metrics->counts, profile, metrics->last_metric);
    return metrics->last_metric;
}

void perf_metrics_free(struct perf_metrics *metrics)
{
    buffer_free(&metrics->last_event);
}
