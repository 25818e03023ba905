#include "unwind/location.h"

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

static struct span read_code(const struct code_file *file, uint64_t address, char *bytes,
                             size_t size)
{
    return (struct span){bytes, image_read(binary_image(file->binary), address, bytes, size)};
}

/* The code on both sides of an address, as far as its segment goes. */
struct surroundings {
    struct span before, after;
    char bytes[2 * ARCH_CODE_AROUND];
};

static void read_around(const struct code_file *file, uint64_t address, struct surroundings *out)
{
    const GElf_Phdr *segment = image_segment_at(binary_image(file->binary), address - 1);
    const uint64_t available = segment ? address - segment->p_vaddr : 0;
    const size_t size = available < ARCH_CODE_AROUND ? (size_t)available : ARCH_CODE_AROUND;
    const struct span code = read_code(file, address - size, out->bytes, size + ARCH_CODE_AROUND);

    out->before = span_head(code, size);
    out->after = span_skip(code, size);
}

struct arch_prologue code_file_prologue(const struct code_file *file, uint64_t start, uint64_t end)
{
    char bytes[MAX_FUNCTION_SCAN];
    const size_t size = end - start < sizeof bytes ? (size_t)(end - start) : sizeof bytes;

    return file->arch->prologue(read_code(file, start, bytes, size));
}

struct arch_branch code_file_call(const struct code_file *file, uint64_t return_address)
{
    struct surroundings code;

    read_around(file, return_address, &code);
    return file->arch->call_before(code.before, return_address);
}

struct arch_branch code_file_jump(const struct code_file *file, uint64_t address)
{
    char bytes[ARCH_CODE_AROUND];

    return file->arch->jump_at(read_code(file, address, bytes, sizeof bytes), address);
}

static struct frame_table *eh_frame(struct code_file *file)
{
    if (!file->has_read_eh_frame)
        file->eh_frame =
            frame_table_from_eh_frame(binary_image(file->binary), file->arch, file->is_recorded);
    file->has_read_eh_frame = true;
    return file->eh_frame;
}

static struct frame_table *debug_frame(struct code_file *file)
{
    if (!file->has_read_debug_frame) {
        file->debug_frame =
            frame_table_from_debug_frame(binary_image(file->binary), file->arch, file->is_recorded);
        if (!file->debug_frame && binary_debug_file(file->binary))
            file->debug_frame = frame_table_from_debug_frame(binary_debug_file(file->binary),
                                                             file->arch, file->is_recorded);
    }
    file->has_read_debug_frame = true;
    return file->debug_frame;
}

uint64_t code_file_tabled_function(struct code_file *file, uint64_t address)
{
    return frame_table_range(eh_frame(file), address).start;
}

uint64_t code_file_function_end(struct code_file *file, uint64_t start)
{
    const struct cfi_range range = frame_table_range(eh_frame(file), start);
    struct golang_function function;

    if (range.start == start)
        return range.end;
    return golang_find(binary_golang(file->binary), start, &function) ? function.end : start;
}

static bool use_table(struct location *location, struct frame_table *table)
{
    location->function = frame_table_range(table, location->address).start;
    if (location->function == 0)
        return false;
    location->table = table;
    location->rule = frame_table_rule(table, location->address);
    return true;
}

/* With a link register, Go saves that at the bottom of the frame and the frame pointer below it. */
static struct rule go_rule(const struct arch *arch, int32_t frame_size, bool is_return)
{
    struct rule rule = rule_without_frame(arch, frame_size);

    if (frame_size > 0 && arch->link) {
        rule.returns_by_link = false;
        rule.saved[rule.saved_count++] = (struct saved_register){REGISTER_PC, -frame_size};
        rule.kept = 0;
    } else if (frame_size > 0 && is_return) {
        rule.saved[rule.saved_count++] = (struct saved_register){REGISTER_FP, -ARCH_FRAME_RECORD};
        rule.kept = 0;
    }
    return rule;
}

static bool use_go_table(struct location *location, bool is_return)
{
    struct golang_function function;

    if (!golang_find(binary_golang(location->file->binary), location->address, &function) ||
        function.frame_size > INT32_MAX - ARCH_WORD)
        return false;
    location->function = function.start;
    if (is_among(function.name, first_go_functions) ||
        (function.is_outermost && strcmp(function.name, GO_SIGNAL_HANDLER) != 0)) {
        location->rule.kind = RULE_ROOT;
    } else if (function.switches_stack) {
        location->rule = rule_by_frame_pointer(location->file->arch);
        location->rule.kind = RULE_NEW_STACK;
    } else {
        location->rule = go_rule(location->file->arch, (int32_t)function.frame_size, is_return);
    }
    return true;
}

/* Not every linker describes its stubs. */
static bool use_stub(struct location *location, struct span before, struct span after)
{
    if (location->file->arch->jump_at(after, location->address).kind != BRANCH_THROUGH_SLOT)
        return false;
    location->rule = rule_without_frame(location->file->arch,
                                        location->file->arch->return_offset(before, after));
    location->evidence = EVIDENCE_MACHINE;
    return true;
}

