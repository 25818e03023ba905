#include "views/code/listing.h"

#include "analysis/lines.h"
#include "base/i18n.h"
#include "base/units.h"
#include "symbols/demangle.h"
#include "symbols/ranges.h"
#include "views/code/source_file.h"

#include <sys/param.h>

enum {
    MOST_BYTES = 1 << 20,
    BYTES_TO_FIND_AN_END = 512, /* after the last sample in code that has no symbol */
};

#define LINES_WAIT (3 * NS_PER_SECOND)

/* The weight at one address of the function, as the profile gives it. */
struct hit {
    uint64_t address;
    module_id module;
    struct tally tally;
    stack_id counted_for; /* the last stack that its total has, plus one */
};

struct hits {
    struct hit *items;
    uint32_t count, capacity;
};

bool listing_has_code(const struct frame *frame)
{
    return frame->address && frame->module != NO_MODULE &&
           (frame->kind == FRAME_USER || frame->kind == FRAME_INLINED);
}

/* A stack counts once for an address, and is its own weight if it ends there, inlined or not. */
static void add_stack(const struct analysis *analysis, function_id function, stack_id leaf,
                      enum layer layer, int64_t weight, struct hits *hits, struct map *index)
{
    const struct trie *stacks = analysis->rewrite.stacks;
    const struct frame *frames = analysis->profile->frames.items;
    bool in_last_call = true;

    for (stack_id stack = leaf; stack != TRIE_ROOT; stack = stacks->nodes.items[stack].parent) {
        const struct frame *frame = &frames[stacks->nodes.items[stack].key];
        if (frame->function == function && listing_has_code(frame)) {
            uint32_t *slot = map_slot(index, frame->address ^ (uint64_t)frame->module << 48);
            if (*slot >= hits->count) {
                *slot = hits->count;
                ARRAY_PUSH(hits, (struct hit){.address = frame->address, .module = frame->module});
            }
            struct hit *hit = &hits->items[*slot];
            if (hit->counted_for != leaf + 1) {
                hit->tally.of[layer].total += weight;
                hit->tally.of[layer].self += in_last_call ? weight : 0;
            }
            hit->counted_for = leaf + 1;
        }
        in_last_call &= frame->kind == FRAME_INLINED;
    }
}

static void find_hits(const struct analysis *analysis, function_id function, struct hits *hits)
{
    const uint32_t count = analysis->rewrite.stacks->nodes.count;
    struct map index = {0};

    for (enum side side = 0; side < (analysis->selection.compared ? SIDE_COUNT : SIDE_BASE);
         side++) {
        struct weights *weights = lines_weigh_stacks(analysis, side);
        for (uint32_t i = 0; i < hits->count; i++)
            hits->items[i].counted_for = 0;
        for (stack_id stack = 1; stack < count; stack++)
            if (weights[stack].self)
                add_stack(analysis, function, stack, side == SIDE_NOW ? LAYER_NOW : LAYER_BASE,
                          weights[stack].self, hits, &index);
        free(weights);
    }
    map_free(&index);
}

#define FAIL_AS(listing, code, ...) \
    ((listing)->problem_code = (code), FAIL(&(listing)->problem, __VA_ARGS__))

static bool same_file(const struct profile *profile, module_id a, module_id b)
{
    return profile->modules.items[a].path == profile->modules.items[b].path &&
           profile->modules.items[a].build_id == profile->modules.items[b].build_id;
}

/* The two sides of a comparison may be of two builds; the later one is shown. */
static module_id heaviest_module(const struct hits *hits)
{
    const struct hit *best = hits->items;

    for (uint32_t i = 1; i < hits->count; i++)
        if (hits->items[i].tally.of[LAYER_NOW].total > best->tally.of[LAYER_NOW].total)
            best = &hits->items[i];
    return best->module;
}

