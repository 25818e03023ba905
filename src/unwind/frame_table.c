#include "unwind/frame_table.h"

#include "symbols/ranges.h"

/* .debug_frame is not loaded, so it is given an address that nothing else has. */
#define DEBUG_FRAME_ADDRESS (UINT64_C(2) << 56)

#define DEBUG_FRAME_CIE UINT32_MAX

struct entry {
    uint64_t start;
    uint64_t record; /* the address of the function's FDE */
};

struct frame_table {
    struct cfi cfi;
    const struct cfi_interpreter *first, *last; /* to be tried; often the same */
    ARRAY(struct entry) entries;
};

/* The start of each record. */
struct record_header {
    uint32_t length;
    uint32_t common; /* leads to the CIE that an FDE shares with others; zero in a CIE */
};

/* The one layout of .eh_frame_hdr that linkers write. Pairs of offsets from it follow. */
struct index_header {
    char encodings[4];
    int32_t records;
    uint32_t count;
};

static struct frame_table *table_new(const struct image *image, const struct arch *arch,
                                     bool is_recorded, bool is_debug_frame)
{
    struct frame_table *table = memory_zeroed(1, sizeof *table);

    table->cfi = (struct cfi){.arch = arch, .is_debug_frame = is_debug_frame};
    table->last = &cfi_libdw;
#ifdef HAVE_LIBUNWIND
    if (arch == arch_host())
        table->last = &cfi_libunwind;
#endif
    table->first = is_recorded ? &cfi_libdw : table->last;
    table->first->open(&table->cfi, image);
    if (table->last != table->first)
        table->last->open(&table->cfi, image);
    return table;
}

void frame_table_free(struct frame_table *table)
{
    if (!table)
        return;
    table->first->close(&table->cfi);
    if (table->last != table->first)
        table->last->close(&table->cfi);
    buffer_free(&table->cfi.records);
    ARRAY_FREE(&table->entries);
    free(table);
}

static bool record_at(const struct frame_table *table, size_t offset, struct record_header *header)
{
    const struct span rest = span_skip(buffer_span(&table->cfi.records), offset);

    if (rest.length < sizeof *header)
        return false;
    memcpy(header, rest.data, sizeof *header);
    return header->length >= sizeof header->common &&
           header->length <= rest.length - sizeof header->length;
}

static void index_records(struct frame_table *table)
{
    struct record_header header;

    for (size_t at = 0; record_at(table, at, &header); at += sizeof header.length + header.length) {
        const uint64_t record = table->cfi.address + at;
        const uint64_t start = header.common ? table->last->range(&table->cfi, record).start : 0;

        if (start != 0)
            ARRAY_PUSH(&table->entries, (struct entry){start, record});
    }
    RANGES_SORT(&table->entries);
}

/* Takes the linker's index if there is one, and the address of the records with it. */
static void read_index(struct frame_table *table, const struct image *image)
{
    const GElf_Phdr *segment = image_segment(image, PT_GNU_EH_FRAME);
    struct buffer bytes = {0};
    struct index_header header;
    int32_t pair[2];

    if (segment)
        image_load(image, segment->p_vaddr, segment->p_filesz, &bytes);
    if (segment && bytes.length >= sizeof header &&
        span_starts_with(buffer_span(&bytes), "\x01\x1b\x03\x3b")) {
        const uint64_t base = segment->p_vaddr;

        memcpy(&header, bytes.data, sizeof header);
        table->cfi.address =
            base + offsetof(struct index_header, records) + (uint64_t)header.records;
        for (size_t at = sizeof header;
             at + sizeof pair <= bytes.length && table->entries.count < header.count;
             at += sizeof pair) {
            memcpy(pair, bytes.data + at, sizeof pair);
            ARRAY_PUSH(&table->entries,
                       (struct entry){base + (uint64_t)pair[0], base + (uint64_t)pair[1]});
        }
    }
    buffer_free(&bytes);
}

static struct frame_table *unless_empty(struct frame_table *table)
{
    if (table->entries.count > 0)
        return table;
    frame_table_free(table);
    return NULL;
}

struct frame_table *frame_table_from_eh_frame(const struct image *image, const struct arch *arch,
                                              bool is_recorded)
{
    struct frame_table *table = table_new(image, arch, is_recorded, false);
    GElf_Shdr section;

    read_index(table, image);
    if (image_find_section(image, ".eh_frame", &section)) {
        table->cfi.address = section.sh_addr;
        image_load(image, table->cfi.address, section.sh_size, &table->cfi.records);
    } else if (table->entries.count > 0) {
        image_load(image, table->cfi.address, UINT64_MAX, &table->cfi.records);
    }
    if (table->entries.count == 0)
        index_records(table);
    return unless_empty(table);
}

/* The two formats differ only in how a record refers to its CIE. */
static void convert_to_eh_frame(struct frame_table *table)
{
    struct record_header header;

    for (size_t at = 0; record_at(table, at, &header); at += sizeof header.length + header.length) {
        const uint32_t here = (uint32_t)(at + sizeof header.length);

        header.common = header.common == DEBUG_FRAME_CIE ? 0 : here - header.common;
        memcpy(table->cfi.records.data + at, &header, sizeof header);
    }
}

struct frame_table *frame_table_from_debug_frame(const struct image *image, const struct arch *arch,
                                                 bool is_recorded)
{
    GElf_Shdr section;

    if (!image_find_section(image, ".debug_frame", &section))
        return NULL;

    struct frame_table *table = table_new(image, arch, is_recorded, true);
    table->cfi.address = DEBUG_FRAME_ADDRESS;
    image_load_section(image, ".debug_frame", &section, &table->cfi.records);
    convert_to_eh_frame(table);
    index_records(table);
    return unless_empty(table);
}

/* The last that starts at or below the address, or NULL. */
static const struct entry *nearest_entry(const struct frame_table *table, uint64_t address)
{
    const uint32_t count = table ? RANGES_UP_TO(&table->entries, address) : 0;

    return count > 0 ? &table->entries.items[count - 1] : NULL;
}

struct cfi_range frame_table_range(struct frame_table *table, uint64_t address)
{
    const struct entry *entry = nearest_entry(table, address);
    struct cfi_range range = {0};

    if (entry)
        range = table->first->range(&table->cfi, entry->record);
    if (entry && (range.start != entry->start || range.end <= range.start))
        range = table->last->range(&table->cfi, entry->record);
    return range.start <= address && address < range.end ? range : (struct cfi_range){0};
}

struct rule frame_table_rule(struct frame_table *table, uint64_t address)
{
    const uint64_t record = nearest_entry(table, address)->record;
    const struct rule rule = table->first->rule(&table->cfi, record, address);

    if (rule.kind != RULE_NONE || table->last == table->first)
        return rule;
    return table->last->rule(&table->cfi, record, address);
}

bool frame_table_step(struct frame_table *table, uint64_t address, struct registers *registers,
                      struct word_reader stack)
{
    return table->last->step(&table->cfi, nearest_entry(table, address)->record, address, registers,
                             stack);
}
