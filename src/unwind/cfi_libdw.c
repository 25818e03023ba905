#include "unwind/cfi.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

/* An FDE's range comes after its length and its link to the CIE. */
enum { RECORD_RANGE = 8 };

enum { MAX_OFFSET = 1 << 30 };

struct state {
    struct image_elf handle;
    Dwarf *dwarf; /* for .debug_frame */
    Dwarf_CFI *frames;
};

static void open_frames(struct cfi *cfi, const struct image *image)
{
    struct state *state = cfi->libdw = memory_zeroed(1, sizeof *state);

    state->handle = image_elf_begin(image);
    if (cfi->is_debug_frame)
        state->dwarf = dwarf_begin_elf(state->handle.elf, DWARF_C_READ, NULL);
    state->frames =
        cfi->is_debug_frame ? dwarf_getcfi(state->dwarf) : dwarf_getcfi_elf(state->handle.elf);
    image_elf_detach(&state->handle);
}

static void close_frames(struct cfi *cfi)
{
    struct state *state = cfi->libdw;

    if (!cfi->is_debug_frame)
        dwarf_cfi_end(state->frames);
    dwarf_end(state->dwarf);
    image_elf_end(&state->handle);
    free(state);
}

/* libdw does not tell a function's range. In .eh_frame assemblers write it as 32-bit offsets. */
static struct cfi_range range_of(const struct cfi *cfi, uint64_t record)
{
    const struct span bytes =
        span_skip(span_skip(buffer_span(&cfi->records), record - cfi->address), RECORD_RANGE);
    uint64_t words[2] = {0};
    int32_t offsets[2];

    if (cfi->is_debug_frame && bytes.length >= sizeof words) {
        memcpy(words, bytes.data, sizeof words);
    } else if (!cfi->is_debug_frame && bytes.length >= sizeof offsets) {
        memcpy(offsets, bytes.data, sizeof offsets);
        words[0] = record + RECORD_RANGE + (uint64_t)offsets[0];
        words[1] = (uint32_t)offsets[1];
    }
    return (struct cfi_range){words[0], words[0] + words[1]};
}

struct whereabouts {
    enum { IS_UNDEFINED, IS_KEPT, IS_SAVED, IS_ELSEWHERE } kind;
    int32_t offset; /* from the caller's stack pointer */
};

static struct whereabouts find_register(Dwarf_Frame *frame, int dwarf)
{
    Dwarf_Op room[3], *ops;
    size_t count;

    if (dwarf_frame_register(frame, dwarf, room, &ops, &count) != 0)
        return (struct whereabouts){IS_ELSEWHERE, 0};
    if (count == 0)
        return (struct whereabouts){ops ? IS_UNDEFINED : IS_KEPT, 0};
    if (count == 2 && ops[0].atom == DW_OP_call_frame_cfa && ops[1].atom == DW_OP_plus_uconst &&
        ops[1].number + MAX_OFFSET <= 2U * MAX_OFFSET)
        return (struct whereabouts){IS_SAVED, (int32_t)ops[1].number};
    return (struct whereabouts){IS_ELSEWHERE, 0};
}

static bool find_base(struct rule *rule, const struct arch *arch, Dwarf_Frame *frame)
{
    Dwarf_Op *ops;
    size_t count;

    if (dwarf_frame_cfa(frame, &ops, &count) != 0 || count != 1 || ops[0].atom != DW_OP_bregx ||
        ops[0].number2 > MAX_OFFSET)
        return false;
    rule->offset = (int32_t)ops[0].number2;
    while (rule->base < arch->register_count && arch->registers[rule->base].dwarf != ops[0].number)
        rule->base++;
    return rule->base < arch->register_count;
}

/* glibc's resolver for aarch64 leaves the two words that the stub has pushed out of its frame. */
static void include_pushed_words(struct rule *rule)
{
    rule->offset += ARCH_FRAME_RECORD;
    for (uint32_t i = 0; i < rule->saved_count; i++)
        rule->saved[i].offset -= ARCH_FRAME_RECORD;
}

/* A preserved register that the table does not mention has been left alone. */
static struct rule explain(const struct arch *arch, Dwarf_Frame *frame)
{
    const struct whereabouts pc = find_register(frame, dwarf_frame_info(frame, NULL, NULL, NULL));
    struct rule rule = {.kind = RULE_OFFSETS, .returns_by_link = pc.kind == IS_KEPT};

    if (pc.kind == IS_UNDEFINED)
        return (struct rule){.kind = RULE_ROOT};
    if (!find_base(&rule, arch, frame) || pc.kind == IS_ELSEWHERE ||
        (rule.returns_by_link && !arch->link))
        return (struct rule){.kind = RULE_NONE};
    if (pc.kind == IS_SAVED)
        rule.saved[rule.saved_count++] = (struct saved_register){REGISTER_PC, pc.offset};
    for (unsigned number = 0; number < arch->register_count; number++) {
        if (!(arch->preserved & REGISTER_BIT(number)))
            continue;

        const struct whereabouts found = find_register(frame, arch->registers[number].dwarf);
        if (found.kind == IS_SAVED)
            rule.saved[rule.saved_count++] = (struct saved_register){number, found.offset};
        else if (found.kind != IS_ELSEWHERE)
            rule.kept |= REGISTER_BIT(number);
    }
    if (pc.kind == IS_SAVED && pc.offset == ARCH_WORD)
        include_pushed_words(&rule);
    return rule;
}

static struct rule rule_at(const struct cfi *cfi, uint64_t record, uint64_t address)
{
    const struct state *state = cfi->libdw;
    Dwarf_Frame *frame;

    (void)record;
    if (dwarf_cfi_addrframe(state->frames, address, &frame) != 0)
        return (struct rule){.kind = RULE_NONE};

    const struct rule rule = explain(cfi->arch, frame);
    free(frame);
    return rule;
}

const struct cfi_interpreter cfi_libdw = {open_frames, close_frames, range_of, rule_at, NULL};