static bool open_module(struct code_listing *listing, const struct profile *profile,
                        const struct display *display, module_id module)
{
    const char *path = profile_text(profile, profile->modules.items[module].path);
    const char *build_id = profile_text(profile, profile->modules.items[module].build_id);
    struct image *image = image_adopt(source_file_open(profile, path, display), path);

    if (!image && *build_id)
        return FAIL_AS(listing, "file_missing",
                       _("The instructions are in %s, with build id %s, which cannot be read here. "
                         "Put a copy in a folder, and give that as --source-dir."),
                       path, build_id);
    if (!image)
        return FAIL_AS(listing, "file_missing",
                       _("The instructions are in %s, which cannot be read here. Put a copy in a "
                         "folder, and give that as --source-dir."),
                       path);
    if (*build_id && strcmp(build_id, image->build_id) != 0) {
        image_close(image);
        return FAIL_AS(
            listing, "other_build",
            _("The instructions are in %s with build id %s, and the file here is another "
              "build. Put a copy of that one in a folder, and give it as --source-dir."),
            path, build_id);
    }
    listing->binary = binary_adopt(image);
    listing->module = module;
    return true;
}

/* From where the module was mapped to the file's own addresses; zero outside the file. */
static uint64_t address_in_file(const struct image *image, const struct module *module,
                                uint64_t address)
{
    const uint64_t offset = address - module->start + module->file_offset;

    if (module->limit == 0)
        return image_segment_at(image, address) ? address : 0;
    for (uint32_t i = 0; i < image->segments.count; i++) {
        const GElf_Phdr *segment = &image->segments.items[i];
        if (segment->p_type == PT_LOAD && offset - segment->p_offset < segment->p_filesz)
            return segment->p_vaddr + (offset - segment->p_offset);
    }
    return 0;
}

/* Leaves the hits in the listing's file, by their addresses in it. */
static void place_hits(const struct code_listing *listing, const struct profile *profile,
                       struct hits *hits)
{
    uint32_t kept = 0;

    for (uint32_t i = 0; i < hits->count; i++) {
        struct hit hit = hits->items[i];
        hit.address = address_in_file(binary_image(listing->binary),
                                      &profile->modules.items[hit.module], hit.address);
        if (hit.address && same_file(profile, hit.module, listing->module))
            hits->items[kept++] = hit;
    }
    hits->count = kept;
    RANGES_SORT(hits);
}

uint32_t listing_find(const struct code_listing *listing, uint64_t address)
{
    const uint32_t after = RANGES_UP_TO(&listing->instructions, address);
    const struct instruction *found = after ? &listing->instructions.items[after - 1] : NULL;

    return found && address - found->address < found->size ? after - 1 : NO_INDEX;
}

/* Without a symbol: Go's table, the offset in a name such as "[libz.so+0x4970]", or the address. */
static uint64_t start_without_symbol(const struct code_listing *listing,
                                     const struct profile *profile, uint64_t address)
{
    const char *offset = strstr(profile_function_name(profile, listing->function), "+0x");
    struct span digits = span_of(offset ? offset + 3 : "");
    struct golang_function function;
    uint64_t start;

    if (golang_find(binary_golang(listing->binary), address, &function))
        return function.start;
    return span_take_unsigned(&digits, 16, &start) && address - start < MOST_BYTES ? start
                                                                                   : address;
}

/* Adds the symbol around the address. Code without one ends at the first return after `last`. */
static bool add_code(struct code_listing *listing, const struct profile *profile, uint64_t address,
                     uint64_t last)
{
    const struct image *image = binary_image(listing->binary);
    const struct symbol *symbol =
        symtab_find(binary_symbols(listing->binary), SYMBOL_FUNCTION, address);
    struct instructions *all = &listing->instructions;
    const uint32_t before = all->count;
    const uint64_t done = before ? ARRAY_LAST(all).address + ARRAY_LAST(all).size : 0;
    const uint64_t start =
        MAX(done, symbol ? symbol->start : start_without_symbol(listing, profile, address));
    struct buffer code = {0};

    image_load(image, start,
               MIN(MOST_BYTES,
                   (symbol ? symbol->start + symbol->size : last + BYTES_TO_FIND_AN_END) - start),
               &code);

    const bool known = disassemble(image->header.e_machine, buffer_span(&code), start, all);
    for (uint32_t i = before; !symbol && i < all->count; i++)
        if (all->items[i].address >= last && all->items[i].kind == INSTRUCTION_RETURN)
            all->count = i + 1;
    buffer_free(&code);
    return known ||
           FAIL_AS(listing, "unknown_machine",
                   _("%s is for a machine whose instructions tprof does not know."), image->path);
}

