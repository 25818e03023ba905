#include "unwind/namer.h"

#include "base/i18n.h"
#include "base/map.h"
#include "model/merge.h"
#include "symbols/kallsyms.h"
#include "unwind/describer.h"

#include <fcntl.h>
#include <inttypes.h>

/* perf inject --jit makes a file for each function that a JIT compiler has dumped. */
#define JITTED_PREFIX "jitted-"

/* The frames of one native raw frame, outermost first. */
struct naming {
    uint32_t first, count; /* in the namer's `frames`; none until it is named */
    bool is_final;         /* debug information will add nothing */
};

/* The resident memory of one raw stack in one thread, and the named stack that has it. */
struct holding {
    stack_id stack;
    int64_t bytes;
};

struct namer {
    struct raw_frames *raw_frames;
    struct profile *profile;
    struct merger merger; /* from the raw profile */
    struct index_list unnamed;
    int64_t deadline;
    ARRAY(struct naming) namings; /* by raw frame */
    struct index_list frames;
    frame_id prepared; /* the raw frames that namer_prepare has seen */
    struct describer describer;
    struct place place;
    struct map noted; /* the binaries whose problems have been told */
    struct kallsyms kernel;
    bool has_read_kernel;
    ARRAY(struct holding) holdings;
    struct map holding_of_key;
};

struct namer *namer_new(struct raw_frames *frames, const struct profile *raw, struct profile *named)
{
    struct namer *namer = memory_zeroed(1, sizeof *namer);

    namer->raw_frames = frames;
    namer->profile = named;
    namer->merger = (struct merger){.into = named, .from = raw};
    return namer;
}

