#include "symbols/plt.h"

#include "base/map.h"
#include "symbols/image.h"

static const char *const stub_sections[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};

/* A stub is a jump through a slot, and the slot's relocation says where to. */
struct finder {
    Elf *elf;
    struct plt_stubs *stubs;
    struct map stub_of_slot;
};

static uint64_t signed_32(struct span bytes)
{
    uint32_t value = 0;

    for (size_t i = 0; i < sizeof value; i++)
        value |= (uint32_t)(unsigned char)bytes.data[i] << (8 * i);
    return (uint64_t)(int32_t)value;
}

/* Takes `jmp *slot(%rip)`, after an optional endbr64 and bnd. */
static bool take_jump(struct span *code, uint64_t *displacement)
{
    span_take_prefix(code, "\xf3\x0f\x1e\xfa");
    span_take_prefix(code, "\xf2");
    if (!span_take_prefix(code, "\xff\x25") || code->length < sizeof(int32_t))
        return false;
    *displacement = signed_32(*code);
    *code = span_skip(*code, sizeof(int32_t));
    return true;
}

static void find_jumps(struct finder *finder, const char *section_name)
{
    GElf_Shdr header;
    const Elf_Data *data = elf_getdata(image_elf_section(finder->elf, section_name, &header), NULL);

    if (!data || !data->d_buf)
        return;

    const struct span section = {data->d_buf, data->d_size};
    for (size_t at = 0, size; at < section.length; at += size) {
        struct span code = span_skip(section, at);
        uint64_t displacement;
        const bool jumps = take_jump(&code, &displacement);

        size =
            jumps && span_starts_with(code, "\x66\x90") ? 8 : 16; /* a short stub ends in a nop */
        if (!jumps)
            continue;

        const uint64_t slot = header.sh_addr + (uint64_t)(code.data - section.data) + displacement;
        *map_slot(&finder->stub_of_slot, slot) = finder->stubs->count;
        ARRAY_PUSH(finder->stubs, (struct plt_stub){.start = header.sh_addr + at, .size = size});
    }
}

static const char *symbol_name(Elf *elf, size_t table, size_t index)
{
    Elf_Scn *section = elf_getscn(elf, table);
    GElf_Shdr header;
    GElf_Sym symbol;

    if (!gelf_getshdr(section, &header) ||
        !gelf_getsym(elf_getdata(section, NULL), (int)index, &symbol))
        return NULL;
    return elf_strptr(elf, header.sh_link, symbol.st_name);
}

static void name_stubs(const struct finder *finder, Elf_Data *relocations, size_t symbols)
{
    GElf_Rela relocation;

    for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
        const uint32_t index = map_get(&finder->stub_of_slot, relocation.r_offset);

        if (index == NO_INDEX)
            continue;

        struct plt_stub *stub = &finder->stubs->items[index];
        if (GELF_R_TYPE(relocation.r_info) == R_X86_64_IRELATIVE)
            stub->resolver = (uint64_t)relocation.r_addend;
        else
            stub->callee = symbol_name(finder->elf, symbols, GELF_R_SYM(relocation.r_info));
    }
}

void plt_list(Elf *elf, struct plt_stubs *stubs)
{
    struct finder finder = {.elf = elf, .stubs = stubs};
    GElf_Ehdr file;
    GElf_Shdr header;

    if (!gelf_getehdr(elf, &file) || file.e_machine != EM_X86_64)
        return;
    for (size_t i = 0; i < COUNT_OF(stub_sections); i++)
        find_jumps(&finder, stub_sections[i]);
    for (Elf_Scn *section = NULL; stubs->count > 0 && (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA &&
            (header.sh_flags & SHF_ALLOC))
            name_stubs(&finder, elf_getdata(section, NULL), header.sh_link);
    map_free(&finder.stub_of_slot);
}
