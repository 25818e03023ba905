/*
 * Which functions of one name are the same, and how to tell the others apart.
 *
 * Functions are interned by exactly what their source said of their owner, so the outcome here does
 * not depend on the order of arrival. It is worked out afresh as a profile grows, and only changes
 * each frame's `function` and each function's labels.
 */
#include "model/profile.h"

#include <limits.h>

/* A function with this part of the weight of all of its name is shown without its owner. */
#define OWNS_ITS_NAME 0.98

enum { IN_NOW = 1, IN_BASE = 2, IN_BOTH = IN_NOW | IN_BASE };
enum { WHOLE_PATH = INT_MAX, MOST_LABEL_PARTS = 8 };

/* How many parts, from the end, of each of an owner's paths are looked at. */
struct precision {
    int module, file;
};

struct member {
    function_id function;
    struct span module, file; /* cut to the present precision */
};

struct matcher {
    struct profile *profile;
    function_id *joined; /* by function: the one that it counts as, perhaps by way of others */
    uint8_t *sides;      /* by function; NULL unless there is a base */
    ARRAY(struct member) members; /* of one name and realm, those that have joined no other */
};

static struct span last_parts(struct span path, int parts)
{
    const char *start = span_end(path);

    while (parts > 0 && start > path.data && (start[-1] != '/' || --parts > 0))
        start--;
    return span_between(start, span_end(path));
}

static int compare_spans(struct span a, struct span b)
{
    return a.length != b.length ? COMPARE(a.length, b.length) : memcmp(a.data, b.data, a.length);
}

static int compare_owners(const struct member *a, const struct member *b)
{
    const int order = compare_spans(a->module, b->module);

    return order ? order : compare_spans(a->file, b->file);
}

static int by_owner(const void *left, const void *right, void *context)
{
    const struct member *a = left, *b = right;
    const int order = compare_owners(a, b);

    (void)context;
    return order ? order : COMPARE(a->function, b->function);
}

static const struct function *row_of(const struct matcher *matcher, uint32_t member)
{
    return &matcher->profile->functions.items[matcher->members.items[member].function];
}

/* Drops the members that have joined another, and puts those that look alike side by side. */
static void sort_members(struct matcher *matcher, struct precision precision)
{
    const struct profile *profile = matcher->profile;
    uint32_t kept = 0;

    for (uint32_t i = 0; i < matcher->members.count; i++) {
        const function_id function = matcher->members.items[i].function;
        const struct function *row = row_of(matcher, i);
        if (matcher->joined[function] == function)
            matcher->members.items[kept++] = (struct member){
                function, last_parts(profile_span(profile, row->module_path), precision.module),
                last_parts(profile_span(profile, row->file), precision.file)};
    }
    matcher->members.count = kept;
    ARRAY_SORT(&matcher->members, by_owner, NULL);
}

static uint32_t end_of_run(const struct matcher *matcher, uint32_t first)
{
    const struct member *members = matcher->members.items;
    uint32_t end = first + 1;

    while (end < matcher->members.count && compare_owners(&members[first], &members[end]) == 0)
        end++;
    return end;
}

static int knowledge(const struct function *function)
{
    return (function->module_path != EMPTY_STRING) + (function->file != EMPTY_STRING);
}

/* Makes two members one function, which the one with the fuller owner stands for. */
static uint32_t join(struct matcher *matcher, uint32_t a, uint32_t b)
{
    const bool keeps_a = knowledge(row_of(matcher, a)) >= knowledge(row_of(matcher, b));
    const function_id kept = matcher->members.items[keeps_a ? a : b].function;
    const function_id gone = matcher->members.items[keeps_a ? b : a].function;

    matcher->joined[gone] = kept;
    if (matcher->sides)
        matcher->sides[kept] |= matcher->sides[gone];
    return keeps_a ? a : b;
}

static bool can_agree(string_id a, string_id b)
{
    return a == b || a == EMPTY_STRING || b == EMPTY_STRING;
}

/* Joins each pair that is alone in looking alike, if nothing that both know tells them apart. */
static void join_partly_known(struct matcher *matcher, struct precision precision)
{
    sort_members(matcher, precision);
    for (uint32_t first = 0, end; first < matcher->members.count; first = end) {
        end = end_of_run(matcher, first);
        if (end - first != 2)
            continue;
        const struct function *a = row_of(matcher, first), *b = row_of(matcher, first + 1);
        const struct member *member = &matcher->members.items[first];
        const bool shares_something = member->module.length || member->file.length;
        if ((shares_something || matcher->members.count == 2) &&
            can_agree(a->module_path, b->module_path) && can_agree(a->file, b->file))
            join(matcher, first, first + 1);
    }
}

static uint8_t sides_of(const struct matcher *matcher, uint32_t member)
{
    return matcher->sides[matcher->members.items[member].function];
}

