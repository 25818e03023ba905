#include "sampler/site.h"

enum {
    ENTRY_CODE = 80, /* the calls of a program's entry code lie within this many bytes */
    MAX_FUNCTION_SCAN = 16384,
};

/* Where stacks begin, in C libraries that have no unwind tables there. */
static const char *const first_functions[] = {"_start", "_dl_start_user", "clone", "__clone", NULL};

/* Go's runtime leaves a goroutine in these, and works from the bottom of the thread's own stack. */
static const char *const first_go_functions[] = {"runtime.mcall", "runtime.morestack",
                                                 "runtime.systemstack", NULL};

/* Go's own stacks end here, but the interrupted code can be reached. */
#define GO_SIGNAL_HANDLER "runtime.sigtramp"

/* V8's built-in code keeps to the frame pointer, whichever piece has set it up. */
#define V8_BUILTIN_PREFIX "Builtins_"

static bool is_among(const char *name, const char *const *names)
{
    while (*names && strcmp(*names, name) != 0)
        names++;
    return *names != NULL;
}

static struct span read_code(const struct code *code, uint64_t address, char *bytes, size_t size)
{
    return (struct span){bytes, image_read(binary_image(code->binary), address, bytes, size)};
}

static struct span read_code_before(const struct code *code, uint64_t address,
                                    char bytes[static ARCH_CODE_AROUND])
{
    const GElf_Phdr *segment = image_segment_at(binary_image(code->binary), address - 1);
    const uint64_t available = segment ? address - segment->p_vaddr : 0;
    const size_t size = available < ARCH_CODE_AROUND ? (size_t)available : ARCH_CODE_AROUND;

    return read_code(code, address - size, bytes, size);
}

struct arch_prologue site_prologue(const struct code *code, uint64_t start, uint64_t end)
{
    char bytes[MAX_FUNCTION_SCAN];
    const size_t size = end - start < sizeof bytes ? (size_t)(end - start) : sizeof bytes;

    return arch_prologue(read_code(code, start, bytes, size));
}

struct arch_branch site_jump(const struct code *code, uint64_t address)
{
    char bytes[ARCH_CODE_AROUND];

    return arch_jump_at(read_code(code, address, bytes, sizeof bytes), address);
}

static struct frame_table *eh_frame(struct code *code)
{
    if (!code->has_read_eh_frame)
        code->eh_frame = frame_table_from_eh_frame(binary_image(code->binary));
    code->has_read_eh_frame = true;
    return code->eh_frame;
}

static struct frame_table *debug_frame(struct code *code)
{
    if (!code->has_read_debug_frame) {
        code->debug_frame = frame_table_from_debug_frame(binary_image(code->binary));
        if (!code->debug_frame && binary_debug_file(code->binary))
            code->debug_frame = frame_table_from_debug_frame(binary_debug_file(code->binary));
    }
    code->has_read_debug_frame = true;
    return code->debug_frame;
}

uint64_t site_tabled_function(struct code *code, uint64_t address)
{
    return frame_table_function(eh_frame(code), address);
}

static bool use_table(struct site *site, struct frame_table *table)
{
    site->function = frame_table_function(table, site->address);
    if (site->function == 0)
        return false;
    site->table = table;
    site->rule = frame_table_rule(table, site->address);
    return true;
}

static bool use_go_table(struct site *site, bool is_return)
{
    struct golang_function function;

    if (!golang_find(binary_golang(site->code->binary), site->address, &function) ||
        function.frame_size > INT32_MAX - ARCH_WORD)
        return false;
    site->function = function.start;
    if (is_among(function.name, first_go_functions) ||
        (function.is_outermost && strcmp(function.name, GO_SIGNAL_HANDLER) != 0)) {
        site->rule.kind = RULE_ROOT;
    } else if (function.switches_stack) {
        site->rule = rule_by_frame_pointer();
        site->rule.kind = RULE_NEW_STACK;
    } else {
        site->rule =
            is_return && function.frame_size > 0 ? rule_by_frame_pointer() : rule_without_frame(0);
        site->rule.base = ARCH_SP;
        site->rule.offset = (int32_t)function.frame_size + ARCH_WORD;
    }
    return true;
}

