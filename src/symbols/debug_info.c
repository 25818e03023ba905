#include "symbols/debug_info.h"

#include "base/i18n.h"
#include "symbols/debug_file.h"
#include "symbols/demangle.h"
#include "symbols/ranges.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <errno.h>

enum { MAX_ORIGINS = 8 };

/* A run of the code of a unit or of a function. */
struct range {
    uint64_t start, end;
    uint32_t owner;
};

struct range_list {
    struct range *items;
    uint32_t count, capacity;
};

struct die_list {
    Dwarf_Die *items;
    uint32_t count, capacity;
};

struct unit {
    Dwarf_Die die;
    Dwarf_Die contents; /* the same, unless they are in a .dwo file */
    bool is_indexed;
    struct die_list functions;
    struct range_list ranges;
};

struct dwarf_file {
    struct image_elf handle;
    Dwarf *dwarf;
    ARRAY(struct buffer) sections; /* those that were compressed */
};

struct debug_info {
    struct dwarf_file own, supplement;
    struct image *supplement_image;
    bool is_damaged, lacks_split_unit;
    ARRAY(struct unit) units;
    struct range_list ranges;
    struct buffer aranges; /* the section, until the units are indexed */
};

bool debug_info_is_in(const struct image *image)
{
    GElf_Shdr header;

    return image_find_section(image, ".debug_info", &header) ||
           image_find_section(image, ".zdebug_info", &header);
}

/* False if there were none. Linkers put the code that they discard at 0 or 1. */
static bool add_ranges(struct range_list *ranges, Dwarf_Die *die, uint32_t owner)
{
    const uint32_t before = ranges->count;
    Dwarf_Addr base, start, end;

    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        if (start > 1 && start < end)
            ARRAY_PUSH(ranges, (struct range){start, end, owner});
    return ranges->count > before;
}

static uint32_t owner_of(const struct range_list *ranges, uint64_t address)
{
    const uint32_t count = RANGES_UP_TO(ranges, address);

    if (count == 0 || address >= ranges->items[count - 1].end)
        return NO_INDEX;
    return ranges->items[count - 1].owner;
}

/* The header of a set in .debug_aranges, for 64-bit addresses. Pairs of start and length follow. */
struct __attribute__((packed)) arange_set {
    uint32_t length;
    uint16_t version;
    uint32_t unit;
    uint8_t address_size, segment_size;
    uint32_t padding;
};

/*
 * Takes the unit's set, if that is the next. It saves decoding the unit's abbreviations, which is
 * most of the work of opening a file. False if it had no ranges.
 */
static bool take_aranges(struct span *sets, Dwarf_Off unit, struct range_list *ranges,
                         uint32_t owner)
{
    const uint32_t before = ranges->count;
    struct arange_set set;
    uint64_t pair[2];

    if (sets->length < sizeof set)
        return false;
    memcpy(&set, sets->data, sizeof set);
    if (set.version != 2 || set.unit != unit || set.address_size != sizeof *pair ||
        set.segment_size != 0)
        return false;
    for (struct span rest =
             span_skip(span_take_head(sets, sizeof set.length + set.length), sizeof set);
         rest.length >= sizeof pair;) {
        memcpy(pair, span_take_head(&rest, sizeof pair).data, sizeof pair);
        if (pair[0] > 1 && pair[0] < pair[0] + pair[1])
            ARRAY_PUSH(ranges, (struct range){pair[0], pair[0] + pair[1], owner});
    }
    return ranges->count > before;
}

/* clang writes no .debug_aranges, so its units are asked. libdw opens the .dwo files that units
 * name. */
static void index_units(void *context)
{
    struct debug_info *info = context;
    struct span sets = buffer_span(&info->aranges);
    Dwarf_Die die, split;
    uint8_t type;
    int status;

    for (Dwarf_CU *unit = NULL; (status = dwarf_get_units(info->own.dwarf, unit, &unit, NULL, &type,
                                                          &die, &split)) == 0;) {
        const bool is_split = type == DW_UT_skeleton && split.addr;

        info->is_damaged |= !die.addr;
        info->lacks_split_unit |= type == DW_UT_skeleton && !is_split;
        if (die.addr && (take_aranges(&sets, dwarf_dieoffset(&die) - dwarf_cuoffset(&die),
                                      &info->ranges, info->units.count) ||
                         add_ranges(&info->ranges, &die, info->units.count)))
            ARRAY_PUSH(&info->units, (struct unit){.die = die, .contents = is_split ? split : die});
    }
    info->is_damaged |= status < 0;
    RANGES_SORT(&info->ranges);
}

