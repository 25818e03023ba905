#include "export/pprof_code.h"

#include "base/protobuf.h"
#include "model/pprof.h"
#include "model/recording.h"

void pprof_code_init(struct pprof_code *code, const struct profile *profile, struct buffer *out)
{
    *code = (struct pprof_code){.profile = profile, .out = out};
    string_pool_init(&code->strings);
    trie_init(&code->chains);
    protobuf_add_bytes(out, PPROF_STRING, span_of(""));
}

void pprof_code_free(struct pprof_code *code)
{
    string_pool_free(&code->strings);
    ARRAY_FREE(&code->string_indexes);
    ARRAY_FREE(&code->mapping_ids);
    ARRAY_FREE(&code->functions);
    hash_free(&code->function_index);
    trie_free(&code->chains);
    ARRAY_FREE(&code->location_of_frame);
    ARRAY_FREE(&code->location_of_chain);
    ARRAY_FREE(&code->steps);
    buffer_free(&code->message);
    buffer_free(&code->line);
}

uint32_t pprof_code_text(struct pprof_code *code, const char *text)
{
    const uint32_t written = code->strings.strings.count;
    const uint32_t index = string_pool_add(&code->strings, span_of(text));

    if (index == written)
        protobuf_add_bytes(code->out, PPROF_STRING, code->strings.strings.items[index]);
    return index;
}

uint32_t pprof_code_string(struct pprof_code *code, string_id string)
{
    ARRAY_EXTEND(&code->string_indexes, (size_t)string + 1);
    if (code->string_indexes.items[string] == 0)
        code->string_indexes.items[string] =
            pprof_code_text(code, profile_text(code->profile, string));
    return code->string_indexes.items[string];
}

static uint32_t mapping_id(struct pprof_code *code, module_id module)
{
    const struct module *row = &code->profile->modules.items[module];
    struct buffer message = {0};

    ARRAY_EXTEND(&code->mapping_ids, (size_t)module + 1);
    if (module == NO_MODULE || code->mapping_ids.items[module] != 0)
        return code->mapping_ids.items[module];

    protobuf_add_number(&message, PPROF_MAPPING_ID, ++code->mapping_count);
    protobuf_add_number(&message, PPROF_MAPPING_START, row->start);
    protobuf_add_number(&message, PPROF_MAPPING_LIMIT, row->limit);
    protobuf_add_number(&message, PPROF_MAPPING_FILE_OFFSET, row->file_offset);
    protobuf_add_number(&message, PPROF_MAPPING_FILE, pprof_code_string(code, row->path));
    protobuf_add_number(&message, PPROF_MAPPING_BUILD_ID, pprof_code_string(code, row->build_id));
    /* Without these, pprof would name the addresses again from whatever file it finds. */
    for (uint32_t flag = PPROF_MAPPING_HAS_FUNCTIONS; flag <= PPROF_MAPPING_HAS_INLINES; flag++)
        protobuf_add_number(&message, flag, true);
    protobuf_add_message(code->out, PPROF_MAPPING, &message);
    buffer_free(&message);
    return code->mapping_ids.items[module] = code->mapping_count;
}

/* The system name carries the marks for what pprof has no field for. */
static uint32_t system_name(struct pprof_code *code, const struct frame *frame, bool is_outermost)
{
    const struct profile *profile = code->profile;
    const struct function *function = &profile->functions.items[frame->definition];
    struct buffer name = {0};

    buffer_add(&name, profile_span(profile, function->name));

    const size_t unmarked = name.length;
    if (function->file != EMPTY_STRING)
        buffer_printf(&name, MARK_DEFINED_IN "%s]",
                      function->file == frame->file ? "" : profile_text(profile, function->file));
    if (frame->of_interpreter)
        buffer_add_text(&name, MARK_INTERPRETER);
    if (is_outermost)
        buffer_add_text(&name, frame_kind_suffix(frame->kind));

    const uint32_t index = name.length > unmarked ? pprof_code_text(code, buffer_text(&name)) : 0;
    buffer_free(&name);
    return index;
}