/* Not every linker describes its stubs. */
static bool use_stub(struct site *site, struct span after)
{
    if (arch_jump_at(after, site->address).kind != BRANCH_THROUGH_SLOT)
        return false;
    site->rule = rule_without_frame(0);
    site->evidence = EVIDENCE_MACHINE;
    return true;
}

/* The frame pointer will do, unless the function is seen not to keep one. */
static void use_symbols(struct site *site, bool is_return)
{
    struct binary *binary = site->code->binary;
    const struct symtab *symbols =
        site->is_provisional ? &(struct symtab){0} : binary_symbols(binary);
    const struct symbol *symbol = symtab_find(symbols, SYMBOL_FUNCTION, site->address);
    const struct span name = symbol ? symtab_name(symbols, symbol) : span_of("");
    const uint64_t past_entry = site->address - binary_image(binary)->header.e_entry;

    site->evidence = EVIDENCE_NONE;
    site->function = symbol ? symbol->start : 0;
    if (past_entry == 0 ||
        (is_return && (symbol ? is_among(name.data, first_functions) : past_entry < ENTRY_CODE))) {
        site->rule.kind = RULE_ROOT;
    } else if (!symbol || span_starts_with(name, V8_BUILTIN_PREFIX)) {
        site->rule = rule_by_frame_pointer();
    } else if (site_prologue(site->code, symbol->start, site->address).sets_frame_pointer) {
        site->rule = rule_by_frame_pointer();
        site->evidence = EVIDENCE_MACHINE;
    }
}

/* Some return addresses were put there by the kernel or by makecontext, and follow no call. */
static bool use_planted_address(struct site *site, uint64_t address, struct span before,
                                struct span after, bool is_return)
{
    if (arch_is_signal_return(is_return ? span_of("") : before, after))
        site->rule.kind = RULE_SIGNAL;
    else if (is_return && site->call.kind == BRANCH_NONE &&
             site_tabled_function(site->code, address) == address &&
             site_tabled_function(site->code, address - 1) == 0)
        site->rule.kind = RULE_ROOT;
    else
        return false;
    site->address = address;
    site->function = site_tabled_function(site->code, address);
    site->evidence = EVIDENCE_MACHINE;
    return true;
}

struct site site_examine(struct code *code, uint64_t address, bool is_return)
{
    struct site site = {.code = code, .address = address - is_return};
    char before_bytes[ARCH_CODE_AROUND], after_bytes[ARCH_CODE_AROUND];

    if (!code->binary) {
        site.rule = rule_by_frame_pointer();
        site.call.kind = BRANCH_COMPUTED;
        return site;
    }

    const struct span before = read_code_before(code, address, before_bytes);
    const struct span after = read_code(code, address, after_bytes, sizeof after_bytes);

    site.evidence = EVIDENCE_TABLE;
    if (is_return)
        site.call = arch_call_before(before, address);
    if (use_planted_address(&site, address, before, after, is_return) ||
        use_table(&site, eh_frame(code)) || (!is_return && use_stub(&site, after)) ||
        use_go_table(&site, is_return))
        return site;
    site.is_provisional = !binary_has_symbols_at_hand(code->binary);
    if (!site.is_provisional && use_table(&site, debug_frame(code)))
        return site;
    use_symbols(&site, is_return);

    const int return_offset = is_return ? -1 : arch_return_offset(before, after);
    if (return_offset >= 0 && site.rule.kind != RULE_ROOT) {
        site.rule = rule_without_frame(return_offset);
        site.evidence = EVIDENCE_MACHINE;
    }
    return site;
}