/* Hands libelf the contents of the compressed sections. */
static void expand_sections(struct dwarf_file *file, const struct image *image)
{
    for (uint32_t i = 0; i < image->sections.count; i++) {
        const struct image_section *row = &image->sections.items[i];
        struct buffer bytes = {0};
        GElf_Shdr header;

        if (!(row->header.sh_flags & SHF_COMPRESSED))
            continue;

        Elf_Scn *section = image_elf_section(file->handle.elf, row->name, &header);
        Elf_Data *data = elf_getdata(section, NULL);
        const bool expanded = data && image_load_section(image, row->name, &header, &bytes);

        ARRAY_PUSH(&file->sections, bytes);
        if (!expanded)
            continue;
        header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
        gelf_update_shdr(section, &header);
        data->d_buf = bytes.data;
        data->d_size = bytes.length;
        data->d_type = ELF_T_BYTE;
    }
}

/* libdw would read and decompress these too, and they are often half of it all. */
static void hide_unused_sections(Elf *elf)
{
    static const char *const names[] = {".debug_loc",     ".debug_loclists", ".debug_macro",
                                        ".debug_macinfo", ".debug_aranges",  ".debug_pubnames"};
    GElf_Shdr header;

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        Elf_Scn *section = image_elf_section(elf, names[i], &header);

        header.sh_type = SHT_NOBITS;
        if (section)
            gelf_update_shdr(section, &header);
    }
}

static bool open_file(struct dwarf_file *file, const struct image *image)
{
    file->handle = image_elf_begin(image);
    if (!file->handle.elf)
        return false;
    hide_unused_sections(file->handle.elf);
    expand_sections(file, image);
    file->dwarf = dwarf_begin_elf(file->handle.elf, DWARF_C_READ, NULL);
    image_elf_detach(&file->handle);
    return file->dwarf != NULL;
}

static void close_file(struct dwarf_file *file)
{
    dwarf_end(file->dwarf);
    if (file->handle.elf)
        image_elf_end(&file->handle);
    for (uint32_t i = 0; i < file->sections.count; i++)
        buffer_free(&file->sections.items[i]);
    ARRAY_FREE(&file->sections);
}

/* Without its supplement the functions would have no names. */
static const char *open_files(struct debug_info *info, const struct image *image)
{
    if (!open_file(&info->own, image))
        return _("it is damaged");
    info->supplement_image = debug_file_find_supplement(image);
    if (!info->supplement_image)
        return errno == ENODATA ? NULL
                                : _("the file that dwz has moved a part of it to is missing");
    if (!open_file(&info->supplement, info->supplement_image))
        return _("it is damaged");
    dwarf_setalt(info->own.dwarf, info->supplement.dwarf);
    return NULL;
}

struct debug_info *debug_info_open(const struct image *image, const char **problem)
{
    if (!debug_info_is_in(image))
        return NULL;

    struct debug_info *info = memory_zeroed(1, sizeof *info);
    const struct owner owner = owner_of_user(image->status.st_uid);

    *problem = open_files(info, image);
    if (*problem) {
        debug_info_close(info);
        return NULL;
    }
    if (!image_load_section(image, ".debug_aranges", &(GElf_Shdr){0}, &info->aranges))
        buffer_clear(&info->aranges);
    owner_call(&owner, index_units, info);
    buffer_free(&info->aranges);
    if (info->is_damaged)
        *problem = _("it is damaged");
    else if (info->lacks_split_unit)
        *problem =
            _("its .dwo files are missing, or are in a .dwp file that this libdw cannot read");
    return info;
}

void debug_info_close(struct debug_info *info)
{
    if (!info)
        return;
    for (uint32_t i = 0; i < info->units.count; i++) {
        ARRAY_FREE(&info->units.items[i].functions);
        ARRAY_FREE(&info->units.items[i].ranges);
    }
    ARRAY_FREE(&info->units);
    ARRAY_FREE(&info->ranges);
    close_file(&info->own);
    close_file(&info->supplement);
    image_close(info->supplement_image);
    free(info);
}

static bool is_c(struct unit *unit)
{
    const int language = dwarf_srclang(&unit->contents);

    return language == DW_LANG_C89 || language == DW_LANG_C99 || language == DW_LANG_C11;
}

/* Functions may be in namespaces, in classes and in other functions. Most entries are in types. */
static bool may_hold_functions(int tag, bool in_c)
{
    switch (tag) {
    case DW_TAG_inlined_subroutine:
    case DW_TAG_call_site:
    case DW_TAG_GNU_call_site:
    case DW_TAG_array_type:
    case DW_TAG_subroutine_type:
        return false;
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
    case DW_TAG_enumeration_type:
        return !in_c;
    default:
        return true;
    }
}