/* The frame pointer will do, unless the function is seen not to keep one. */
static void use_symbols(struct location *location, bool is_return)
{
    struct binary *binary = location->file->binary;
    const struct symtab *symbols =
        location->is_provisional ? &(struct symtab){0} : binary_symbols(binary);
    const struct symbol *symbol = symtab_find(symbols, SYMBOL_FUNCTION, location->address);
    const struct span name = symbol ? symtab_name(symbols, symbol) : span_of("");
    const uint64_t past_entry = location->address - binary_image(binary)->header.e_entry;

    location->evidence = EVIDENCE_NONE;
    location->function = symbol ? symbol->start : 0;
    if (past_entry == 0 ||
        (is_return && (symbol ? is_among(name.data, first_functions) : past_entry < ENTRY_CODE))) {
        location->rule.kind = RULE_ROOT;
    } else if (!symbol || span_starts_with(name, V8_BUILTIN_PREFIX)) {
        location->rule = rule_by_frame_pointer(location->file->arch);
    } else if (code_file_prologue(location->file, symbol->start, location->address)
                   .sets_frame_pointer) {
        location->rule = rule_by_frame_pointer(location->file->arch);
        location->evidence = EVIDENCE_MACHINE;
    }
}

/* Some return addresses were put there by the kernel or by makecontext, and follow no call. */
static bool use_planted_address(struct location *location, uint64_t address, struct span before,
                                struct span after, bool is_return)
{
    if (location->file->arch->is_signal_return(is_return ? span_of("") : before, after))
        location->rule.kind = RULE_SIGNAL;
    else if (is_return && location->call.kind == BRANCH_NONE &&
             code_file_tabled_function(location->file, address) == address &&
             code_file_tabled_function(location->file, address - 1) == 0)
        location->rule.kind = RULE_ROOT;
    else
        return false;
    location->address = address;
    location->function = code_file_tabled_function(location->file, address);
    location->evidence = EVIDENCE_MACHINE;
    return true;
}

static struct location examine(struct code_file *file, uint64_t address, bool is_return)
{
    struct location location = {.file = file, .address = address - is_return};
    struct surroundings code;

    read_around(file, address, &code);

    const struct span before = code.before, after = code.after;
    location.evidence = EVIDENCE_TABLE;
    if (is_return)
        location.call = file->arch->call_before(before, address);
    if (use_planted_address(&location, address, before, after, is_return))
        return location;
    if (use_table(&location, eh_frame(file))) {
        /* The table may give a stub an expression, which only libunwind evaluates. */
        if (location.rule.kind == RULE_NONE && !is_return)
            use_stub(&location, before, after);
        return location;
    }
    if ((!is_return && use_stub(&location, before, after)) || use_go_table(&location, is_return))
        return location;
    /* A recording can wait, and must unwind alike however fast its symbols come. */
    location.is_provisional = !file->is_recorded && !binary_has_symbols_at_hand(file->binary);
    if (!location.is_provisional && use_table(&location, debug_frame(file)))
        return location;
    use_symbols(&location, is_return);

    const int return_offset = is_return ? -1 : file->arch->return_offset(before, after);
    if (return_offset >= 0 && location.rule.kind != RULE_ROOT) {
        location.rule = rule_without_frame(file->arch, return_offset);
        location.evidence = EVIDENCE_MACHINE;
    }
    return location;
}

/* Generated code is taken to be called through a pointer. */
void locations_init(struct locations *locations)
{
    *locations = (struct locations){0};
    ARRAY_EXTEND(&locations->rows, GENERATED_LOCATION + 1);
    locations->rows.items[GENERATED_LOCATION] = (struct location){.call.kind = BRANCH_COMPUTED};
}

void locations_free(struct locations *locations)
{
    for (uint32_t i = 0; i < locations->files.count; i++) {
        struct code_file *file = locations->files.items[i];

        if (!file)
            continue;
        frame_table_free(file->eh_frame);
        frame_table_free(file->debug_frame);
        map_free(&file->locations);
        free(file);
    }
    ARRAY_FREE(&locations->files);
    ARRAY_FREE(&locations->rows);
}

static struct code_file *file_of(struct locations *locations, const struct target *target,
                                 const struct mapping *mapping)
{
    if (mapping->file >= locations->files.count)
        ARRAY_EXTEND(&locations->files, (size_t)mapping->file + 1);

    struct code_file **file = &locations->files.items[mapping->file];
    if (!*file) {
        *file = memory_zeroed(1, sizeof **file);
        **file = (struct code_file){target->arch, mapping->binary,
                                    .is_recorded = target_is_recorded(target)};
    }
    return *file;
}

location_id locations_at(struct locations *locations, const struct target *target,
                         const struct mapping *mapping, uint64_t address, bool is_return)
{
    if (!mapping->binary)
        return GENERATED_LOCATION;

    struct code_file *file = file_of(locations, target, mapping);
    const uint64_t in_file = address - mapping->bias;
    location_id *slot = map_slot(&file->locations, in_file << 1 | is_return);

    if (*slot == NO_INDEX ||
        (locations->rows.items[*slot].is_provisional && binary_has_symbols_at_hand(file->binary))) {
        *slot = locations->rows.count;
        ARRAY_PUSH(&locations->rows, examine(file, in_file, is_return));
    }
    return *slot;
}

struct span location_symbol(const struct location *location)
{
    const struct symtab *symbols = location->file ? binary_symbols(location->file->binary) : NULL;
    const struct symbol *symbol =
        symbols ? symtab_find(symbols, SYMBOL_FUNCTION, location->address) : NULL;

    return symbol ? symtab_name(symbols, symbol) : span_of("");
}
