#include "sampler/namer.h"

#include "sampler/image_cache.h"
#include "sampler/ledger.h"
#include "sampler/procfs.h"
#include "symbols/kallsyms.h"

#include <inttypes.h>

/* The frames of one site, outermost first. */
struct naming {
    uint32_t first, count; /* in the namer's `frames`; none until it is named */
    bool is_final;         /* debug information will add nothing */
};

struct namer {
    struct image_cache *cache;
    struct profile *profile;
    ARRAY(struct naming) namings; /* by site */
    struct index_list frames;
    struct place place;
    struct kallsyms kernel;
    bool has_read_kernel;
};

struct namer *namer_new(struct image_cache *cache, struct profile *profile)
{
    struct namer *namer = memory_zeroed(1, sizeof *namer);

    namer->cache = cache;
    namer->profile = profile;
    return namer;
}

void namer_free(struct namer *namer)
{
    if (!namer)
        return;
    ARRAY_FREE(&namer->namings);
    ARRAY_FREE(&namer->frames);
    place_free(&namer->place);
    kallsyms_free(&namer->kernel);
    free(namer);
}

/* Addresses are the file's own, so that all processes and all runs agree on them. */
static module_id module_of(struct profile *profile, const struct image *image, uint64_t address)
{
    const GElf_Phdr *segment = image_segment_at(image, address);
    struct module module = {
        .path = profile_string(profile, span_of(image->path)),
        .build_id = profile_string(profile, span_of(image->build_id)),
    };

    if (segment) {
        module.start = segment->p_vaddr;
        module.limit = segment->p_vaddr + segment->p_memsz;
        module.file_offset = segment->p_offset;
    }
    return profile_module(profile, &module);
}

static char *name_without_symbol(const struct image *image, uint64_t function)
{
    struct span module = span_basename(span_of(image->path));

    if (span_take_prefix(&module, "["))
        span_take_suffix(&module, "]");
    if (function == 0)
        return memory_format("[%.*s]", SPAN_ARGS(module));
    return memory_format("[%.*s+0x%" PRIx64 "]", SPAN_ARGS(module), function);
}

static void add_frames(struct namer *namer, const struct site *site)
{
    const struct image *image = binary_image(site->code->binary);
    const module_id module = module_of(namer->profile, image, site->address);
    struct place *place = &namer->place;

    if (!place->items[0].name)
        place->items[0].name = name_without_symbol(image, site->function);
    for (uint32_t i = 0; i < place->count; i++) {
        const struct place_frame *from = &place->items[i];
        const struct frame_info frame = {
            .name = span_of(from->name ? from->name : NAME_UNKNOWN),
            .kind = i == 0 ? FRAME_USER : FRAME_INLINED,
            .module = module,
            .file = from->file ? profile_string(namer->profile, span_of(from->file)) : EMPTY_STRING,
            .line = from->line,
            .address = site->address,
        };

        ARRAY_PUSH(&namer->frames, profile_frame(namer->profile, &frame));
    }
}

static void name_site(struct namer *namer, const struct site *site, struct naming *naming,
                      int64_t deadline)
{
    naming->is_final = binary_describe(site->code->binary, site->address, deadline, &namer->place);
    if (naming->count > 0 && !naming->is_final)
        return;
    naming->first = namer->frames.count;
    naming->count = namer->place.count;
    add_frames(namer, site);
}

/* Never remembered, since other code may come to lie at the same address. */
static frame_id jit_frame(struct profile *profile, const struct site *site)
{
    const char *name = site->code ? jit_name(site->code->jit, site->address) : NULL;
    struct frame_info frame = {.name = span_of(NAME_UNKNOWN)};

    if (name) {
        frame.name = span_of(name);
        frame.kind = FRAME_JIT;
        frame.module = profile_module_named(profile, span_of(jit_path(site->code->jit)));
    }
    return profile_frame(profile, &frame);
}

stack_id namer_call(struct namer *namer, stack_id caller, site_id site, int64_t deadline)
{
    if (site >= namer->namings.count)
        ARRAY_EXTEND(&namer->namings, (size_t)site + 1);

    struct naming *naming = &namer->namings.items[site];
    if (!naming->is_final) {
        const struct site copy = image_cache_copy_site(namer->cache, site);

        if (!copy.code || copy.code->jit)
            return profile_stack(namer->profile, caller, jit_frame(namer->profile, &copy));
        name_site(namer, &copy, naming, deadline);
    }
    for (uint32_t i = 0; i < naming->count; i++)
        caller = profile_stack(namer->profile, caller, namer->frames.items[naming->first + i]);
    return caller;
}

static void read_kernel_names(struct namer *namer)
{
    struct buffer text = {0};

    procfs_load_path("/proc/kallsyms", &text);
    kallsyms_parse(&namer->kernel, buffer_span(&text));
    buffer_free(&text);
    namer->has_read_kernel = true;
}

stack_id namer_call_kernel(struct namer *namer, stack_id caller, uint64_t address)
{
    if (!namer->has_read_kernel)
        read_kernel_names(namer);

    const char *name = kallsyms_find(&namer->kernel, address);
    const bool in_kernel =
        caller != EMPTY_STACK && profile_leaf(namer->profile, caller)->kind == FRAME_KERNEL;
    if (!name && in_kernel)
        return caller;
    return profile_call(namer->profile, caller, span_of(name ? name : NAME_KERNEL), FRAME_KERNEL);
}
