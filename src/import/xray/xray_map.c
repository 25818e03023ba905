#include "import/xray/xray_map.h"

#include "base/i18n.h"
#include "base/map.h"
#include "import/build/symbol.h"
#include "import/io/yaml_rows.h"
#include "symbols/binary.h"
#include "symbols/demangle.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

struct xray_map {
    struct import *import;
    const char *path;      /* NULL for an empty map */
    struct map name_of_id; /* from YAML */
    struct binary *program;
    ARRAY(uint64_t) addresses; /* in the program, from id 1 */
};

/* From YAML */

enum column { ID, NAME };

static void take_row(void *context, const struct yaml_row *row)
{
    struct xray_map *map = context;
    uint64_t id;

    if (yaml_rows_number(row->cells[ID], &id) && map_get(&map->name_of_id, id) == NO_INDEX)
        *map_slot(&map->name_of_id, id) =
            row->cells[NAME].length ? profile_string(map->import->profile, row->cells[NAME])
                                    : EMPTY_STRING;
}

static bool read_yaml(struct xray_map *map, int descriptor)
{
    static const char *const columns[] = {[ID] = "id", [NAME] = "function-name"};
    const struct yaml_table table = {columns, COUNT_OF(columns), take_row, map};
    const struct import_options options = {0};
    struct import import = *map->import;

    import.input = input_new(descriptor, span_of(""), map->path, &options, &import.profile->notes);
    bool usable = yaml_rows_read(&import, &table);
    if (input_failed(import.input))
        *import.error = *input_error(import.input);
    else if (usable && map->name_of_id.entries.count == 0)
        usable = FAIL(import.error,
                      _("%s is neither a program nor the output of llvm-xray extract"), map->path);
    input_free(import.input);
    close(descriptor);
    return usable;
}

/* From the program */

static uint64_t word_at(const char *bytes, size_t size)
{
    uint64_t word = 0;

    while (size-- > 0)
        word = word << 8 | (uint8_t)bytes[size];
    return word;
}

/* Before LLVM 11 the sleds of a position-independent program got their addresses when loaded. */
static void relocate(const struct image *image, const GElf_Shdr *section, struct buffer *sleds)
{
    struct buffer table = {0};
    GElf_Shdr header;

    if (image->header.e_ident[EI_CLASS] != ELFCLASS64 || sleds->length < sizeof(uint64_t) ||
        !image_load_section(image, ".rela.dyn", &header, &table))
        table.length = 0;
    for (size_t at = 0; at + sizeof(Elf64_Rela) <= table.length; at += sizeof(Elf64_Rela)) {
        const uint64_t offset = word_at(table.data + at, sizeof(uint64_t)) - section->sh_addr;
        if (offset <= sleds->length - sizeof(uint64_t))
            memcpy(sleds->data + offset, table.data + at + offsetof(Elf64_Rela, r_addend),
                   sizeof(uint64_t));
    }
    buffer_free(&table);
}

/*
 * A sled is four words: its address, its function's, and bytes of which the third is a version.
 * From version 2 an address counts from where it is stored. Functions are numbered as they come.
 */
static void number_functions(struct xray_map *map, struct span sleds, uint64_t base, size_t word)
{
    for (size_t at = 0; at + 4 * word <= sleds.length; at += 4 * word) {
        const bool is_relative = (uint8_t)sleds.data[at + 2 * word + 2] >= 2;
        uint64_t address = word_at(sleds.data + at + word, word);

        if (is_relative)
            address += base + at + word;
        if (word == sizeof(uint32_t))
            address = (uint32_t)address;
        if (map->addresses.count == 0 || ARRAY_LAST(&map->addresses) != address)
            ARRAY_PUSH(&map->addresses, address);
    }
}

static bool read_program(struct xray_map *map, int descriptor)
{
    struct image *image = image_adopt(descriptor, map->path);
    struct buffer sleds = {0};
    GElf_Shdr section;

    if (!image)
        return FAIL(map->import->error, _("%s is a damaged ELF file"), map->path);
    map->program = binary_adopt(image);
    if (image_load_section(image, "xray_instr_map", &section, &sleds)) {
        relocate(image, &section, &sleds);
        number_functions(map, buffer_span(&sleds), section.sh_addr,
                         image->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4);
    }
    buffer_free(&sleds);
    return map->addresses.count > 0 ||
           FAIL(map->import->error,
                _("%s has no xray_instr_map section: it was not built with -fxray-instrument"),
                map->path);
}

static bool read_map(struct xray_map *map)
{
    const int descriptor = open(map->path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    char magic[SELFMAG];

    if (descriptor < 0)
        return FAIL(map->import->error, _("cannot open %s: %s"), map->path, strerror(errno));
    if (pread(descriptor, magic, SELFMAG, 0) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0)
        return read_program(map, descriptor);
    return read_yaml(map, descriptor);
}

struct xray_map *xray_map_open(struct import *import)
{
    struct xray_map *map = memory_zeroed(1, sizeof *map);

    map->import = import;
    map->path = import->options->instr_map;
    if (!map->path || read_map(map))
        return map;
    xray_map_free(map);
    return NULL;
}

void xray_map_free(struct xray_map *map)
{
    if (!map)
        return;
    map_free(&map->name_of_id);
    ARRAY_FREE(&map->addresses);
    binary_free(map->program);
    free(map);
}

static void describe(struct xray_map *map, uint64_t address, struct frame_info *info,
                     struct buffer *name)
{
    struct profile *profile = map->import->profile;
    struct place place = {0};

    binary_describe(map->program, address, BINARY_NO_DEADLINE, &place);
    if (place.items[0].name)
        buffer_add_text(name, place.items[0].name);
    if (place.items[0].file)
        info->file = profile_string(profile, span_of(place.items[0].file));
    info->line = place.items[0].line;
    info->address = address;
    info->module = profile_module_named(profile, span_of(map->path));
    place_free(&place);
}

/* llvm-xray writes "@(address)" for a function that it could not name. */
static void add_name(struct buffer *name, struct span symbol)
{
    if (demangle_applies(symbol))
        demangle(name, symbol);
    else if (symbol.length > 0 && !span_starts_with(symbol, "@("))
        buffer_add(name, symbol);
}

static void note_no_name(const struct xray_map *map, bool is_listed)
{
    struct notes *notes = &map->import->profile->notes;

    if (!is_listed)
        notes_add(notes, NOTE_REMARK, _("%s lacks functions of the log: is it of another build?"),
                  map->path);
    else if (map->program)
        notes_add(notes, NOTE_REMARK, _("%s has no symbols for some functions"), map->path);
    else
        notes_add(notes, NOTE_REMARK,
                  _("%s lacks names: make it with llvm-xray extract --symbolize"), map->path);
}

frame_id xray_map_frame(struct xray_map *map, uint32_t function, struct span fallback)
{
    struct profile *profile = map->import->profile;
    const string_id listed = map_get(&map->name_of_id, function);
    const bool in_program = function - 1 < map->addresses.count;
    struct frame_info info = {0};
    struct buffer name = {0};

    if (in_program)
        describe(map, map->addresses.items[function - 1], &info, &name);
    else if (listed != NO_INDEX)
        add_name(&name, profile_span(profile, listed));
    if (name.length == 0)
        add_name(&name, fallback);
    if (name.length == 0 && map->path)
        note_no_name(map, in_program || listed != NO_INDEX);
    if (name.length == 0)
        buffer_printf(&name, "#%" PRIu32, function);
    info.name = buffer_span(&name);

    const frame_id frame = symbol_frame(profile, info);
    buffer_free(&name);
    return frame;
}