static void index_functions(struct unit *unit)
{
    const bool in_c = is_c(unit);
    struct die_list pending = {0};
    Dwarf_Die next;

    ARRAY_PUSH(&pending, unit->contents);
    while (pending.count > 0) {
        Dwarf_Die die = pending.items[--pending.count];
        const int tag = dwarf_tag(&die);

        if (tag == DW_TAG_subprogram && add_ranges(&unit->ranges, &die, unit->functions.count))
            ARRAY_PUSH(&unit->functions, die);
        if (die.addr != unit->contents.addr && dwarf_siblingof(&die, &next) == 0)
            ARRAY_PUSH(&pending, next);
        if (may_hold_functions(tag, in_c) && dwarf_child(&die, &next) == 0)
            ARRAY_PUSH(&pending, next);
    }
    ARRAY_FREE(&pending);
    RANGES_SORT(&unit->ranges);
    unit->is_indexed = true;
}

/* Moves to the entry that `die` is a copy or the definition of. */
static bool follow_origin(Dwarf_Die *die)
{
    Dwarf_Attribute link;
    Dwarf_Die origin;
    uint32_t offset;

    if (!dwarf_attr(die, DW_AT_abstract_origin, &link) &&
        !dwarf_attr(die, DW_AT_specification, &link))
        return false;
    if (link.form == DW_FORM_ref_sup4) { /* libdw looks for it in the wrong file */
        memcpy(&offset, link.valp, sizeof offset);
        if (!dwarf_offdie(dwarf_getalt(dwarf_cu_getdwarf(die->cu)), offset, &origin))
            return false;
    } else if (!dwarf_formref_die(&link, &origin)) {
        return false;
    }
    *die = origin;
    return true;
}

/* The attribute of the entry or of its origins, or NULL. */
static Dwarf_Attribute *inherited(Dwarf_Die die, unsigned name, Dwarf_Attribute *attribute)
{
    for (int i = 0; i < MAX_ORIGINS; i++) {
        if (dwarf_attr(&die, name, attribute))
            return attribute;
        if (!follow_origin(&die))
            break;
    }
    return NULL;
}

static const char *text_of(const Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;

    return dwarf_formstring(inherited(*die, name, &attribute));
}

static uint32_t number_of(const Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;

    return dwarf_formudata(inherited(*die, name, &attribute), &value) == 0 ? (uint32_t)value : 0;
}

/* The entry that first declares what `die` is a copy or the definition of. */
static Dwarf_Die declaration_of(Dwarf_Die die)
{
    for (int i = 0; i < MAX_ORIGINS && follow_origin(&die); i++)
        continue;
    return die;
}

static const char *scope_name(Dwarf_Die *scope)
{
    const char *name = dwarf_diename(scope);

    switch (dwarf_tag(scope)) {
    case DW_TAG_namespace:
        return name ? name : "(anonymous namespace)";
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
        return name ? name : "{unnamed type}";
    default:
        return name;
    }
}

/* Appends "outer::inner::". Entries do not know their parents, so this descends from the unit. */
static void add_scopes(struct buffer *out, Dwarf_Die declaration)
{
    const Dwarf_Off offset = dwarf_dieoffset(&declaration);
    Dwarf_Die scope, next;

    if (!dwarf_diecu(&declaration, &scope, NULL, NULL))
        return;
    while (dwarf_child(&scope, &scope) == 0) {
        while (dwarf_siblingof(&scope, &next) == 0 && dwarf_dieoffset(&next) <= offset)
            scope = next;
        if (dwarf_dieoffset(&scope) >= offset)
            return;
        if (scope_name(&scope))
            buffer_printf(out, "%s::", scope_name(&scope));
    }
}

static bool has_scopes(struct unit *unit)
{
    const int language = dwarf_srclang(&unit->contents);

    return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_11 ||
           language == DW_LANG_C_plus_plus_14;
}

/* gcc gives no linkage name to a C++ function that no other file can call. */
static char *function_name(struct unit *unit, Dwarf_Die *function)
{
    const char *linkage = text_of(function, DW_AT_linkage_name);
    const char *plain = text_of(function, DW_AT_name);
    struct buffer name = {0};

    if (!linkage)
        linkage = text_of(function, DW_AT_MIPS_linkage_name);
    if (linkage && demangle_applies(span_of(linkage))) {
        demangle(&name, span_of(linkage));
    } else if (plain) {
        if (has_scopes(unit))
            add_scopes(&name, declaration_of(*function));
        buffer_add_text(&name, plain);
    }
    return name.data;
}

