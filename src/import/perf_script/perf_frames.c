#include "import/perf_script/perf_frames.h"

#include "import/build/symbol.h"
#include "import/build/text_index.h"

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
    struct text_index site_of_hash;
    ARRAY(struct site) sites;
    ARRAY(struct link) chain; /* the innermost first */
};

struct perf_frames *perf_frames_new(struct profile *profile)
{
    struct perf_frames *frames = memory_zeroed(1, sizeof *frames);

    frames->profile = profile;
    return frames;
}

void perf_frames_free(struct perf_frames *frames)
{
    text_index_free(&frames->site_of_hash);
    ARRAY_FREE(&frames->sites);
    ARRAY_FREE(&frames->chain);
    free(frames);
}

static bool has_kernel_address(const struct perf_frame *frame)
{
    return frame->address.length == 16 && symbol_is_kernel_address(frame->address);
}

/* simpleperf leaves out the brackets. */
static bool is_unknown(struct span name)
{
    return name.length == 0 || span_is(name, NAME_UNKNOWN) || span_is(name, "unknown");
}

static enum frame_kind kind_of(struct span module, bool kernel_address)
{
    const struct span file = span_basename(module);

    if (span_is(module, "inlined"))
        return FRAME_INLINED;
    if ((span_starts_with(file, "perf-") && span_ends_with(file, ".map")) ||
        span_starts_with(file, "jitted-") || span_starts_with(file, "[JIT"))
        return FRAME_JIT;
    if (symbol_is_kernel_module(module))
        return FRAME_KERNEL;
    return kernel_address && !span_is(file, "[vsyscall]") ? FRAME_KERNEL : FRAME_USER;
}

static struct site new_site(struct profile *profile, const struct perf_frame *frame)
{
    const struct span symbol = frame->symbol;
    struct span module = frame->module;

    span_take_suffix(&module, " (deleted)");
    struct site site = {.frame = NO_INDEX, .kind = kind_of(module, has_kernel_address(frame))};
    if (site.kind != FRAME_INLINED && !is_unknown(module))
        site.module = profile_module_named(profile, module);
    site.name = is_unknown(symbol) ? EMPTY_STRING : profile_string(profile, symbol);
    return site;
}

uint64_t perf_frames_hash(const struct perf_frame *frame)
{
    return text_index_hash(frame->symbol,
                           text_index_hash(frame->module, has_kernel_address(frame)));
}

void perf_frames_prefetch(const struct perf_frames *frames, uint64_t hash)
{
    text_index_prefetch(&frames->site_of_hash, hash);
}

bool perf_frames_add_known(struct perf_frames *frames, uint64_t hash)
{
    const uint32_t site = text_index_get(&frames->site_of_hash, hash);

    if (site == NO_INDEX)
        return false;
    memory_prefetch(&frames->sites.items[site]);
    ARRAY_PUSH(&frames->chain, (struct link){.site = site});
    return true;
}

void perf_frames_add(struct perf_frames *frames, const struct perf_frame *frame)
{
    const uint64_t hash = perf_frames_hash(frame);

    if (perf_frames_add_known(frames, hash))
        return;
    ARRAY_PUSH(&frames->chain, (struct link){.site = text_index_add(&frames->site_of_hash, hash,
                                                                    frames->sites.count)});
    ARRAY_PUSH(&frames->sites, new_site(frames->profile, frame));
}

void perf_frames_locate(struct perf_frames *frames, const struct perf_source *source)
{
    struct link *link = &ARRAY_LAST(&frames->chain);

    link->file = profile_string(frames->profile, source->file);
    link->line = link->file == EMPTY_STRING ? 0 : source->line;
    link->inlined = source->inlined;
}

static stack_id add_link(struct profile *profile, stack_id caller, const struct link *link,
                         struct site *site)
{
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
    const stack_id stack = symbol_add_calls(profile, caller, &info);
    if (plain && profile->stacks.nodes.items[stack].parent == caller)
        site->frame = profile->stacks.nodes.items[stack].key;
    return stack;
}

stack_id perf_frames_stack(struct perf_frames *frames)
{
    stack_id stack = EMPTY_STACK;
    module_id module = NO_MODULE;

    for (uint32_t i = frames->chain.count; i-- > 0;) {
        struct site *site = &frames->sites.items[frames->chain.items[i].site];

        /* perf prints "inlined" in place of the module, which is the caller's. */
        if (site->kind != FRAME_INLINED)
            module = site->module;
        else if (site->module != module)
            *site = (struct site){NO_INDEX, site->name, module, FRAME_INLINED};
        stack = add_link(frames->profile, stack, &frames->chain.items[i], site);
    }
    return stack;
}

void perf_frames_clear(struct perf_frames *frames)
{
    frames->chain.count = 0;
}
