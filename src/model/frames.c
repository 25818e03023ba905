/* The profile's functions, modules and frames. */
#include "model/profile.h"

static const char *const kind_suffixes[] = {
    [FRAME_USER] = "",    [FRAME_KERNEL] = "_[k]", [FRAME_INLINED] = "_[i]",
    [FRAME_JIT] = "_[j]", [FRAME_THREAD] = "_[t]", [FRAME_SCRIPT] = "_[s]",
};

const char *frame_kind_suffix(enum frame_kind kind)
{
    return kind_suffixes[kind];
}

enum frame_kind frame_kind_take_suffix(struct span *name)
{
    if (name->length == 0 || span_end(*name)[-1] != ']')
        return FRAME_USER;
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

/* Generated code lies in a file of each process's own, which tells no two functions apart. */
static string_id owning_module(const struct profile *profile, const struct frame_info *info)
{
    if (info->module == NO_MODULE || info->kind == FRAME_JIT || info->kind == FRAME_SCRIPT)
        return EMPTY_STRING;

    const string_id path = profile->modules.items[info->module].path;
    return span_ends_with(profile_span(profile, path), ".map") ? EMPTY_STRING : path;
}

/* One header may be reached as "src/../lib/a.h" from one unit and as "lib/a.h" from another. */
static string_id without_dot_folders(struct profile *profile, string_id file)
{
    struct span rest = profile_span(profile, file), folder;
    struct buffer path = {0};

    if (!span_find(rest, "./"))
        return file;
    while (span_take_until(&rest, '/', &folder)) {
        const struct span so_far = span_head(buffer_span(&path), path.length - (path.length > 0));
        const struct span last = span_basename(so_far);
        if (span_is(folder, "..") && last.length > 0 && !span_is(last, ".."))
            buffer_resize(&path, so_far.length - last.length);
        else if (!span_is(folder, "."))
            buffer_printf(&path, "%.*s/", SPAN_ARGS(folder));
    }
    buffer_add(&path, rest);
    file = profile_string(profile, buffer_span(&path));
    buffer_free(&path);
    return file;
}

static bool is_same_function(const struct profile *profile, function_id function,
                             const struct function *wanted, enum frame_kind kind)
{
    const struct function *known = &profile->functions.items[function];

    return known->name == wanted->name && known->module_path == wanted->module_path &&
           known->file == wanted->file &&
           frame_kind_realm(profile_function_frame(profile, function)->kind) ==
               frame_kind_realm(kind);
}

/* Links a function behind the first of its name, and indexes it. */
static function_id intern_namesake(struct profile *profile, function_id first,
                                   struct function wanted, enum frame_kind kind)
{
    const uint32_t key[] = {wanted.name, wanted.module_path, wanted.file};
    const uint32_t hash = hash_bytes(key, sizeof key);
    struct hash_probe probe = hash_probe(&profile->function_index, hash);

    for (function_id id; hash_next(&probe, &id);)
        if (is_same_function(profile, id, &wanted, kind))
            return id;
    hash_insert(&profile->function_index, hash, profile->functions.count);
    wanted.namesake = profile->functions.items[first].namesake;
    profile->functions.items[first].namesake = profile->functions.count;
    profile->has_namesakes = true;
    ARRAY_PUSH(&profile->functions, wanted);
    return profile->functions.count - 1;
}

/* A new function's first frame is the next one added. */
static function_id intern_function(struct profile *profile, const struct frame_info *info)
{
    const string_id name = profile_string(profile, info->name);
    struct function wanted = {.name = name,
                              .module_path = owning_module(profile, info),
                              .file = info->defined_in,
                              .first_frame = profile->frames.count,
                              .namesake = NO_INDEX,
                              .qualified_name = name,
                              .display_name = name};

    if (wanted.file == EMPTY_STRING && wanted.module_path == EMPTY_STRING)
        wanted.file = info->file;
    if (wanted.file != EMPTY_STRING)
        wanted.file = without_dot_folders(profile, wanted.file);
    if (name >= profile->function_of_name.count)
        ARRAY_EXTEND(&profile->function_of_name, (size_t)name + 1);

    const function_id first = profile->function_of_name.items[name] - 1;
    if (first != NO_INDEX)
        return is_same_function(profile, first, &wanted, info->kind)
                   ? first
                   : intern_namesake(profile, first, wanted, info->kind);
    profile->has_namesakes |= span_ends_with(info->name, COLD_SUFFIX);
    ARRAY_PUSH(&profile->functions, wanted);
    profile->function_of_name.items[name] = profile->functions.count;
    return profile->functions.count - 1;
}

static bool is_same_frame(const struct frame *a, const struct frame *b)
{
    return a->address == b->address && a->definition == b->definition && a->module == b->module &&
           a->file == b->file && a->line == b->line && a->kind == b->kind &&
           a->spelling == b->spelling && a->of_interpreter == b->of_interpreter;
}

static frame_id add_frame(struct profile *profile, const struct frame *frame)
{
    profile->has_interpreter_frames |= frame->of_interpreter;
    ARRAY_PUSH(&profile->frames, *frame);
    return profile->frames.count - 1;
}

static frame_id intern_frame(struct profile *profile, const struct frame *frame)
{
    const frame_id first = profile->functions.items[frame->definition].first_frame;

    /* Many sources have one frame per function, so first frames are not hashed. */
    if (first == profile->frames.count)
        return add_frame(profile, frame);
    if (is_same_frame(&profile->frames.items[first], frame))
        return first;

    const uint64_t key[] = {frame->address, hash_pair(frame->definition, frame->line),
                            hash_pair(frame->module, frame->file), frame->spelling};
    const uint32_t hash = hash_bytes(key, sizeof key);
    struct hash_probe probe = hash_probe(&profile->frame_index, hash);
    for (frame_id id; hash_next(&probe, &id);)
        if (is_same_frame(&profile->frames.items[id], frame))
            return id;
    hash_insert(&profile->frame_index, hash, profile->frames.count);
    return add_frame(profile, frame);
}

frame_id profile_frame(struct profile *profile, const struct frame_info *info)
{
    const function_id function = intern_function(profile, info);
    const struct frame frame = {
        .address = info->address,
        .function = function,
        .definition = function,
        .module = info->module,
        .file = info->file,
        .line = info->line,
        .spelling = info->spelling,
        .kind = info->kind,
        .of_interpreter = info->of_interpreter,
    };

    return intern_frame(profile, &frame);
}

frame_id profile_frame_at_line(struct profile *profile, frame_id other, uint32_t line,
                               enum frame_kind kind)
{
    struct frame frame = profile->frames.items[other];

    frame.line = line;
    frame.kind = kind;
    return intern_frame(profile, &frame);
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

void profile_prefetch_function(const struct profile *profile, function_id function)
{
    const struct span name = profile_display_name(profile, function);

    memory_prefetch(name.data);
    memory_prefetch(span_end(name));
    memory_prefetch(profile_function_frame(profile, function));
}

bool profile_function_is_unnamed(const struct profile *profile, function_id function)
{
    const struct module *module =
        &profile->modules.items[profile_function_frame(profile, function)->module];
    struct span name = profile_span(profile, profile->functions.items[function].name);

    if (span_is(name, NAME_UNKNOWN) || span_is(name, "??") || span_starts_with(name, "0x"))
        return true;
    if (span_starts_with(name, "[") && span_equal(name, profile_span(profile, module->path)))
        return true;
    if (!span_take_prefix(&name, "[") || !span_take_suffix(&name, "]"))
        return false;
    return span_find(name, "+0x") ||
           span_equal(name, span_basename(profile_span(profile, module->path)));
}
