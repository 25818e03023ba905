#include "symbols/symtab.h"

#include "symbols/demangle.h"
#include "symbols/plt.h"
#include "symbols/ranges.h"

#include <inttypes.h>
#include <lzma.h>

enum {
    MAX_MINI_DEBUG_INFO = 256 << 20,
    MAX_NESTED = 8, /* how many symbols inside a function a search looks past */
    VERSION_HIDDEN = 0x8000,
};

/* One of the file's symbol tables. */
struct source {
    Elf *elf;
    Elf_Data *symbols, *versions;
    struct span strings;
};

static bool has_room(const struct symtab *table, size_t length)
{
    return length < UINT32_MAX - table->names.length;
}

/* Labels in assembly have no size. They count inside code, up to the end of their section. */
static bool bound_label(const struct source *source, const GElf_Sym *from, struct symbol *symbol)
{
    GElf_Shdr section;

    if (!gelf_getshdr(elf_getscn(source->elf, from->st_shndx), &section) ||
        !(section.sh_flags & SHF_EXECINSTR) || symbol->start - section.sh_addr >= section.sh_size)
        return false;
    symbol->size = section.sh_addr + section.sh_size - symbol->start;
    symbol->is_label = true;
    return true;
}

/* Tools mark places in code that are no functions: "$x" on aarch64, ".annobin_a.c" at Red Hat. */
static bool is_marker(const char *name)
{
    return name[0] == '$' || name[0] == '.';
}

static void add_symbol(struct symtab *table, const struct source *source, const GElf_Sym *from,
                       struct symbol symbol)
{
    switch (GELF_ST_TYPE(from->st_info)) {
    case STT_OBJECT:
        if (symbol.size > 0)
            ARRAY_PUSH(&table->of[SYMBOL_VARIABLE], symbol);
        break;
    case STT_FUNC:
    case STT_GNU_IFUNC:
    case STT_NOTYPE:
        if (symbol.size > 0 ||
            (!is_marker(table->names.data + symbol.name) && bound_label(source, from, &symbol)))
            ARRAY_PUSH(&table->of[SYMBOL_FUNCTION], symbol);
        break;
    }
}

/* In .symtab the present version is spelled name@@VERSION, and the others name@VERSION. */
static bool is_obsolete(const char *name, GElf_Versym version)
{
    const char *mark = strchr(name, '@');

    return (version & VERSION_HIDDEN) || (mark && mark[1] != '@');
}

static void add_source(struct symtab *table, const struct source *source)
{
    const uint32_t first_name = (uint32_t)table->names.length;
    uint32_t file = 0;
    GElf_Sym from;

    if (!has_room(table, source->strings.length))
        return;
    buffer_add(&table->names, source->strings);
    buffer_add_byte(&table->names, '\0');
    for (int i = 0; gelf_getsym(source->symbols, i, &from); i++) {
        GElf_Versym version = 0;

        if (GELF_ST_TYPE(from.st_info) == STT_FILE)
            file = from.st_name > 0 && from.st_name < source->strings.length
                       ? first_name + from.st_name
                       : 0;
        if (from.st_shndx == SHN_UNDEF || from.st_shndx == SHN_ABS || from.st_name == 0 ||
            from.st_name >= source->strings.length)
            continue;
        gelf_getversym(source->versions, i, &version);
        add_symbol(table, source, &from,
                   (struct symbol){.start = from.st_value,
                                   .size = from.st_size,
                                   .name = first_name + from.st_name,
                                   .file = GELF_ST_BIND(from.st_info) == STB_LOCAL ? file : 0,
                                   .binding = GELF_ST_BIND(from.st_info),
                                   .is_obsolete = is_obsolete(
                                       table->names.data + first_name + from.st_name, version)});
    }
}

static struct span contents(const Elf_Data *data)
{
    return data && data->d_buf ? (struct span){data->d_buf, data->d_size} : span_of("");
}

static void add_sections(struct symtab *table, Elf *elf)
{
    GElf_Shdr header, unused;

    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) ||
            (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
            continue;

        struct source source = {
            .elf = elf,
            .symbols = elf_getdata(section, NULL),
            .strings = contents(elf_getdata(elf_getscn(elf, header.sh_link), NULL)),
        };
        if (header.sh_type == SHT_DYNSYM)
            source.versions = elf_getdata(image_elf_section(elf, ".gnu.version", &unused), NULL);
        add_source(table, &source);
    }
}

