/*
 * libunwind interprets the tables. It is given the file's own addresses, so that what it says holds
 * in every process, and it is asked once for each address: see rule_at.
 */
#include "unwind/cfi.h"

#include <libunwind-ptrace.h>

/* libunwind exports this for libunwind-ptrace, but declares it in no public header. */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int search_unwind_table(unw_addr_space_t space, unw_word_t address, unw_dyn_info_t *table,
                        unw_proc_info_t *found, int need_unwind_info, void *context);

/* Where libunwind is told to look for its search table. */
#define SEARCH_TABLE_ADDRESS (UINT64_C(1) << 56)

/* Marks of the made-up values in rule_at. */
#define REGISTER_SHIFT 40
#define LOADED_FROM (UINT64_C(1) << 62)

/* What the accessors work on. */
struct request {
    const struct cfi *cfi;
    uint64_t record;
    struct registers registers;
    struct word_reader stack;
    bool is_parsing;
};

static bool read_records(const struct cfi *cfi, uint64_t address, unw_word_t *word)
{
    const uint64_t offset = address - cfi->address, size = cfi->records.length;
    unsigned char *bytes = (unsigned char *)word;

    if (offset + sizeof *word >= size + sizeof *word)
        return false;
    for (size_t i = 0; i < sizeof *word; i++)
        bytes[i] = offset + i < size ? (unsigned char)cfi->records.data[offset + i] : 0;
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
    else if (!read_records(request->cfi, address, word) && !request->is_parsing &&
             !request->stack.read(request->stack.context, address, word))
        return -UNW_EINVAL;
    return 0;
}

static int access_register(unw_addr_space_t space, unw_regnum_t dwarf, unw_word_t *value, int write,
                           void *context)
{
    const struct request *request = context;
    const struct arch *arch = request->cfi->arch;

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

static void open_space(struct cfi *cfi, const struct image *image)
{
    unw_accessors_t accessors = _UPT_accessors;

    (void)image;
    accessors.find_proc_info = find_procedure;
    accessors.access_mem = access_memory;
    accessors.access_reg = access_register;
    cfi->libunwind = unw_create_addr_space(&accessors, 0);
    if (!cfi->libunwind)
        memory_exhausted();
    unw_set_caching_policy(cfi->libunwind, UNW_CACHE_NONE);
}

static void close_space(struct cfi *cfi)
{
    unw_destroy_addr_space(cfi->libunwind);
}

static struct cfi_range range_of(const struct cfi *cfi, uint64_t record)
{
    struct request request = {.cfi = cfi, .record = record};
    unw_proc_info_t found = {0};

    find_procedure(cfi->libunwind, 0, &found, false, &request);
    return (struct cfi_range){found.start_ip, found.end_ip};
}

/* As unw_step: positive once the registers are the caller's, zero if there is no caller. */
static int step(const struct cfi *cfi, uint64_t record, uint64_t address,
                struct registers *registers, struct word_reader stack)
{
    struct request request = {cfi, record, *registers, stack, false};
    unw_cursor_t cursor;

    request.registers.value[REGISTER_PC] = address;

    int status = unw_init_remote(&cursor, cfi->libunwind, &request);
    if (status < 0 || (status = unw_step(&cursor)) <= 0)
        return status;
    registers->known = 0;
    for (unsigned number = 0; number < cfi->arch->register_count; number++)
        if ((number == REGISTER_SP || number == REGISTER_PC ||
             (cfi->arch->preserved & REGISTER_BIT(number))) &&
            unw_get_reg(&cursor, cfi->arch->registers[number].dwarf, &registers->value[number]) ==
                0)
            registers->known |= REGISTER_BIT(number);
    return status;
}

static bool step_by_expression(const struct cfi *cfi, uint64_t record, uint64_t address,
                               struct registers *registers, struct word_reader stack)
{
    return step(cfi, record, address, registers, stack) > 0;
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
        rule->saved[rule->saved_count++] = (struct saved_register){number, (int32_t)offset};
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
static struct rule rule_at(const struct cfi *cfi, uint64_t record, uint64_t address)
{
    struct registers registers = {.known = arch_all_registers(cfi->arch)};
    struct rule rule;

    for (uint64_t number = 0; number < MAX_REGISTERS; number++)
        registers.value[number] = made_up_register(number);

    const int status =
        step(cfi, record, address, &registers, (struct word_reader){read_made_up_stack, 0});
    if (status <= 0)
        return (struct rule){.kind = status == 0 ? RULE_ROOT : RULE_NONE};
    return explain(&rule, &registers) ? rule : (struct rule){.kind = RULE_EXPRESSION};
}

const struct cfi_interpreter cfi_libunwind = {open_space, close_space, range_of, rule_at,
                                              step_by_expression};