static uint32_t function_id_of(struct pprof_code *code, const struct frame *frame,
                               bool is_outermost)
{
    const uint32_t written = code->functions.count;
    struct pprof_function_row row;

    row.name = pprof_code_string(code, code->profile->functions.items[frame->function].name);
    row.system_name = system_name(code, frame, is_outermost);
    row.file = pprof_code_string(code, frame->file);

    const uint32_t id = HASH_INTERN(&code->function_index, &code->functions, &row) + 1;
    if (id > written) {
        protobuf_add_number(&code->line, PPROF_FUNCTION_ID, id);
        protobuf_add_number(&code->line, PPROF_FUNCTION_NAME, row.name);
        protobuf_add_number(&code->line, PPROF_FUNCTION_SYSTEM_NAME, row.system_name);
        protobuf_add_number(&code->line, PPROF_FUNCTION_FILE, row.file);
        protobuf_add_message(code->out, PPROF_FUNCTION, &code->line);
    }
    return id;
}

/* Writes the frames that `stack` has beyond `caller` as one location. */
static uint32_t write_location(struct pprof_code *code, stack_id stack, stack_id caller)
{
    const struct trie_node *nodes = code->profile->stacks.nodes.items;
    const struct frame *leaf = profile_leaf(code->profile, stack);

    protobuf_add_number(&code->message, PPROF_LOCATION_ID, ++code->location_count);
    protobuf_add_number(&code->message, PPROF_LOCATION_MAPPING, mapping_id(code, leaf->module));
    protobuf_add_number(&code->message, PPROF_LOCATION_ADDRESS, leaf->address);
    for (; stack != caller; stack = nodes[stack].parent) {
        const struct frame *frame = profile_leaf(code->profile, stack);
        const uint32_t function = function_id_of(code, frame, nodes[stack].parent == caller);
        protobuf_add_number(&code->line, PPROF_LINE_FUNCTION, function);
        protobuf_add_number(&code->line, PPROF_LINE_NUMBER, frame->line);
        protobuf_add_message(&code->message, PPROF_LOCATION_LINE, &code->line);
    }
    protobuf_add_message(code->out, PPROF_LOCATION, &code->message);
    return code->location_count;
}

/* A transform may have left an inlined frame without the caller that it was inlined into. */
static bool shares_location_with_caller(const struct profile *profile, stack_id stack)
{
    const stack_id caller = profile->stacks.nodes.items[stack].parent;
    const struct frame *frame = profile_leaf(profile, stack);

    return frame->kind == FRAME_INLINED && caller != EMPTY_STACK &&
           profile_leaf(profile, caller)->address == frame->address &&
           profile_leaf(profile, caller)->module == frame->module;
}

/* Where the id of the location with the frames that `stack` has beyond `caller` is kept. */
static uint32_t *location_slot(struct pprof_code *code, stack_id stack, stack_id caller)
{
    const struct trie_node *nodes = code->profile->stacks.nodes.items;
    struct index_list *ids = &code->location_of_frame;
    uint32_t row = nodes[stack].key;

    if (nodes[stack].parent != caller) {
        ids = &code->location_of_chain;
        for (row = TRIE_ROOT; stack != caller; stack = nodes[stack].parent)
            row = trie_child(&code->chains, row, nodes[stack].key);
    }
    ARRAY_EXTEND(ids, (size_t)row + 1);
    return &ids->items[row];
}

static struct pprof_step find_step(struct pprof_code *code, stack_id stack)
{
    enum { MAX_LINES = 32 }; /* keeps a long chain of inlined calls linear */
    const struct trie_node *nodes = code->profile->stacks.nodes.items;
    stack_id outermost = stack;

    for (unsigned lines = 1;
         lines < MAX_LINES && shares_location_with_caller(code->profile, outermost); lines++)
        outermost = nodes[outermost].parent;

    const stack_id caller = nodes[outermost].parent;
    uint32_t *location = location_slot(code, stack, caller);
    if (*location == 0)
        *location = write_location(code, stack, caller);
    return (struct pprof_step){*location, caller};
}

void pprof_code_add_stack(struct pprof_code *code, stack_id stack, struct buffer *packed)
{
    ARRAY_EXTEND(&code->steps, (size_t)stack + 1);
    while (stack != EMPTY_STACK) {
        struct pprof_step *step = &code->steps.items[stack];
        if (step->location == 0)
            *step = find_step(code, stack);
        protobuf_add_varint(packed, step->location);
        stack = step->caller;
    }
}
