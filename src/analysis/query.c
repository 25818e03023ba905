#include "analysis/query.h"

#include "base/i18n.h"
#include "base/units.h"

enum { NANOSECOND_DIGITS = 9, THRESHOLD_DIGITS = 9 };

void query_init(struct query *query)
{
    *query = (struct query){
        .scope.to = OPEN_END, .base_scope.to = OPEN_END, .threshold = DEFAULT_THRESHOLD};
}

static void share_scope(const struct scope *scope)
{
    pattern_share(scope->threads);
    pattern_share(scope->processes);
}

static void release_scope(const struct scope *scope)
{
    pattern_release(scope->threads);
    pattern_release(scope->processes);
}

void query_copy(struct query *copy, const struct query *query)
{
    *copy = *query;
    copy->metric = query->metric ? memory_string(query->metric) : NULL;
    share_scope(&copy->scope);
    share_scope(&copy->base_scope);
    pattern_share(copy->search);
    memset(&copy->transforms, 0, sizeof copy->transforms);
    for (uint32_t i = 0; i < query->transforms.count; i++) {
        const struct transform *transform = &query->transforms.items[i];
        query_add_transform(copy, transform->kind, pattern_share(transform->pattern));
    }
}

void query_free(struct query *query)
{
    free(query->metric);
    release_scope(&query->scope);
    release_scope(&query->base_scope);
    pattern_release(query->search);
    for (uint32_t i = 0; i < query->transforms.count; i++)
        pattern_release(query->transforms.items[i].pattern);
    ARRAY_FREE(&query->transforms);
    query_init(query);
}

void query_add_transform(struct query *query, enum transform_kind kind, struct pattern *pattern)
{
    ARRAY_PUSH(&query->transforms, (struct transform){kind, pattern});
}

void query_set_search(struct query *query, struct pattern *pattern)
{
    pattern_release(query->search);
    query->search = pattern;
}

void scope_set_threads(struct scope *scope, struct pattern *pattern)
{
    pattern_release(scope->threads);
    scope->threads = pattern;
}

void scope_set_processes(struct scope *scope, struct pattern *pattern)
{
    pattern_release(scope->processes);
    scope->processes = pattern;
}

void query_set_metric(struct query *query, const char *name)
{
    char *copy = name ? memory_string(name) : NULL;

    free(query->metric);
    query->metric = copy;
}

bool query_drops_stacks(const struct query *query)
{
    for (uint32_t i = 0; i < query->transforms.count; i++)
        if (query->transforms.items[i].kind == TRANSFORM_FOCUS ||
            query->transforms.items[i].kind == TRANSFORM_EXCLUDE)
            return true;
    return false;
}

bool query_cuts_threads(const struct query *query)
{
    return query_drops_stacks(query) || scope_limits_time(&query->scope) ||
           (query->has_base_scope && scope_limits_time(&query->base_scope));
}

void query_mark_base(struct query *query)
{
    release_scope(&query->base_scope);
    query->base_scope = query->scope;
    share_scope(&query->base_scope);
    query->has_base_scope = true;
}

/* An empty text leaves the time alone. */
static bool parse_seconds(struct span text, int64_t *time)
{
    text = span_trim(text);
    return text.length == 0 || (span_take_decimal(&text, NANOSECOND_DIGITS, time) &&
                                (text.length == 0 || span_is(text, "s")));
}

bool scope_parse_time(struct scope *scope, const char *text, struct error *error)
{
    struct span second = span_of(text), first;
    int64_t from = 0, to = OPEN_END;

    if (!span_take_until(&second, ':', &first) || !parse_seconds(first, &from) ||
        !parse_seconds(second, &to))
        return FAIL(error,
                    _("'%s' is no range of time; give FROM:TO in seconds, such as 1.5:3 or 10:"),
                    text);
    if (to <= from)
        return FAIL(error, _("the range of time '%s' must end after it starts"), text);
    scope->from = from;
    scope->to = to;
    return true;
}

void scope_add_time(const struct scope *scope, struct buffer *out)
{
    buffer_printf(out, "%s:%s", units_exact(scope->from, NANOSECOND_DIGITS).text,
                  scope->to == OPEN_END ? "" : units_exact(scope->to, NANOSECOND_DIGITS).text);
}

bool query_parse_threshold(struct query *query, const char *text, struct error *error)
{
    const int64_t one = units_power_of_ten(THRESHOLD_DIGITS);
    struct span rest = span_trim(span_of(text));
    int64_t value;

    span_take_suffix(&rest, "%");
    if (!span_take_decimal(&rest, THRESHOLD_DIGITS, &value) || rest.length || value > 100 * one)
        return FAIL(error, _("the threshold '%s' is not a percentage from 0 to 100"), text);
    query->threshold = (double)value / (double)one;
    return true;
}
