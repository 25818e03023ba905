/* Whether two profiles measure the same thing, so that they can be added or compared. */
#include "model/merge.h"

#include "base/i18n.h"

static const char *title_of(const struct profile *profile)
{
    return profile_text(profile, profile->origin.title);
}

static struct span name_of(const struct profile *profile, metric_id metric)
{
    return profile_span(profile, profile->metrics.items[metric].name);
}

static struct span unit_of(const struct profile *profile, metric_id metric)
{
    return profile_span(profile, profile->metrics.items[metric].unit);
}

static bool fail_to_fit(const struct profile *a, metric_id in_a, const struct profile *b,
                        metric_id in_b, struct error *error)
{
    return FAIL(
        error,
        _("%s measures %s (unit: %s) but %s measures %s (unit: %s); they cannot be combined"),
        title_of(a), name_of(a, in_a).data, unit_of(a, in_a).data, title_of(b),
        name_of(b, in_b).data, unit_of(b, in_b).data);
}

/* The names that readers give where a file does not say what its weights are. */
static bool is_anonymous(struct span name)
{
    return span_is(name, "weight") || span_is(name, "time") || span_is(name, "@");
}

/* The name without perf's modifiers, as in "cycles:ppp", and with one name for CPU time. */
static struct span quantity_of(struct span name)
{
    const char *colon = span_find_last(name, ':');

    if (colon && strspn(colon + 1, "ukhIGHpPSDWeb") == (size_t)(span_end(name) - colon - 1))
        name = span_between(name.data, colon);
    return span_is(name, "cpu-clock") || span_is(name, "task-clock") ||
                   span_is(name, "Total CPU Time")
               ? span_of(METRIC_CPU)
               : name;
}

/* The metric of `into` that one of `from` goes into, or NO_INDEX. */
static metric_id counterpart(const struct profile *into, const struct profile *from,
                             metric_id metric)
{
    const metric_id same = profile_find_metric(into, name_of(from, metric).data);

    for (metric_id other = 0; same == NO_INDEX && other < into->metrics.count; other++)
        if (span_equal(quantity_of(name_of(into, other)), quantity_of(name_of(from, metric))) &&
            profile_find_metric(from, name_of(into, other).data) == NO_INDEX)
            return other;
    return same;
}

static void rename_like(struct profile *from, metric_id metric, const struct profile *into,
                        metric_id model)
{
    from->metrics.items[metric].name = profile_string(from, name_of(into, model));
}

/* Beside other metrics, "samples" only counts the observations behind them. */
static bool only_counts(const struct profile *profile, metric_id metric)
{
    return metric != profile->default_metric && span_is(name_of(profile, metric), "samples");
}

/* Renames the metrics of `from` that `into` has under another name. */
static bool align_metrics(struct profile *into, struct profile *from, struct error *error)
{
    metric_id common = NO_INDEX; /* of `into`, and its default if that is one */
    uint32_t count = into->metrics.count + from->metrics.count;

    for (metric_id metric = 0; metric < from->metrics.count; metric++) {
        const metric_id match = counterpart(into, from, metric);
        if (match == NO_INDEX)
            continue;
        if (!span_equal(unit_of(into, match), unit_of(from, metric)))
            return fail_to_fit(into, match, from, metric, error);
        rename_like(from, metric, into, match);
        count--;
        if (common != into->default_metric &&
            !(only_counts(into, match) && only_counts(from, metric)) &&
            (common == NO_INDEX || match == into->default_metric || metric == from->default_metric))
            common = match;
    }
    if (common == NO_INDEX) {
        const metric_id ours = into->default_metric, theirs = from->default_metric;
        if (!span_equal(unit_of(into, ours), unit_of(from, theirs)) ||
            !(is_anonymous(name_of(into, ours)) || is_anonymous(name_of(from, theirs))))
            return fail_to_fit(into, ours, from, theirs, error);
        /* The name that says more wins, so that a third profile is checked against it. */
        if (is_anonymous(name_of(from, theirs)))
            rename_like(from, theirs, into, ours);
        else
            rename_like(into, ours, from, theirs);
        common = ours;
        count--;
    }
    into->default_metric = common;
    return count <= MAX_METRICS ||
           FAIL(error, _("%s and %s together have more than the limit of %d metrics"),
                title_of(into), title_of(from), MAX_METRICS);
}

/* A cycle counter's rate is measured anew for each log, so allow it a thousandth. */
static bool check_clocks(const struct profile *a, const struct profile *b, struct error *error)
{
    return llabs(a->clock_hz - b->clock_hz) <= a->clock_hz / 1000 ||
           FAIL(error, _("%s and %s count time at different rates; they cannot be combined"),
                title_of(a), title_of(b));
}

static void keep_later_side(struct profile *profile)
{
    if (!profile_has_base(profile))
        return;
    profile_forget_base(profile);
    notes_add(&profile->notes, NOTE_REMARK,
              _("%s is itself a comparison; only its later side is used"), title_of(profile));
}

bool merge_profiles(struct profile *into, struct profile *from, bool as_base, struct error *error)
{
    const uint32_t own_metrics = into->metrics.count;
    const struct origin origin = into->origin;
    struct merger merger = {.into = into, .from = from, .as_base = as_base};

    if (own_metrics && from->metrics.count &&
        (!align_metrics(into, from, error) || !check_clocks(into, from, error)))
        return false;
    if (as_base) {
        keep_later_side(into);
        keep_later_side(from);
    }
    merger.first_run = into->last_run + 1;
    merger_copy_all(&merger);
    merger_free(&merger);
    into->origin = origin;
    into->merged_window |= from->origin.is_window;
    for (metric_id metric = 0; as_base && own_metrics && metric < into->metrics.count; metric++)
        into->metrics.items[metric].one_sided =
            metric >= own_metrics ||
            profile_find_metric(from, name_of(into, metric).data) == NO_INDEX;
    return !into->overflowed || FAIL(error, _("the weights of %s and %s together overflow 63 bits"),
                                     title_of(into), title_of(from));
}
