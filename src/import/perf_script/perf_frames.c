#include "import/perf_script/perf_frames.h"

#include "import/build/batch_pool.h"
#include "import/build/symbol.h"

/* A symbol in a module. Addresses are left out: they would only split stacks. */
struct site {
    frame_id frame; /* NO_INDEX until it is needed, and if the name holds inlined calls */
    string_id name;
    module_id module;
    enum frame_kind kind;
};

/* Its key is the symbol, a byte that says whether the address is the kernel's, and the module. */
struct link {
    size_t symbol_length, key_length;
    string_id file;
    uint32_t line;
    bool inlined;
};

enum { MARK_USER = '`', MARK_KERNEL = '^' };

struct perf_frames {
    struct profile *profile;
    struct batch_pool keys;
    ARRAY(struct site) sites; /* by key */
    ARRAY(struct link) chain; /* the innermost first */
    struct buffer chain_keys;
    ARRAY(struct span) spans; /* of the chain's keys */
    struct index_list ids;
};

struct perf_frames *perf_frames_new(struct profile *profile)
{
    struct perf_frames *frames = memory_zeroed(1, sizeof *frames);

    frames->profile = profile;
    batch_pool_init(&frames->keys);
    ARRAY_EXTEND(&frames->sites, 1);
    return frames;
}

void perf_frames_free(struct perf_frames *frames)
{
    batch_pool_free(&frames->keys);
    ARRAY_FREE(&frames->sites);
    ARRAY_FREE(&frames->chain);
    buffer_free(&frames->chain_keys);
    ARRAY_FREE(&frames->spans);
    ARRAY_FREE(&frames->ids);
    free(frames);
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

static struct site new_site(struct profile *profile, struct span key, size_t symbol_length)
{
    const struct span symbol = span_head(key, symbol_length);
    struct span module = span_skip(key, symbol_length + 1);

    span_take_suffix(&module, " (deleted)");
    struct site site = {.frame = NO_INDEX,
                        .kind = kind_of(module, key.data[symbol_length] == MARK_KERNEL)};
    if (site.kind != FRAME_INLINED && !is_unknown(module))
        site.module = profile_module_named(profile, module);
    site.name = is_unknown(symbol) ? EMPTY_STRING : profile_string(profile, symbol);
    return site;
}

size_t perf_frames_add(struct perf_frames *frames, const struct perf_frame *frame)
{
    const size_t length = frame->symbol.length + 1 + frame->module.length;
    char *key = buffer_reserve(&frames->chain_keys, length);

    memcpy(key, frame->symbol.data, frame->symbol.length);
    key[frame->symbol.length] =
        frame->address.length == 16 && symbol_is_kernel_address(frame->address) ? MARK_KERNEL
                                                                                : MARK_USER;
    memcpy(key + frame->symbol.length + 1, frame->module.data, frame->module.length);
    buffer_resize(&frames->chain_keys, frames->chain_keys.length + length);
    ARRAY_PUSH(&frames->chain,
               (struct link){.symbol_length = frame->symbol.length, .key_length = length});
    return frames->chain.count;
}

void perf_frames_locate(struct perf_frames *frames, const struct perf_source *source)
{
    struct link *link = &ARRAY_LAST(&frames->chain);

    link->file = profile_string(frames->profile, source->file);
    link->line = link->file == EMPTY_STRING ? 0 : source->line;
    link->inlined = source->inlined;
}

static void find_sites(struct perf_frames *frames)
{
    const uint32_t count = frames->chain.count;
    const char *key = frames->chain_keys.data;

    ARRAY_RESERVE(&frames->spans, count);
    ARRAY_RESERVE(&frames->ids, count);
    for (uint32_t i = 0; i < count; key += frames->chain.items[i++].key_length)
        frames->spans.items[i] = (struct span){key, frames->chain.items[i].key_length};
    batch_pool_add_all(&frames->keys, frames->spans.items, count, frames->ids.items);
    for (uint32_t i = 0; i < count; i++) {
        if (frames->ids.items[i] == frames->sites.count)
            ARRAY_PUSH(&frames->sites, new_site(frames->profile, frames->spans.items[i],
                                                frames->chain.items[i].symbol_length));
        __builtin_prefetch(&frames->sites.items[frames->ids.items[i]]);
    }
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

    find_sites(frames);
    for (uint32_t i = frames->chain.count; i-- > 0;) {
        struct site *site = &frames->sites.items[frames->ids.items[i]];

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
    buffer_clear(&frames->chain_keys);
}