static uint64_t dynamic_value(Elf_Data *dynamic, int64_t tag)
{
    GElf_Dyn entry;

    for (int i = 0; gelf_getdyn(dynamic, i, &entry) && entry.d_tag != DT_NULL; i++)
        if (entry.d_tag == tag)
            return entry.d_un.d_val;
    return 0;
}

/* The loader's tables have no sizes, but each ends where the next begins. */
static Elf_Data *dynamic_table(const struct image *image, Elf *elf, Elf_Data *dynamic, int64_t tag,
                               Elf_Type type)
{
    static const int64_t tables[] = {DT_SYMTAB, DT_STRTAB,  DT_HASH, DT_GNU_HASH, DT_VERSYM,
                                     DT_VERDEF, DT_VERNEED, DT_RELA, DT_JMPREL};
    const uint64_t start = dynamic_value(dynamic, tag);
    const GElf_Phdr *segment = image_segment_at(image, start);

    if (start == 0 || !segment)
        return NULL;

    uint64_t end = segment->p_vaddr + segment->p_filesz;
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        const uint64_t other = dynamic_value(dynamic, tables[i]);

        if (other > start && other < end)
            end = other;
    }
    return elf_getdata_rawchunk(elf, (int64_t)(start - segment->p_vaddr + segment->p_offset),
                                (size_t)(end - start), type);
}

/* The loader's view, which also serves a file without section headers. */
static struct source dynamic_source(const struct image *image, Elf *elf)
{
    const GElf_Phdr *segment = image_segment(image, PT_DYNAMIC);
    Elf_Data *dynamic = segment ? elf_getdata_rawchunk(elf, (int64_t)segment->p_offset,
                                                       (size_t)segment->p_filesz, ELF_T_DYN)
                                : NULL;

    return (struct source){
        .elf = elf,
        .symbols = dynamic_table(image, elf, dynamic, DT_SYMTAB, ELF_T_SYM),
        .versions = dynamic_table(image, elf, dynamic, DT_VERSYM, ELF_T_HALF),
        .strings = contents(dynamic_table(image, elf, dynamic, DT_STRTAB, ELF_T_BYTE)),
    };
}

uint64_t symtab_find_export(const struct image *image, const char *name)
{
    struct image_elf handle = image_elf_begin(image);
    Elf *elf = handle.elf;
    const struct source source = dynamic_source(image, elf);
    const struct span wanted = {name, strlen(name) + 1};
    uint64_t address = 0;
    GElf_Sym symbol;

    for (int i = 0; address == 0 && gelf_getsym(source.symbols, i, &symbol); i++)
        if (symbol.st_shndx != SHN_UNDEF &&
            span_equal(span_head(span_skip(source.strings, symbol.st_name), wanted.length), wanted))
            address = symbol.st_value;
    image_elf_end(&handle);
    return address;
}

static bool decompress(struct span packed, struct buffer *out)
{
    lzma_stream stream = LZMA_STREAM_INIT;
    lzma_ret status = lzma_stream_decoder(&stream, MAX_MINI_DEBUG_INFO, 0);

    stream.next_in = (const uint8_t *)packed.data;
    stream.avail_in = packed.length;
    while (status == LZMA_OK && out->length < MAX_MINI_DEBUG_INFO) {
        stream.avail_out = out->length + packed.length;
        stream.next_out = (uint8_t *)buffer_reserve(out, stream.avail_out);
        status = lzma_code(&stream, LZMA_FINISH);
        buffer_resize(out, (size_t)stream.total_out);
    }
    lzma_end(&stream);
    return status == LZMA_STREAM_END;
}

/* MiniDebugInfo is a compressed ELF file that holds the symbols which were stripped. */
static void add_mini_debug_info(struct symtab *table, Elf *elf)
{
    GElf_Shdr header;
    Elf_Scn *section = image_elf_section(elf, ".gnu_debugdata", &header);
    struct buffer file = {0};

    if (section && decompress(contents(elf_getdata(section, NULL)), &file)) {
        Elf *inner = elf_memory(file.data, file.length);

        add_sections(table, inner);
        elf_end(inner);
    }
    buffer_free(&file);
}

static void add_stub(struct symtab *table, const struct plt_stub *stub, struct span callee)
{
    char *name = memory_format("%.*s@plt", SPAN_ARGS(callee)); /* `callee` may be in the table */
    const struct span terminated = {name, strlen(name) + 1};

    if (has_room(table, terminated.length)) {
        ARRAY_PUSH(&table->of[SYMBOL_FUNCTION],
                   (struct symbol){stub->start, stub->size, .name = (uint32_t)table->names.length});
        buffer_add(&table->names, terminated);
    }
    free(name);
}