/* Of the calls that are inlined at an address, the function's own frame has its line. */
static void find_places(struct code_listing *listing, const struct profile *profile,
                        int64_t deadline)
{
    const char *name = profile_function_name(profile, listing->function);
    struct place place = {0};

    listing->places = memory_zeroed(listing->instructions.count, sizeof *listing->places);
    for (uint32_t i = 0; i < listing->instructions.count; i++) {
        binary_describe(listing->binary, listing->instructions.items[i].address, deadline, &place);

        const struct place_frame *own = &ARRAY_LAST(&place);
        while (own > place.items && !(own->name && strcmp(own->name, name) == 0))
            own--;
        listing->places[i] =
            (struct source_place){own->file ? memory_string(own->file) : NULL, own->line};
    }
    place_free(&place);
}

static void drop_code(struct code_listing *listing)
{
    for (uint32_t i = 0; listing->places && i < listing->instructions.count; i++)
        free(listing->places[i].file);
    free(listing->places);
    listing->places = NULL;
    ARRAY_FREE(&listing->instructions);
}

static bool covers(const struct code_listing *listing, const struct hits *hits)
{
    for (uint32_t i = 0; i < hits->count; i++)
        if (listing_find(listing, hits->items[i].address) == NO_INDEX)
            return false;
    return true;
}

static bool load_code(struct code_listing *listing, const struct profile *profile,
                      const struct display *display, function_id function, struct hits *hits)
{
    if (hits->count == 0)
        return FAIL_AS(
            listing, "no_addresses", "%s",
            _("No sample of this function has an address in a file: it is the kernel's, a "
              "script's or made at run time, or the filters leave nothing of it."));
    if (!listing->binary || !same_file(profile, listing->module, heaviest_module(hits))) {
        listing_free(listing);
        if (!open_module(listing, profile, display, heaviest_module(hits)))
            return false;
    }
    place_hits(listing, profile, hits);
    if (hits->count == 0)
        return FAIL_AS(listing, "outside_file", _("The addresses of this function are outside %s."),
                       binary_image(listing->binary)->path);
    if (function == listing->function && covers(listing, hits))
        return true;
    drop_code(listing);
    listing->function = function;
    for (uint32_t i = 0; i < hits->count && listing->instructions.count < MOST_BYTES; i++)
        if (listing_find(listing, hits->items[i].address) == NO_INDEX &&
            !add_code(listing, profile, hits->items[i].address, ARRAY_LAST(hits).address))
            return false;
    find_places(listing, profile,
                display->medium == MEDIUM_SCREEN ? units_now() + LINES_WAIT : BINARY_NO_DEADLINE);
    return true;
}

void listing_load(struct code_listing *listing, const struct analysis *analysis,
                  const struct display *display, function_id function)
{
    struct hits hits = {0};

    listing->problem = (struct error){0};
    listing->problem_code = NULL;
    find_hits(analysis, function, &hits);
    if (!load_code(listing, analysis->profile, display, function, &hits))
        drop_code(listing);
    free(listing->tallies);
    listing->tallies = memory_zeroed(listing->instructions.count, sizeof *listing->tallies);
    for (uint32_t i = 0; i < hits.count; i++) {
        const uint32_t index = listing_find(listing, hits.items[i].address);
        if (index != NO_INDEX)
            tally_add(&listing->tallies[index], &hits.items[i].tally);
    }
    ARRAY_FREE(&hits);
}

void listing_free(struct code_listing *listing)
{
    drop_code(listing);
    free(listing->tallies);
    if (listing->binary)
        binary_free(listing->binary);
    *listing = (struct code_listing){0};
}

void listing_add_symbol(const struct code_listing *listing, uint64_t address, struct buffer *out)
{
    const struct symtab *symbols = binary_symbols(listing->binary);
    const struct symbol *symbol = symtab_find(symbols, SYMBOL_FUNCTION, address);

    if (symbol && symbol->start == address)
        demangle(out, symtab_name(symbols, symbol));
}
