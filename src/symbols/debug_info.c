#include "symbols/debug_info.h"

#include "symbols/demangle.h"
#include "symbols/ranges.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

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

struct debug_info {
    Elf *elf;
    Dwarf *dwarf;
    ARRAY(struct unit) units;
    struct range_list ranges; /* made from the units, since clang writes no .debug_aranges */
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

static void index_units(struct debug_info *info)
{
    Dwarf_Die die, split;
    uint8_t type;

    for (Dwarf_CU *unit = NULL;
         dwarf_get_units(info->dwarf, unit, &unit, NULL, &type, &die, &split) == 0;) {
        const bool is_split = type == DW_UT_skeleton && split.addr;

        if (die.addr && add_ranges(&info->ranges, &die, info->units.count))
            ARRAY_PUSH(&info->units, (struct unit){.die = die, .contents = is_split ? split : die});
    }
    RANGES_SORT(&info->ranges);
}

struct debug_info *debug_info_open(const struct image *image)
{
    struct debug_info *info = memory_zeroed(1, sizeof *info);

    info->elf = image_elf(image);
    info->dwarf = info->elf ? dwarf_begin_elf(info->elf, DWARF_C_READ, NULL) : NULL;
    if (!info->dwarf) {
        debug_info_close(info);
        return NULL;
    }
    index_units(info);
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
    dwarf_end(info->dwarf);
    elf_end(info->elf);
    free(info);
}

/* Functions may be anywhere: in namespaces, in classes and in other functions. */
static void index_functions(struct unit *unit)
{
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
        if (tag != DW_TAG_inlined_subroutine && dwarf_child(&die, &next) == 0)
            ARRAY_PUSH(&pending, next);
    }
    ARRAY_FREE(&pending);
    RANGES_SORT(&unit->ranges);
    unit->is_indexed = true;
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;

    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static uint32_t number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;

    if (dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &value) != 0)
        return 0;
    return (uint32_t)value;
}

/* The entry that first declares what `die` is a copy or the definition of. */
static Dwarf_Die declaration_of(Dwarf_Die die)
{
    Dwarf_Attribute link;
    Dwarf_Die origin;

    for (int i = 0; i < MAX_ORIGINS; i++) {
        if ((!dwarf_attr(&die, DW_AT_abstract_origin, &link) &&
             !dwarf_attr(&die, DW_AT_specification, &link)) ||
            !dwarf_formref_die(&link, &origin))
            break;
        die = origin;
    }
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

static void set_position(struct place_frame *frame, struct unit *unit, const char *file,
                         uint32_t line)
{
    const char *folder = text_of(&unit->die, DW_AT_comp_dir);

    if (!file)
        return;
    frame->line = line;
    frame->file = file[0] != '/' && folder && folder[0] == '/'
                      ? memory_format("%s/%s", folder, file)
                      : memory_string(file);
}

static const char *call_file(struct unit *unit, Dwarf_Die *call)
{
    Dwarf_Files *files;
    size_t count;

    if (dwarf_getsrcfiles(&unit->contents, &files, &count) != 0)
        return NULL;
    return dwarf_filesrc(files, number_of(call, DW_AT_call_file), NULL, NULL);
}

/* Moves to the block or the inlined call inside `scope` that holds the address. */
static bool descend(Dwarf_Die *scope, uint64_t address)
{
    for (int end = dwarf_child(scope, scope); end == 0; end = dwarf_siblingof(scope, scope))
        if (dwarf_haspc(scope, address) > 0)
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
        set_position(&ARRAY_LAST(place), unit, call_file(unit, &scope),
                     number_of(&scope, DW_AT_call_line));
        ARRAY_PUSH(place, (struct place_frame){.name = function_name(unit, &scope)});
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
        add_inlined_calls(unit, unit->functions.items[function], address, place);
    }

    Dwarf_Line *row = dwarf_getsrc_die(&unit->die, address);
    int line;
    if (dwarf_lineno(row, &line) == 0)
        set_position(&ARRAY_LAST(place), unit, dwarf_linesrc(row, NULL, NULL), (uint32_t)line);
}