static void add_stubs(struct symtab *table, Elf *elf)
{
    struct plt_stubs stubs = {0};
    struct symtab sorted = {0};

    plt_list(elf, &stubs);
    for (uint32_t i = 0; i < stubs.count; i++) {
        const struct plt_stub *stub = &stubs.items[i];

        if (stub->resolver && !sorted.names.data) {
            add_sections(&sorted, elf);
            symtab_sort(&sorted);
        }

        const struct symbol *resolver = symtab_find(&sorted, SYMBOL_FUNCTION, stub->resolver);
        if (stub->callee)
            add_stub(table, stub, span_of(stub->callee));
        else if (resolver)
            add_stub(table, stub, symtab_name(&sorted, resolver));
    }
    symtab_free(&sorted);
    ARRAY_FREE(&stubs);
}

void symtab_add_image(struct symtab *table, const struct image *image)
{
    struct image_elf handle = image_elf_begin(image);
    Elf *elf = handle.elf;

    if (elf_nextscn(elf, NULL)) {
        add_sections(table, elf);
        add_mini_debug_info(table, elf);
        add_stubs(table, elf);
    } else {
        const struct source source = dynamic_source(image, elf);

        add_source(table, &source);
    }
    image_elf_end(&handle);
}

/* The vdso's prefix is what tells its functions from those of the C library that call them. */
static size_t obscurity(const char *name)
{
    return span_starts_with(span_of(name), "__vdso_") ? 0 : 1 + strspn(name, "_");
}

/* Among aliases, people know `read` better than `__read`, and `free` better than `cfree`. */
static int compare_aliases(const struct symtab *table, const struct symbol *a,
                           const struct symbol *b)
{
    const char *a_name = symtab_name(table, a).data, *b_name = symtab_name(table, b).data;
    const int orders[] = {
        COMPARE(a->is_label, b->is_label),
        COMPARE(obscurity(a_name), obscurity(b_name)),
        COMPARE(a->binding == STB_LOCAL, b->binding == STB_LOCAL),
        COMPARE(a->is_obsolete, b->is_obsolete),
        COMPARE(a->binding == STB_WEAK, b->binding == STB_WEAK),
        COMPARE(strcspn(a_name, "@"), strcspn(b_name, "@")),
    };

    for (size_t i = 0; i < COUNT_OF(orders); i++)
        if (orders[i] != 0)
            return orders[i];
    return strcmp(a_name, b_name);
}

static int compare_symbols(const void *left, const void *right, void *table)
{
    const struct symbol *a = left, *b = right;

    return a->start != b->start ? COMPARE(a->start, b->start) : compare_aliases(table, a, b);
}

/* Drops aliases and the labels inside functions, and ends each other label at the next symbol. */
static void thin_out(struct symbol_list *list)
{
    uint32_t kept = 0;

    for (uint32_t i = 0; i < list->count; i++) {
        const struct symbol symbol = list->items[i];
        struct symbol *last = kept > 0 ? &list->items[kept - 1] : NULL;

        if (last && symbol.start - last->start < last->size) {
            if (symbol.start == last->start || (symbol.is_label && !last->is_label))
                continue;
            if (last->is_label)
                last->size = symbol.start - last->start;
        }
        list->items[kept++] = symbol;
    }
    list->count = kept;
}

void symtab_sort(struct symtab *table)
{
    for (size_t kind = 0; kind < SYMBOL_KIND_COUNT; kind++) {
        ARRAY_SORT(&table->of[kind], compare_symbols, table);
        thin_out(&table->of[kind]);
    }
}

void symtab_free(struct symtab *table)
{
    for (size_t kind = 0; kind < SYMBOL_KIND_COUNT; kind++)
        ARRAY_FREE(&table->of[kind]);
    buffer_free(&table->names);
}

const struct symbol *symtab_find(const struct symtab *table, enum symbol_kind kind,
                                 uint64_t address)
{
    const struct symbol_list *list = &table->of[kind];
    const uint32_t count = RANGES_UP_TO(list, address);

    for (uint32_t back = 1; back <= count && back <= MAX_NESTED; back++) {
        const struct symbol *symbol = &list->items[count - back];

        if (address - symbol->start < symbol->size)
            return symbol;
    }
    return NULL;
}

bool symtab_name_variable(const struct symtab *table, uint64_t address, struct buffer *name)
{
    const struct symbol *symbol = symtab_find(table, SYMBOL_VARIABLE, address);

    if (!symbol)
        return false;
    demangle(name, symtab_name(table, symbol));
    if (address > symbol->start)
        buffer_printf(name, "+0x%" PRIx64, address - symbol->start);
    return true;
}
