/* The profile's functions, modules and frames. */
#include "model/profile.h"

static const char *const kind_suffixes[] = {
    [FRAME_USER] = "",    [FRAME_KERNEL] = "_[k]", [FRAME_INLINED] = "_[i]",
    [FRAME_JIT] = "_[j]", [FRAME_THREAD] = "_[t]",
};

const char *frame_kind_suffix(enum frame_kind kind)
{
    return kind_suffixes[kind];
}

enum frame_kind frame_kind_take_suffix(struct span *name)
{
    for (enum frame_kind kind = 0; kind < COUNT_OF(kind_suffixes); kind++)
        if (kind != FRAME_USER && span_take_suffix(name, kind_suffixes[kind]))
            return kind;
    return FRAME_USER;
}

module_id profile_module(struct profile *profile, const struct module *module)
{
    return HASH_INTERN(&profile->module_index, &profile->modules, module);
}

module_id profile_module_named(struct profile *profile, struct span path)
{
    const struct module module = {.path = profile_string(profile, path)};

    return profile_module(profile, &module);
}

/* Frames of one name are one function if they are of one realm. */
static enum frame_kind realm(enum frame_kind kind)
{
    return kind == FRAME_KERNEL || kind == FRAME_THREAD ? kind : FRAME_USER;
}

/* A new function's first frame is the next one added. */
static function_id intern_function(struct profile *profile, string_id name, enum frame_kind kind)
{
    if (name >= profile->function_of_name.count)
        ARRAY_EXTEND(&profile->function_of_name, (size_t)name + 1);

    const function_id first = profile->function_of_name.items[name] - 1;
    for (function_id at = first; at != NO_INDEX; at = profile->functions.items[at].namesake)
        if (realm(profile_function_frame(profile, at)->kind) == realm(kind))
            return at;
    ARRAY_PUSH(&profile->functions, (struct function){name, profile->frames.count, first});
    profile->function_of_name.items[name] = profile->functions.count;
    return profile->functions.count - 1;
}

frame_id profile_frame(struct profile *profile, const struct frame_info *info)
{
    const string_id name = profile_string(profile, info->name);
    const struct frame frame = {
        .address = info->address,
        .function = intern_function(profile, name, info->kind),
        .module = info->module,
        .file = info->file,
        .line = info->line,
        .kind = info->kind,
    };
    const frame_id first = profile->functions.items[frame.function].first_frame;

    /* Many sources have one frame per function, which then needs no second hash. */
    if (first < profile->frames.count &&
        memcmp(&profile->frames.items[first], &frame, sizeof frame) == 0)
        return first;
    return HASH_INTERN(&profile->frame_index, &profile->frames, &frame);
}

stack_id profile_call(struct profile *profile, stack_id caller, struct span name,
                      enum frame_kind kind)
{
    return profile_stack(profile, caller,
                         profile_frame(profile, &(struct frame_info){.name = name, .kind = kind}));
}

stack_id profile_outside_kernel(const struct profile *profile, stack_id stack)
{
    while (stack != EMPTY_STACK && profile_leaf(profile, stack)->kind == FRAME_KERNEL)
        stack = profile->stacks.nodes.items[stack].parent;
    return stack;
}

bool profile_function_is_unnamed(const struct profile *profile, function_id function)
{
    const struct module *module =
        &profile->modules.items[profile_function_frame(profile, function)->module];
    struct span name = profile_span(profile, profile->functions.items[function].name);

    if (span_is(name, NAME_UNKNOWN) || span_is(name, "??") || span_starts_with(name, "0x"))
        return true;
    if (!span_take_prefix(&name, "[") || !span_take_suffix(&name, "]"))
        return false;
    return span_find(name, "+0x") ||
           span_equal(name, span_basename(profile_span(profile, module->path)));
}
