/*
 * libunwind interprets the tables. It is given the file's own addresses, so that what it says holds
 * in every process, and it is asked once for each address: see frame_table_rule.
 */
#include "unwind/frame_table.h"

#include "symbols/ranges.h"

#include <libunwind-ptrace.h>

/* libunwind exports this for libunwind-ptrace, but declares it in no public header. */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int search_unwind_table(unw_addr_space_t space, unw_word_t address, unw_dyn_info_t *table,
                        unw_proc_info_t *found, int need_unwind_info, void *context);

/* Where libunwind is told to look for what has no address of its own. */
#define SEARCH_TABLE_ADDRESS (UINT64_C(1) << 56)
#define DEBUG_FRAME_ADDRESS (UINT64_C(2) << 56)

/* Marks of the made-up values in frame_table_rule. */
#define REGISTER_SHIFT 40
#define LOADED_FROM (UINT64_C(1) << 62)

#define DEBUG_FRAME_CIE UINT32_MAX

struct entry {
    uint64_t start;
    uint64_t record; /* the address of the function's FDE */
};

struct frame_table {
    const struct arch *arch;
    uint64_t address; /* of `records` */
    struct buffer records;
    ARRAY(struct entry) entries;
    unw_addr_space_t space;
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

/* What the accessors work on. */
struct request {
    const struct frame_table *table;
    uint64_t record;
    struct registers registers;
    struct word_reader stack;
    bool is_parsing;
};

static bool read_records(const struct frame_table *table, uint64_t address, unw_word_t *word)
{
    const uint64_t offset = address - table->address, size = table->records.length;
    unsigned char *bytes = (unsigned char *)word;

    if (offset + sizeof *word >= size + sizeof *word)
        return false;
    for (size_t i = 0; i < sizeof *word; i++)
        bytes[i] = offset + i < size ? (unsigned char)table->records.data[offset + i] : 0;
    return true;
}

static int access_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *word, int write,
                         void *context)
{
    static const int32_t matches_everything[] = {INT32_MIN, 0};
    const struct request *request = context;

    (void)space;
    if (write)
        return -UNW_EINVAL;
    *word = 0; /* will do for the address of an exception handler, which parsing asks for */
    if (address == SEARCH_TABLE_ADDRESS)
        memcpy(word, matches_everything, sizeof *word);
    else if (!read_records(request->table, address, word) && !request->is_parsing &&
             !request->stack.read(request->stack.context, address, word))
        return -UNW_EINVAL;
    return 0;
}

static int access_register(unw_addr_space_t space, unw_regnum_t dwarf, unw_word_t *value, int write,
                           void *context)
{
    const struct request *request = context;
    const struct arch *arch = request->table->arch;

    (void)space;
    for (unsigned number = 0; !write && number < arch->register_count; number++) {
        if (arch->registers[number].dwarf == dwarf && registers_has(&request->registers, number)) {
            *value = request->registers.value[number];
            return 0;
        }
    }
    return -UNW_EBADREG;
}

/* The record is chosen already, so libunwind gets a search table with that one entry. */
static int find_procedure(unw_addr_space_t space, unw_word_t address, unw_proc_info_t *found,
                          int need_unwind_info, void *context)
{
    struct request *request = context;
    unw_dyn_info_t table = {
        .end_ip = UINT64_MAX,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti = {.segbase = request->record, .table_len = 1, .table_data = SEARCH_TABLE_ADDRESS},
    };

    request->is_parsing = true;

    const int status =
        search_unwind_table(space, address, &table, found, need_unwind_info, request);
    request->is_parsing = false;
    return status;
}

static struct frame_table *table_new(const struct arch *arch)
{
    struct frame_table *table = memory_zeroed(1, sizeof *table);
    unw_accessors_t accessors = _UPT_accessors;

    table->arch = arch;
    accessors.find_proc_info = find_procedure;
    accessors.access_mem = access_memory;
    accessors.access_reg = access_register;
    table->space = unw_create_addr_space(&accessors, 0);
    if (!table->space)
        memory_exhausted();
    unw_set_caching_policy(table->space, UNW_CACHE_NONE);
    return table;
}

void frame_table_free(struct frame_table *table)
{
    if (!table)
        return;
    unw_destroy_addr_space(table->space);
    buffer_free(&table->records);
    ARRAY_FREE(&table->entries);
    free(table);
}

/* The range of code that the record describes; empty if it cannot be read. */
static unw_proc_info_t describe(const struct frame_table *table, uint64_t record)
{
    struct request request = {.table = table, .record = record};
    unw_proc_info_t found = {0};

    find_procedure(table->space, 0, &found, false, &request);
    return found;
}

