#include "symbols/plt.h"

#include "arch/arch.h"
#include "base/map.h"
#include "symbols/image.h"

static const char *const stub_sections[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};

enum { STUB_ALIGNMENT = 8, LONGEST_STUB = 24 };

/* A stub is a jump through a slot, and the slot's relocation says where to. */
struct finder {
    Elf *elf;
    const struct arch *arch;
    struct plt_stubs *stubs;
    struct map stub_of_slot;
};

static void find_jumps(struct finder *finder, const char *section_name)
{
    GElf_Shdr header;
    const Elf_Data *data = elf_getdata(image_elf_section(finder->elf, section_name, &header), NULL);

    if (!data || !data->d_buf)
        return;

    const struct span section = {data->d_buf, data->d_size};
    const uint32_t first = finder->stubs->count;

    for (size_t at = 0; at < section.length; at += STUB_ALIGNMENT) {
        const uint64_t start = header.sh_addr + at;
        const struct arch_branch jump = finder->arch->jump_at(span_skip(section, at), start);
        struct plt_stub *last = finder->stubs->count > first ? &ARRAY_LAST(finder->stubs) : NULL;

        if (jump.kind != BRANCH_THROUGH_SLOT)
            continue;
        if (last && start - last->start < last->size)
            last->size = start - last->start;
        *map_slot(&finder->stub_of_slot, jump.operand) = finder->stubs->count;
        ARRAY_PUSH(
            finder->stubs,
            (struct plt_stub){.start = start,
                              .size = span_head(span_skip(section, at), LONGEST_STUB).length});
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
        if (GELF_R_SYM(relocation.r_info) == STN_UNDEF)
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

    finder.arch = gelf_getehdr(elf, &file) ? arch_of_machine(file.e_machine) : NULL;
    if (!finder.arch)
        return;
    for (size_t i = 0; i < COUNT_OF(stub_sections); i++)
        find_jumps(&finder, stub_sections[i]);
    for (Elf_Scn *section = NULL; stubs->count > 0 && (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA &&
            (header.sh_flags & SHF_ALLOC))
            name_stubs(&finder, elf_getdata(section, NULL), header.sh_link);
    map_free(&finder.stub_of_slot);
}
