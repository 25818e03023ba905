#include "import/perf_frames.h"

#include "import/stacks.h"

/* A symbol in a module. Addresses are left out: they would only split stacks. */
struct site {
    frame_id frame; /* NO_INDEX until it is needed, and if the name holds inlined calls */
    string_id name;
    module_id module;
    enum frame_kind kind;
};

struct link {
    uint32_t site;
    string_id file;
    uint32_t line;
    bool inlined;
};

struct perf_frames {
    struct profile *profile;
    struct string_pool keys;
    ARRAY(struct site) sites; /* by key */
    ARRAY(struct link) chain; /* the innermost first */
    struct buffer scratch;
};

struct perf_frames *perf_frames_new(struct profile *profile)
{
    struct perf_frames *frames = memory_zeroed(1, sizeof *frames);

    frames->profile = profile;
    string_pool_init(&frames->keys);
    ARRAY_EXTEND(&frames->sites, 1);
    return frames;
}

void perf_frames_free(struct perf_frames *frames)
{
    string_pool_free(&frames->keys);
    ARRAY_FREE(&frames->sites);
    ARRAY_FREE(&frames->chain);
    buffer_free(&frames->scratch);
    free(frames);
}

/* A failed unwinding ends in an address of all ones. */
static bool has_kernel_address(const struct perf_frame *frame)
{
    return frame->address.length == 16 && span_starts_with(frame->address, "ffff") &&
           !span_is(frame->address, "ffffffffffffffff");
}

static enum frame_kind kind_of(const struct perf_frame *frame)
{
    const struct span file = span_basename(frame->module);

    if (span_is(frame->module, "inlined"))
        return FRAME_INLINED;
    if ((span_starts_with(file, "perf-") && span_ends_with(file, ".map")) ||
        span_starts_with(file, "jitted-") || span_starts_with(file, "[JIT"))
        return FRAME_JIT;
    if (span_starts_with(file, "[kernel.") || span_starts_with(file, "[guest.kernel") ||
        span_starts_with(file, "vmlinux") || span_ends_with(file, ".ko") || span_find(file, ".ko."))
        return FRAME_KERNEL;
    return has_kernel_address(frame) && !span_is(file, "[vsyscall]") ? FRAME_KERNEL : FRAME_USER;
}

static struct site new_site(struct perf_frames *frames, const struct perf_frame *frame)
{
    struct site site = {.frame = NO_INDEX, .kind = kind_of(frame)};
    struct span module = frame->module, name = frame->symbol;

    span_take_suffix(&module, " (deleted)");
    if (site.kind != FRAME_INLINED && !span_is(module, NAME_UNKNOWN) && !span_is(module, "unknown"))
        site.module = profile_module_named(frames->profile, module);
    if (name.length == 0 || span_is(name, NAME_UNKNOWN) || span_is(name, "unknown")) {
        buffer_clear(&frames->scratch);
        buffer_printf(&frames->scratch, "[%.*s]", SPAN_ARGS(span_basename(module)));
        name = site.module == NO_MODULE ? span_of(NAME_UNKNOWN) : buffer_span(&frames->scratch);
    }
    site.name = profile_string(frames->profile, name);
    return site;
}

size_t perf_frames_add(struct perf_frames *frames, const struct perf_frame *frame)
{
    const size_t length = frame->symbol.length + 1 + frame->module.length;
    char *key = buffer_reserve(&frames->scratch, length);

    memcpy(key, frame->symbol.data, frame->symbol.length);
    key[frame->symbol.length] = has_kernel_address(frame) ? '^' : '`';
    memcpy(key + frame->symbol.length + 1, frame->module.data, frame->module.length);

    const uint32_t site = string_pool_add(&frames->keys, (struct span){key, length});
    if (site == frames->sites.count)
        ARRAY_PUSH(&frames->sites, new_site(frames, frame));
    ARRAY_PUSH(&frames->chain, (struct link){.site = site});
    return frames->chain.count;
}

void perf_frames_locate(struct perf_frames *frames, const struct perf_source *source)
{
    struct link *link = &ARRAY_LAST(&frames->chain);

    link->file = profile_string(frames->profile, source->file);
    link->line = link->file == EMPTY_STRING ? 0 : source->line;
    link->inlined = source->inlined;
}

static stack_id add_link(struct perf_frames *frames, stack_id caller, const struct link *link)
{
    struct profile *profile = frames->profile;
    struct site *site = &frames->sites.items[link->site];
    const bool plain = link->file == EMPTY_STRING && !link->inlined;

    if (plain && site->frame != NO_INDEX)
        return profile_stack(profile, caller, site->frame);

    const struct frame_info info = {
        .name = profile_span(profile, site->name),
        .kind = link->inlined ? FRAME_INLINED : site->kind,
        .module = site->module,
        .file = link->file,
        .line = link->line,
    };
    const stack_id stack = stacks_add_calls(profile, caller, &info);
    if (plain && profile->stacks.nodes.items[stack].parent == caller)
        site->frame = profile->stacks.nodes.items[stack].key;
    return stack;
}

stack_id perf_frames_stack(struct perf_frames *frames)
{
    stack_id stack = EMPTY_STACK;

    for (uint32_t i = frames->chain.count; i-- > 0;)
        stack = add_link(frames, stack, &frames->chain.items[i]);
    return stack;
}

void perf_frames_clear(struct perf_frames *frames)
{
    frames->chain.count = 0;
}