void namer_free(struct namer *namer)
{
    if (!namer)
        return;
    describer_free(&namer->describer);
    merger_free(&namer->merger);
    ARRAY_FREE(&namer->unnamed);
    ARRAY_FREE(&namer->namings);
    ARRAY_FREE(&namer->frames);
    map_free(&namer->noted);
    ARRAY_FREE(&namer->holdings);
    map_free(&namer->holding_of_key);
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

char *namer_name_of_module(struct span path, uint64_t function)
{
    struct span module = span_basename(path);

    if (span_take_prefix(&module, "["))
        span_take_suffix(&module, "]");
    if (function == 0)
        return memory_format("[%.*s]", SPAN_ARGS(module));
    return memory_format("[%.*s+0x%" PRIx64 "]", SPAN_ARGS(module), function);
}

static string_id string_of(struct profile *profile, const char *text)
{
    return text ? profile_string(profile, span_of(text)) : EMPTY_STRING;
}

static void add_frames(struct namer *namer, const struct raw_frame *raw)
{
    const struct image *image = binary_image(raw->binary);
    const module_id module = module_of(namer->profile, image, raw->address);
    const enum frame_kind kind =
        span_starts_with(span_basename(span_of(image->path)), JITTED_PREFIX) ? FRAME_JIT
                                                                             : FRAME_USER;
    struct place *place = &namer->place;

    if (!place->items[0].name)
        place->items[0].name = namer_name_of_module(span_of(image->path), raw->detail);
    for (uint32_t i = 0; i < place->count; i++) {
        const struct place_frame *from = &place->items[i];
        const struct frame_info frame = {
            .name = span_of(from->name ? from->name : NAME_UNKNOWN),
            .kind = i == 0 ? kind : FRAME_INLINED,
            .module = module,
            .file = string_of(namer->profile, from->file),
            .defined_in = string_of(namer->profile, from->defined_in),
            .line = from->line,
            .address = raw->address,
            .of_interpreter = raw->type == RAW_INTERPRETER,
        };

        ARRAY_PUSH(&namer->frames, profile_frame(namer->profile, &frame));
    }
}

static void note_problem(struct namer *namer, const struct binary *binary)
{
    if (!binary_problem(binary))
        return;

    uint32_t *noted = map_slot(&namer->noted, (uintptr_t)binary);
    if (*noted == NO_INDEX)
        notes_add(&namer->profile->notes, NOTE_REMARK,
                  _("%s has debug information that cannot be read, so inlined functions and lines "
                    "may be missing: %s"),
                  binary_image(binary)->path, binary_problem(binary));
    *noted = 0;
}

static void name_native(struct namer *namer, uint32_t row, const struct raw_frame *raw)
{
    struct naming *naming = &namer->namings.items[row];

    naming->is_final = describer_take(&namer->describer, row, &namer->place) ||
                       binary_describe(raw->binary, raw->address, namer->deadline, &namer->place);
    if (naming->is_final)
        note_problem(namer, raw->binary);
    if (naming->count > 0 && !naming->is_final)
        return;
    naming->first = namer->frames.count;
    naming->count = namer->place.count;
    add_frames(namer, raw);
}

/* Never remembered, since other code may come to lie at the same address. */
static stack_id call_script(struct namer *namer, stack_id caller, const struct raw_frame *raw)
{
    const struct frame_source source = raw_frames_source(namer->raw_frames, raw->source);

    if (!source.name)
        return profile_call(namer->profile, caller, span_of(NAME_UNKNOWN), FRAME_USER);
    return source.name(source.state, namer->profile, caller, raw->address, raw->detail);
}

static stack_id call_kernel(struct namer *namer, stack_id caller, uint64_t address)
{
    if (!namer->has_read_kernel)
        kallsyms_read(&namer->kernel, open("/proc/kallsyms", O_RDONLY | O_CLOEXEC));
    namer->has_read_kernel = true;

    const char *name = kallsyms_find(&namer->kernel, address);
    const bool in_kernel =
        caller != EMPTY_STACK && profile_leaf(namer->profile, caller)->kind == FRAME_KERNEL;
    if (!name && in_kernel)
        return caller;
    return profile_call(namer->profile, caller, span_of(name ? name : NAME_KERNEL), FRAME_KERNEL);
}

/* The named stack `caller` with what a frame of the raw profile stands for. */
static stack_id call(struct namer *namer, stack_id caller, frame_id frame)
{
    const uint32_t row = raw_frames_row(&namer->merger.from->frames.items[frame]);

    if (row == NO_INDEX)
        return profile_stack(namer->profile, caller, merger_frame(&namer->merger, frame));
    if (row >= namer->namings.count)
        ARRAY_EXTEND(&namer->namings, (size_t)row + 1);

    struct naming *naming = &namer->namings.items[row];
    if (!naming->is_final) {
        const struct raw_frame raw = raw_frames_get(namer->raw_frames, row);

        if (raw.type == RAW_KERNEL)
            return call_kernel(namer, caller, raw.address);
        if (raw.type == RAW_SCRIPT)
            return call_script(namer, caller, &raw);
        name_native(namer, row, &raw);
    }
    for (uint32_t i = 0; i < naming->count; i++)
        caller = profile_stack(namer->profile, caller, namer->frames.items[naming->first + i]);
    return caller;
}

/* Tells the merger what a raw stack becomes, so that it copies no raw frame. */
static void name_stack(struct namer *namer, stack_id stack)
{
    struct index_list *copies = &namer->merger.stacks;
    const struct trie_node *nodes = namer->merger.from->stacks.nodes.items;

    for (; copies->items[stack] == 0; stack = nodes[stack].parent)
        ARRAY_PUSH(&namer->unnamed, stack);

    stack_id named = copies->items[stack] - 1;
    while (namer->unnamed.count > 0) {
        stack = namer->unnamed.items[--namer->unnamed.count];
        named = call(namer, named, nodes[stack].key);
        copies->items[stack] = named + 1;
    }
}

void namer_prepare(struct namer *namer)
{
    const struct profile *raw = namer->merger.from;

    for (; namer->prepared < raw->frames.count; namer->prepared++) {
        const uint32_t row = raw_frames_row(&raw->frames.items[namer->prepared]);
        const struct raw_frame frame =
            row == NO_INDEX ? (struct raw_frame){0} : raw_frames_get(namer->raw_frames, row);

        if (frame.binary)
            describer_add(&namer->describer, row, frame.binary, frame.address);
    }
}

stack_id namer_stack(struct namer *namer, stack_id raw)
{
    struct index_list *copies = &namer->merger.stacks;

    if (raw >= copies->count)
        ARRAY_EXTEND(copies, namer->merger.from->stacks.nodes.count);
    copies->items[EMPTY_STACK] = EMPTY_STACK + 1;
    namer->deadline = BINARY_NO_DEADLINE;
    name_stack(namer, raw);
    return copies->items[raw] - 1;
}

/*
 * Memory must be given back under the name that has it, so it follows a stack whose name changes.
 * The copies of the raw samples begin at `first`.
 */
static void move_holdings(struct namer *namer, sample_id first)
{
    const struct profile *raw = namer->merger.from;
    struct profile *named = namer->profile;
    const metric_id resident = profile_find_metric(named, METRIC_RESIDENT);

    for (sample_id id = 0; resident != NO_INDEX && id < raw->samples.count; id++) {
        const int64_t change = profile_weight(named, first + id, resident);
        struct sample sample = named->samples.items[first + id];

        if (change == 0)
            continue;

        uint32_t *index = map_slot(&namer->holding_of_key,
                                   hash_pair(raw->samples.items[id].stack, sample.thread));
        if (*index == NO_INDEX) {
            *index = namer->holdings.count;
            ARRAY_PUSH(&namer->holdings, (struct holding){sample.stack, 0});
        }

        struct holding *holding = &namer->holdings.items[*index];
        const struct holding before = *holding;
        *holding = (struct holding){sample.stack, before.bytes + change};
        if (before.stack == sample.stack || before.bytes == 0)
            continue;
        profile_add_weight(named, profile_add_sample(named, &sample), resident, before.bytes);
        sample.stack = before.stack;
        profile_add_weight(named, profile_add_sample(named, &sample), resident, -before.bytes);
    }
}

/* Stacks are named afresh each time, as a JIT's names and late debug information change them. */
void namer_copy_all(struct namer *namer, int64_t deadline)
{
    const struct profile *raw = namer->merger.from;
    struct index_list *copies = &namer->merger.stacks;
    const sample_id first = namer->profile->samples.count;

    namer->deadline = deadline;
    copies->count = 0;
    ARRAY_EXTEND(copies, raw->stacks.nodes.count);
    copies->items[EMPTY_STACK] = EMPTY_STACK + 1;
    for (sample_id id = 0; id < raw->samples.count; id++) {
        const struct sample *sample = &raw->samples.items[id];

        name_stack(namer, sample->stack);
        name_stack(namer, raw->contexts.items[sample->context].holder_stack);
    }
    for (uint32_t link = 0; link < raw->locks.deadlocks.count; link++)
        name_stack(namer, raw->locks.deadlocks.items[link].stack);
    merger_copy_all(&namer->merger);
    move_holdings(namer, first);
    raw_frames_free_retired(namer->raw_frames);
}
