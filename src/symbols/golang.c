#include "symbols/golang.h"

#include "base/protobuf.h"

#define MAGIC_1_18 0xfffffff0U
#define MAGIC_1_20 0xfffffff1U

enum { FLAG_TOP_FRAME = 1, FLAG_WRITES_SP = 2 };

/* The runtime's pcHeader on a 64-bit machine. The last five fields are offsets from it. */
struct header {
    uint32_t magic;
    uint8_t padding[2], instruction_size, pointer_size;
    uint64_t function_count, file_count, text;
    uint64_t names, units, files, values, functions;
};

/* `functions` starts with one of these for each function, in order, and one for the end. */
struct entry {
    uint32_t start;  /* from `text` */
    uint32_t record; /* from `functions` */
};

/* Where things are in a function's record. */
enum { RECORD_NAME = 4, RECORD_FRAME_SIZES = 16, RECORD_FLAGS_1_18 = 37, RECORD_FLAGS_1_20 = 41 };

/* Gives zeroes for what is outside the table. */
static void copy_out(const struct golang_table *table, uint64_t offset, void *out, size_t size)
{
    const struct span bytes = span_skip(buffer_span(&table->bytes), (size_t)offset);

    memset(out, 0, size);
    if (bytes.length >= size)
        memcpy(out, bytes.data, size);
}

static struct header header_of(const struct golang_table *table)
{
    struct header header;

    copy_out(table, 0, &header, sizeof header);
    return header;
}

static uint32_t word_at(const struct golang_table *table, uint64_t offset)
{
    uint32_t word;

    copy_out(table, offset, &word, sizeof word);
    return word;
}

static struct entry entry_at(const struct golang_table *table, const struct header *header,
                             uint64_t index)
{
    struct entry entry;

    copy_out(table, header->functions + index * sizeof entry, &entry, sizeof entry);
    return entry;
}

/* Finding the table */

/* Where the runtime's moduledata, which starts with the table's address, has that of the code. */
enum { MODULE_FUNCTION_NAMES = 8, MODULE_FUNCTIONS_LENGTH = 112, MODULE_TEXT = 176 };

/* A file's data, and the relocations by which a PIE's pointers in it are set. */
struct data {
    const struct image *image;
    struct buffer relocations;
};

static bool is_header(const struct header *header)
{
    return (header->magic == MAGIC_1_18 || header->magic == MAGIC_1_20) &&
           header->padding[0] == 0 && header->padding[1] == 0 &&
           header->pointer_size == sizeof header->text && header->names >= sizeof *header &&
           header->names <= header->units && header->units <= header->files &&
           header->files <= header->values && header->values <= header->functions;
}

static uint64_t pointer_at(const struct data *data, uint64_t address)
{
    const Elf64_Rela *relocations = (const void *)data->relocations.data;
    uint64_t pointer = 0;

    for (size_t i = 0; i < data->relocations.length / sizeof *relocations; i++)
        if (relocations[i].r_offset == address)
            return (uint64_t)relocations[i].r_addend;
    image_read(data->image, address, &pointer, sizeof pointer);
    return pointer;
}

/* Takes the table if a moduledata at `module` points to one at `address`. */
static bool try_module(struct golang_table *table, const struct data *data, uint64_t module,
                       uint64_t address)
{
    struct header header;

    if (image_read(data->image, address, &header, sizeof header) != sizeof header ||
        !is_header(&header) ||
        pointer_at(data, module + MODULE_FUNCTION_NAMES) != address + header.names)
        return false;

    const uint64_t rest = pointer_at(data, module + MODULE_FUNCTIONS_LENGTH);
    table->text = pointer_at(data, module + MODULE_TEXT);
    image_load(data->image, address, header.functions + rest, &table->bytes);
    return true;
}

/* The table's address is followed by that of its names, which come right after its header. */
static bool may_be_module(uint64_t first, uint64_t second)
{
    return second - first >= sizeof(struct header) && second - first <= 2 * sizeof(struct header);
}

static bool search_relocations(struct golang_table *table, const struct data *data)
{
    const Elf64_Rela *rows = (const void *)data->relocations.data;

    for (size_t i = 1; i < data->relocations.length / sizeof *rows; i++)
        if (may_be_module((uint64_t)rows[i - 1].r_addend, (uint64_t)rows[i].r_addend) &&
            try_module(table, data, rows[i - 1].r_offset, (uint64_t)rows[i - 1].r_addend))
            return true;
    return false;
}