static char *whole_path(const struct unit *unit, const char *file)
{
    const char *folder = text_of(&unit->die, DW_AT_comp_dir);

    return file[0] != '/' && folder && folder[0] == '/' ? memory_format("%s/%s", folder, file)
                                                        : memory_string(file);
}

static void set_position(struct place_frame *frame, const struct unit *unit, const char *file,
                         uint32_t line)
{
    if (!file)
        return;
    frame->line = line;
    frame->file = whole_path(unit, file);
}

/* The file that an attribute names by its number in its own unit, or NULL. */
static const char *file_of(const Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Die unit;
    Dwarf_Files *files;
    Dwarf_Word number;
    Dwarf_Half version;
    size_t count;

    if (dwarf_formudata(inherited(*die, name, &attribute), &number) != 0 ||
        !dwarf_cu_die(attribute.cu, &unit, &version, NULL, NULL, NULL, NULL, NULL) ||
        (number == 0 && version < 5) || dwarf_getsrcfiles(&unit, &files, &count) != 0)
        return NULL;
    return dwarf_filesrc(files, number, NULL, NULL);
}

/* Units in different folders reach one header by different paths, so "." and ".." are resolved. */
static char *defining_file(const struct unit *unit, const Dwarf_Die *function)
{
    const char *file = file_of(function, DW_AT_decl_file);
    struct buffer plain = {0};

    if (!file)
        return NULL;

    char *path = whole_path(unit, file), *rest = path;
    for (const char *part; (part = strsep(&rest, "/"));) {
        const char *slash = span_find_last(buffer_span(&plain), '/');

        if (strcmp(part, "..") == 0) {
            buffer_resize(&plain, slash ? (size_t)(slash - plain.data) : 0);
        } else if (part[0] && strcmp(part, ".") != 0) {
            buffer_add_text(&plain, plain.length > 0 || !path[0] ? "/" : "");
            buffer_add_text(&plain, part);
        }
    }
    free(path);
    return plain.data;
}

/* The tag is much quicker to read than the addresses. */
static bool may_have_code(Dwarf_Die *die)
{
    const int tag = dwarf_tag(die);

    return tag != DW_TAG_formal_parameter && tag != DW_TAG_variable && tag != DW_TAG_call_site &&
           tag != DW_TAG_GNU_call_site;
}

/* Moves to the block or the inlined call inside `scope` that holds the address. */
static bool descend(Dwarf_Die *scope, uint64_t address)
{
    for (int end = dwarf_child(scope, scope); end == 0; end = dwarf_siblingof(scope, scope))
        if (may_have_code(scope) && dwarf_haspc(scope, address) > 0)
            return true;
    return false;
}

/* gcc may split a function and inline the part back. That "call" is at the function's own name. */
static bool is_own_part(Dwarf_Die *caller, Dwarf_Die *call)
{
    return declaration_of(*caller).addr == declaration_of(*call).addr &&
           number_of(call, DW_AT_call_line) == number_of(call, DW_AT_decl_line) &&
           number_of(call, DW_AT_call_column) == number_of(call, DW_AT_decl_column);
}

static void add_inlined_calls(struct unit *unit, Dwarf_Die caller, uint64_t address,
                              struct place *place)
{
    for (Dwarf_Die scope = caller; descend(&scope, address);) {
        if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine || is_own_part(&caller, &scope))
            continue;
        set_position(&ARRAY_LAST(place), unit, file_of(&scope, DW_AT_call_file),
                     number_of(&scope, DW_AT_call_line));
        ARRAY_PUSH(place, (struct place_frame){.name = function_name(unit, &scope),
                                               .defined_in = defining_file(unit, &scope)});
        caller = scope;
    }
}

void debug_info_describe(struct debug_info *info, uint64_t address, struct place *place)
{
    const uint32_t unit_index = owner_of(&info->ranges, address);

    if (unit_index == NO_INDEX)
        return;

    struct unit *unit = &info->units.items[unit_index];
    if (!unit->is_indexed)
        index_functions(unit);

    const uint32_t function = owner_of(&unit->ranges, address);
    if (function != NO_INDEX) {
        if (!place->items[0].name)
            place->items[0].name = function_name(unit, &unit->functions.items[function]);
        place->items[0].defined_in = defining_file(unit, &unit->functions.items[function]);
        add_inlined_calls(unit, unit->functions.items[function], address, place);
    }

    Dwarf_Line *row = dwarf_getsrc_die(&unit->die, address);
    int line;
    if (dwarf_lineno(row, &line) == 0)
        set_position(&ARRAY_LAST(place), unit, dwarf_linesrc(row, NULL, NULL), (uint32_t)line);
}