/* Among members that look alike, joins those that lack a partner on the other side. */
static void join_sides(struct matcher *matcher, struct precision precision)
{
    sort_members(matcher, precision);
    for (uint32_t first = 0, end; first < matcher->members.count; first = end) {
        uint32_t kept = NO_INDEX;
        unsigned lonely = 0;
        bool any_bare = false; /* a name alone may mean any of them */

        end = end_of_run(matcher, first);
        for (uint32_t i = first; i < end; i++) {
            const unsigned sides = sides_of(matcher, i) == IN_BOTH ? 0 : sides_of(matcher, i);
            lonely |= sides;
            any_bare |= sides && knowledge(row_of(matcher, i)) == 0;
        }
        for (uint32_t i = first; i < end && lonely == IN_BOTH; i++)
            if (any_bare || sides_of(matcher, i) == IN_NOW || sides_of(matcher, i) == IN_BASE)
                kept = kept == NO_INDEX ? i : join(matcher, kept, i);
    }
}

static void label(struct matcher *matcher, const struct member *member)
{
    struct profile *profile = matcher->profile;
    struct function *row = &profile->functions.items[member->function];
    struct buffer text = {0};

    if (member->module.length == 0 && member->file.length == 0)
        return;
    buffer_printf(&text, "%s (", profile_text(profile, row->name));
    buffer_printf(&text, "%.*s%s%.*s", SPAN_ARGS(member->module),
                  member->module.length && member->file.length ? " " : "", SPAN_ARGS(member->file));
    buffer_add_byte(&text, ')');
    row->qualified_name = profile_string(profile, buffer_span(&text));
    buffer_free(&text);
}

static bool is_labelled(const struct function *function)
{
    return function->qualified_name != function->name;
}

/* Labels those that this much of their owners tells from all the others. False if some are left. */
static bool label_distinct(struct matcher *matcher, struct precision precision)
{
    bool done = true;

    sort_members(matcher, precision);
    for (uint32_t i = 0, end; i < matcher->members.count; i = end) {
        end = end_of_run(matcher, i);
        if (end - i == 1 && !is_labelled(row_of(matcher, i)))
            label(matcher, &matcher->members.items[i]);
        done &= end - i == 1 && (is_labelled(row_of(matcher, i)) || !knowledge(row_of(matcher, i)));
    }
    return done;
}

static void label_members(struct matcher *matcher)
{
    for (int parts = 1; parts <= MOST_LABEL_PARTS; parts++)
        if (label_distinct(matcher, (struct precision){parts, 0}) ||
            label_distinct(matcher, (struct precision){0, parts}) ||
            label_distinct(matcher, (struct precision){parts, parts}))
            return;
    label_distinct(matcher, (struct precision){WHOLE_PATH, WHOLE_PATH});
}

static void match_members(struct matcher *matcher)
{
    static const struct precision partial[] = {{WHOLE_PATH, 0}, {0, WHOLE_PATH}, {0, 0}};
    static const struct precision across_builds[] = {{1, 3}, {1, 2}, {1, 1}, {0, 3},
                                                     {0, 2}, {0, 1}, {1, 0}, {0, 0}};

    /* Code without a name in one module is not that of another, or of none. */
    if (!profile_function_is_unnamed(matcher->profile, matcher->members.items[0].function))
        for (size_t i = 0; i < COUNT_OF(partial); i++)
            join_partly_known(matcher, partial[i]);
    for (size_t i = 0; matcher->sides && i < COUNT_OF(across_builds); i++)
        join_sides(matcher, across_builds[i]);
    sort_members(matcher, (struct precision){0, 0});
    if (matcher->members.count > 1)
        label_members(matcher);
}

static void match_name(struct matcher *matcher, function_id first)
{
    static const enum frame_kind realms[] = {FRAME_USER, FRAME_KERNEL};
    const struct profile *profile = matcher->profile;

    for (size_t i = 0; i < COUNT_OF(realms); i++) {
        matcher->members.count = 0;
        for (function_id at = first; at != NO_INDEX; at = profile->functions.items[at].namesake)
            if (frame_kind_realm(profile_function_frame(profile, at)->kind) == realms[i])
                ARRAY_PUSH(&matcher->members, (struct member){.function = at});
        if (matcher->members.count > 1)
            match_members(matcher);
    }
}

/*
 * "work.cold" may also be a method, or a function of Go. So it counts as "work" only where there is
 * just one such function that it can belong to.
 */