static bool search_segment(struct golang_table *table, const struct data *data,
                           const GElf_Phdr *segment)
{
    const uint64_t start = (segment->p_vaddr + 7) / 8 * 8;
    struct buffer bytes = {0};
    bool found = false;

    image_load(data->image, start, segment->p_filesz, &bytes);

    const uint64_t *words = (const void *)bytes.data;
    for (size_t i = 1; !found && i < bytes.length / sizeof *words; i++)
        found = may_be_module(words[i - 1], words[i]) &&
                try_module(table, data, start + (i - 1) * sizeof *words, words[i - 1]);
    buffer_free(&bytes);
    return found;
}

/*
 * An external linker merges the table's section into others, and since Go 1.26 the table does not
 * say where the code is. The runtime's own record of the module has both in every case.
 */
void golang_load(struct golang_table *table, const struct image *image)
{
    struct data data = {.image = image};
    GElf_Shdr section;

    if (!image_find_section(image, ".go.buildinfo", &section) &&
        !image_find_section(image, ".gopclntab", &section))
        return;
    if (!image_load_section(image, ".rela.dyn", &section, &data.relocations))
        image_load_section(image, ".rela", &section, &data.relocations);

    bool found = search_relocations(table, &data);
    for (uint32_t i = 0; !found && i < image->segments.count; i++)
        if (image->segments.items[i].p_type == PT_LOAD && (image->segments.items[i].p_flags & PF_W))
            found = search_segment(table, &data, &image->segments.items[i]);
    buffer_free(&data.relocations);
}

void golang_free(struct golang_table *table)
{
    buffer_free(&table->bytes);
}

/* Reading it */

/* Go's varints are protobuf's. Zero for a damaged one. */
static uint32_t take_varint(struct span *bytes)
{
    uint64_t value;

    if (protobuf_take_varint(bytes, &value) == PROTOBUF_WHOLE)
        return (uint32_t)value;
    *bytes = span_of("");
    return 0;
}

/* A run is a change of the value, in zigzag form, and the length of code that it holds for. */
static uint32_t value_at(struct span runs, uint64_t instruction)
{
    uint32_t value = UINT32_MAX;

    for (uint64_t end = 0; end <= instruction;) {
        const uint32_t change = take_varint(&runs);

        if (change == 0)
            return 0;
        value += change & 1 ? ~(change >> 1) : change >> 1;
        end += take_varint(&runs);
    }
    return value;
}

/* The number of entries that start at or below the offset. */
static uint64_t entries_up_to(const struct golang_table *table, const struct header *header,
                              uint64_t offset)
{
    uint64_t low = 0, high = header->function_count + 1;

    while (low < high) {
        const uint64_t middle = low + (high - low) / 2;

        if (entry_at(table, header, middle).start <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool golang_find(const struct golang_table *table, uint64_t address, struct golang_function *found)
{
    const struct header header = header_of(table);
    const struct span bytes = buffer_span(&table->bytes);
    const uint64_t count = entries_up_to(table, &header, address - table->text);

    if (count == 0 || count > header.function_count || header.instruction_size == 0)
        return false;

    const struct entry entry = entry_at(table, &header, count - 1);
    const uint64_t record = header.functions + entry.record;
    const uint32_t frame_sizes = word_at(table, record + RECORD_FRAME_SIZES);
    uint8_t flags;

    copy_out(table, record + (header.magic == MAGIC_1_18 ? RECORD_FLAGS_1_18 : RECORD_FLAGS_1_20),
             &flags, sizeof flags);
    *found = (struct golang_function){
        .name = span_skip(bytes, header.names + word_at(table, record + RECORD_NAME)).data,
        .start = table->text + entry.start,
        .end = table->text + entry_at(table, &header, count).start,
        .is_outermost = flags & FLAG_TOP_FRAME,
        .switches_stack = flags & FLAG_WRITES_SP,
    };
    found->frame_size = value_at(span_skip(bytes, header.values + frame_sizes),
                                 (address - found->start) / header.instruction_size);
    return frame_sizes != 0; /* C code that was linked in has none */
}