static bool record_at(const struct frame_table *table, size_t offset, struct record_header *header)
{
    const struct span rest = span_skip(buffer_span(&table->records), offset);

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
        const uint64_t record = table->address + at;
        const uint64_t start = header.common ? describe(table, record).start_ip : 0;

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
        table->address = base + offsetof(struct index_header, records) + (uint64_t)header.records;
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

struct frame_table *frame_table_from_eh_frame(const struct image *image, const struct arch *arch)
{
    struct frame_table *table = table_new(arch);
    GElf_Shdr section;

    read_index(table, image);
    if (image_find_section(image, ".eh_frame", &section)) {
        table->address = section.sh_addr;
        image_load(image, table->address, section.sh_size, &table->records);
    } else if (table->entries.count > 0) {
        image_load(image, table->address, UINT64_MAX, &table->records);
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
        memcpy(table->records.data + at, &header, sizeof header);
    }
}

struct frame_table *frame_table_from_debug_frame(const struct image *image, const struct arch *arch)
{
    struct frame_table *table = table_new(arch);
    GElf_Shdr section;

    table->address = DEBUG_FRAME_ADDRESS;
    image_load_section(image, ".debug_frame", &section, &table->records);
    convert_to_eh_frame(table);
    index_records(table);
    return unless_empty(table);
}

static uint64_t nearest_record(const struct frame_table *table, uint64_t address)
{
    const uint32_t count = RANGES_UP_TO(&table->entries, address);

    return count > 0 ? table->entries.items[count - 1].record : 0;
}

uint64_t frame_table_function(struct frame_table *table, uint64_t address)
{
    const uint64_t record = table ? nearest_record(table, address) : 0;

    if (record == 0)
        return 0;

    const unw_proc_info_t found = describe(table, record);
    return found.start_ip <= address && address < found.end_ip ? found.start_ip : 0;
}

/* As unw_step: positive once the registers are the caller's, zero if there is no caller. */
static int step(struct frame_table *table, uint64_t address, struct registers *registers,
                struct word_reader stack)
{
    struct request request = {table, nearest_record(table, address), *registers, stack, false};
    unw_cursor_t cursor;

    request.registers.value[REGISTER_PC] = address;

    int status = unw_init_remote(&cursor, table->space, &request);
    if (status < 0 || (status = unw_step(&cursor)) <= 0)
        return status;
    registers->known = 0;
    for (unsigned number = 0; number < table->arch->register_count; number++)
        if ((number == REGISTER_SP || number == REGISTER_PC ||
             (table->arch->preserved & REGISTER_BIT(number))) &&
            unw_get_reg(&cursor, table->arch->registers[number].dwarf, &registers->value[number]) ==
                0)
            registers->known |= REGISTER_BIT(number);
    return status;
}

bool frame_table_step(struct frame_table *table, uint64_t address, struct registers *registers,
                      struct word_reader stack)
{
    return step(table, address, registers, stack) > 0;
}

static uint64_t made_up_register(uint64_t number)
{
    return (number + 1) << REGISTER_SHIFT;
}

static bool read_made_up_stack(void *unused, uint64_t address, uint64_t *word)
{
    (void)unused;
    *word = address + LOADED_FROM;
    return true;
}

/* False if the register is neither kept nor saved near the caller's stack pointer. */
static bool explain_register(struct rule *rule, const struct registers *caller, unsigned number)
{
    const uint64_t value = caller->value[number];
    const int64_t offset = (int64_t)(value - LOADED_FROM - caller->value[REGISTER_SP]);

    if (value == made_up_register(number))
        rule->kept |= REGISTER_BIT(number);
    else if (offset >= INT16_MIN && offset < 0)
        rule->saved[rule->saved_count++] =
            (struct saved_register){(uint8_t)number, (int16_t)offset};
    else
        return false;
    return true;
}

static bool explain(struct rule *rule, const struct registers *caller)
{
    const uint64_t base = (caller->value[REGISTER_SP] >> REGISTER_SHIFT) - 1;
    const uint64_t offset = caller->value[REGISTER_SP] - made_up_register(base);

    if (base == REGISTER_PC || base >= MAX_REGISTERS || offset > INT32_MAX)
        return false;
    *rule = (struct rule){RULE_OFFSETS, (unsigned)base, .offset = (int32_t)offset};
    for (unsigned number = 0; number < MAX_REGISTERS; number++)
        if (number != REGISTER_SP && (caller->known & REGISTER_BIT(number)) &&
            !explain_register(rule, caller, number))
            return false;
    return true;
}

/*
 * Takes one step on made-up values that tell where they came from: each register holds its own
 * number, and each word of memory its address. The rule can then be read off the result.
 */
struct rule frame_table_rule(struct frame_table *table, uint64_t address)
{
    struct registers registers = {.known = arch_all_registers(table->arch)};
    struct rule rule;

    for (uint64_t number = 0; number < MAX_REGISTERS; number++)
        registers.value[number] = made_up_register(number);

    const int status =
        step(table, address, &registers, (struct word_reader){read_made_up_stack, 0});
    if (status <= 0)
        return (struct rule){.kind = status == 0 ? RULE_ROOT : RULE_NONE};
    return explain(&rule, &registers) ? rule : (struct rule){.kind = RULE_EXPRESSION};
}