static void join_cold_part(struct matcher *matcher, function_id part)
{
    enum { MOST_NAMESAKES = 100 };
    const struct profile *profile = matcher->profile;
    const struct function *row = &profile->functions.items[part];
    struct span name = profile_span(profile, row->name);
    function_id found = NO_INDEX;

    if (matcher->joined[part] != part || !span_take_suffix(&name, COLD_SUFFIX))
        return;

    const string_id whole = string_pool_find(&profile->strings, name);
    function_id at = whole < profile->function_of_name.count
                         ? profile->function_of_name.items[whole] - 1
                         : NO_INDEX;
    for (int seen = 0; at != NO_INDEX; at = profile->functions.items[at].namesake) {
        const struct function *other = &profile->functions.items[at];
        const bool fits = matcher->joined[at] == at &&
                          can_agree(row->module_path, other->module_path) &&
                          can_agree(row->file, other->file) &&
                          frame_kind_realm(profile_function_frame(profile, at)->kind) ==
                              frame_kind_realm(profile_function_frame(profile, part)->kind);

        if (++seen > MOST_NAMESAKES || (fits && found != NO_INDEX))
            return;
        found = fits ? at : found;
    }
    matcher->joined[part] = found == NO_INDEX ? part : found;
}

/* By function, the sides whose stacks have it. */
static uint8_t *find_sides(const struct profile *profile)
{
    uint8_t *of_stack = memory_zeroed(profile->stacks.nodes.count, 1);
    uint8_t *of_function = memory_zeroed(profile->functions.count, 1);

    for (sample_id id = 0; id < profile->samples.count; id++) {
        const struct sample *sample = &profile->samples.items[id];
        of_stack[sample->stack] |=
            profile->threads.items[sample->thread].in_base ? IN_BASE : IN_NOW;
    }
    for (stack_id stack = profile->stacks.nodes.count; stack-- > 1;) {
        of_stack[profile->stacks.nodes.items[stack].parent] |= of_stack[stack];
        of_function[profile_leaf(profile, stack)->definition] |= of_stack[stack];
    }
    free(of_stack);
    return of_function;
}

void profile_match_functions(struct profile *profile)
{
    const bool compared = profile_has_base(profile);
    struct matcher matcher = {.profile = profile};

    /* In a comparison, a new sample of old frames can change the outcome. */
    if (!profile->has_namesakes || (!compared && profile->matched_frames == profile->frames.count))
        return;
    matcher.joined = memory_zeroed(profile->functions.count, sizeof *matcher.joined);
    matcher.sides = compared ? find_sides(profile) : NULL;
    for (function_id function = 0; function < profile->functions.count; function++) {
        struct function *row = &profile->functions.items[function];
        matcher.joined[function] = function;
        row->qualified_name = row->name;
    }
    for (string_id name = 0; name < profile->function_of_name.count; name++) {
        const function_id first = profile->function_of_name.items[name] - 1;
        if (first != NO_INDEX && profile->functions.items[first].namesake != NO_INDEX)
            match_name(&matcher, first);
    }
    for (function_id function = 0; function < profile->functions.count; function++)
        join_cold_part(&matcher, function);
    for (frame_id id = 0; id < profile->frames.count; id++) {
        struct frame *frame = &profile->frames.items[id];
        for (frame->function = frame->definition;
             matcher.joined[frame->function] != frame->function;)
            frame->function = matcher.joined[frame->function];
    }
    profile->matched_frames = profile->frames.count;
    ARRAY_FREE(&matcher.members);
    free(matcher.sides);
    free(matcher.joined);
}

static void show_owner(struct profile *profile, function_id function, bool shown)
{
    struct function *row = &profile->functions.items[function];
    struct span owner = span_skip(profile_span(profile, row->qualified_name),
                                  profile_span(profile, row->name).length);

    row->display_name = shown ? row->qualified_name : row->name;
    row->owner_label = shown && span_take_prefix(&owner, " (") && span_take_suffix(&owner, ")")
                           ? profile_string(profile, owner)
                           : EMPTY_STRING;
}

void profile_show_owners(struct profile *profile, double *weights)
{
    double *of_function = memory_zeroed(profile->functions.count, sizeof *of_function);
    /* By name, and by whether they are the kernel's. */
    double(*of_name)[2] = memory_zeroed(profile->function_of_name.count, sizeof *of_name);

    for (stack_id stack = profile->stacks.nodes.count; stack-- > 1;) {
        weights[profile->stacks.nodes.items[stack].parent] += weights[stack];
        of_function[profile_leaf(profile, stack)->function] += weights[stack];
    }
    for (function_id function = 0; function < profile->functions.count; function++)
        of_name[profile->functions.items[function].name]
               [profile_function_frame(profile, function)->kind == FRAME_KERNEL] +=
            of_function[function];
    for (function_id function = 0; function < profile->functions.count; function++) {
        const double all = of_name[profile->functions.items[function].name]
                                  [profile_function_frame(profile, function)->kind == FRAME_KERNEL];
        show_owner(profile, function, of_function[function] < OWNS_ITS_NAME * all);
    }
    free(of_name);
    free(of_function);
}
