#include "import/pprof/tables.h"

#include "import/build/symbol.h"
#include "model/pprof.h"
#include "model/recording.h"

#include <inttypes.h>

enum { BYTES_PER_FRAME = 64 };

static uint32_t find_row(const struct pprof_ids *ids, uint64_t id)
{
    return id - 1 < ids->in_step ? (uint32_t)(id - 1) : map_get(&ids->out_of_step, id);
}

/* False for an id that is taken. Zero should mean "none", but .NET's profilers give it out. */
static bool number_next_row(struct pprof_ids *ids, uint64_t id)
{
    const uint32_t row = ids->count++;

    if (id != 0 && find_row(ids, id) != NO_INDEX)
        return false;
    if (id - 1 == row && ids->in_step == row)
        ids->in_step++;
    else
        *map_slot(&ids->out_of_step, id) = row;
    return true;
}

static bool add_mapping(struct pprof_tables *tables, struct span message)
{
    uint64_t of[PPROF_MAPPING_BUILD_ID + 1];

    if (!protobuf_read_numbers(message, of, COUNT_OF(of)))
        return false;
    ARRAY_PUSH(&tables->mappings,
               (struct pprof_mapping){of[PPROF_MAPPING_START], of[PPROF_MAPPING_LIMIT],
                                      of[PPROF_MAPPING_FILE_OFFSET], of[PPROF_MAPPING_FILE],
                                      of[PPROF_MAPPING_BUILD_ID]});
    return number_next_row(&tables->mapping_ids, of[PPROF_MAPPING_ID]);
}

static bool add_function(struct pprof_tables *tables, struct span message)
{
    uint64_t of[PPROF_FUNCTION_FILE + 1];

    if (!protobuf_read_numbers(message, of, COUNT_OF(of)))
        return false;
    ARRAY_PUSH(&tables->functions,
               (struct pprof_function){of[PPROF_FUNCTION_NAME], of[PPROF_FUNCTION_SYSTEM_NAME],
                                       of[PPROF_FUNCTION_FILE], EMPTY_STRING});
    return number_next_row(&tables->function_ids, of[PPROF_FUNCTION_ID]);
}

static bool add_line(struct pprof_tables *tables, struct span message)
{
    uint64_t of[PPROF_LINE_NUMBER + 1];

    if (!protobuf_read_numbers(message, of, COUNT_OF(of)))
        return false;

    /* Java's profilers give native methods a negative line. */
    const uint64_t number = of[PPROF_LINE_NUMBER];
    ARRAY_PUSH(&tables->lines,
               (struct pprof_line){.function = of[PPROF_LINE_FUNCTION],
                                   .number = number <= UINT32_MAX ? (uint32_t)number : 0});
    return true;
}

static bool add_location(struct pprof_tables *tables, struct span message)
{
    struct protobuf_reader reader = protobuf_reader(message);
    struct pprof_location location = {.first_line = tables->lines.count};
    uint64_t id = 0;

    for (struct protobuf_field field; protobuf_next(&reader, &field);) {
        if (field.number == PPROF_LOCATION_ID)
            id = field.value;
        else if (field.number == PPROF_LOCATION_MAPPING)
            location.mapping = field.value;
        else if (field.number == PPROF_LOCATION_ADDRESS)
            location.address = field.value;
        else if (field.number == PPROF_LOCATION_LINE && !add_line(tables, field.bytes))
            return false;
    }
    location.has_functions = tables->lines.count > location.first_line;
    if (!location.has_functions)
        ARRAY_PUSH(&tables->lines, (struct pprof_line){0});
    location.line_count = tables->lines.count - location.first_line;
    ARRAY_PUSH(&tables->locations, location);
    ARRAY_PUSH(&tables->only_frames, NO_INDEX);
    return !reader.damaged && number_next_row(&tables->location_ids, id);
}

bool pprof_tables_add(struct pprof_tables *tables, const struct protobuf_field *field)
{
    switch (field->number) {
    case PPROF_STRING:
        ARRAY_PUSH(&tables->strings, profile_string(tables->profile, field->bytes));
        return true;
    case PPROF_MAPPING:
        return add_mapping(tables, field->bytes);
    case PPROF_FUNCTION:
        return add_function(tables, field->bytes);
    case PPROF_LOCATION:
        return add_location(tables, field->bytes);
    default:
        return true;
    }
}

string_id pprof_tables_string(struct pprof_tables *tables, uint64_t index)
{
    if (index >= tables->strings.count) {
        tables->missed |= index != 0;
        return EMPTY_STRING;
    }
    tables->expanded += profile_span(tables->profile, tables->strings.items[index]).length;
    return tables->expanded <= tables->allowed ? tables->strings.items[index] : EMPTY_STRING;
}

/* pprof itself takes a mapping that is not there for none. */
static module_id find_module(struct pprof_tables *tables, uint64_t id)
{
    const uint32_t row = find_row(&tables->mapping_ids, id);

    if (row == NO_INDEX)
        return NO_MODULE;

    const struct pprof_mapping *mapping = &tables->mappings.items[row];
    const struct module module = {
        .start = mapping->start,
        .limit = mapping->limit,
        .file_offset = mapping->file_offset,
        .path = pprof_tables_string(tables, mapping->file),
        .build_id = pprof_tables_string(tables, mapping->build_id),
    };
    return profile_module(tables->profile, &module);
}

/*
 * NULL for a line without one. Pyroscope's .NET profiler left out every function's id, and wrote
 * one function for each location, in the same order.
 */
static struct pprof_function *find_function(struct pprof_tables *tables, uint64_t id,
                                            uint32_t location)
{
    const struct pprof_ids *ids = &tables->function_ids;
    const bool go_by_place = ids->count == tables->locations.count && ids->in_step == 0 &&
                             ids->out_of_step.entries.count == 1 && find_row(ids, 0) != NO_INDEX;
    const uint32_t row = go_by_place ? location : find_row(ids, id);

    tables->missed |= row == NO_INDEX && id != 0;
    return row != NO_INDEX ? &tables->functions.items[row] : NULL;
}

static bool is_kernel(const struct profile *profile, module_id module)
{
    const struct span path = profile_span(profile, profile->modules.items[module].path);

    return span_starts_with(path, "[kernel") || span_ends_with(path, ".ko") ||
           span_starts_with(span_basename(path), "vmlinux");
}

static void name_address(const struct profile *profile, const struct frame_info *info,
                         struct buffer *name)
{
    const struct module *module = &profile->modules.items[info->module];
    struct span file = span_basename(profile_span(profile, module->path));

    if (span_take_prefix(&file, "["))
        span_take_until(&file, ']', &file);
    if (file.length && info->address != 0 && info->address >= module->start)
        buffer_printf(name, "[%.*s+0x%" PRIx64 "]", SPAN_ARGS(file),
                      info->address - module->start + module->file_offset);
    else if (file.length)
        buffer_printf(name, "[%.*s]", SPAN_ARGS(file));
    else if (info->address != 0)
        buffer_printf(name, "0x%" PRIx64, info->address);
    else
        buffer_add_text(name, NAME_UNKNOWN);
}

static frame_id make_unnamed_frame(struct profile *profile, struct frame_info info)
{
    struct buffer name = {0};

    name_address(profile, &info, &name);
    info.name = buffer_span(&name);

    const frame_id frame = profile_frame(profile, &info);
    buffer_free(&name);
    return frame;
}

/* Reads the marks of a system name. Other producers give a function only the file that has it. */
static void take_marks(struct pprof_tables *tables, struct span system_name,
                       struct frame_info *info)
{
    const enum frame_kind kind = frame_kind_take_suffix(&system_name);

    if (info->kind == FRAME_USER)
        info->kind = kind;
    if (!tables->is_recording) {
        info->defined_in = info->file;
        return;
    }
    info->of_interpreter = span_take_suffix(&system_name, MARK_INTERPRETER);

    struct span file = span_skip(system_name, info->name.length);
    if (span_take_prefix(&file, MARK_DEFINED_IN) && span_take_suffix(&file, "]"))
        info->defined_in = file.length ? profile_string(tables->profile, file) : info->file;
}

/* `info` has what the location tells, which may include the kind. */
static frame_id make_frame(struct pprof_tables *tables, struct pprof_function *function,
                           struct frame_info info)
{
    struct profile *profile = tables->profile;

    if (function) {
        info.name =
            pprof_tables_span(tables, function->name ? function->name : function->system_name);
        info.file = pprof_tables_string(tables, function->file);
        take_marks(tables, pprof_tables_span(tables, function->system_name), &info);
    }
    if (!function || info.name.length == 0)
        return make_unnamed_frame(profile, info);
    if (function->plain_name != EMPTY_STRING)
        info.name = profile_span(profile, function->plain_name);
    if (function->plain_name != EMPTY_STRING || tables->is_recording)
        return profile_frame(profile, &info);

    const frame_id id = symbol_frame(profile, info);
    const struct frame *frame = &profile->frames.items[id];
    if (frame->spelling == EMPTY_STRING && frame->kind == FRAME_USER)
        function->plain_name = profile->functions.items[frame->definition].name;
    return id;
}

static void make_frames(struct pprof_tables *tables, uint32_t row)
{
    struct pprof_location *location = &tables->locations.items[row];

    for (uint32_t i = 0; i < location->line_count; i++) {
        struct pprof_line *line = &tables->lines.items[location->first_line + i];
        struct frame_info info = {.module = find_module(tables, location->mapping),
                                  .address = location->address,
                                  .line = line->number};
        if (!tables->is_recording && is_kernel(tables->profile, info.module))
            info.kind = FRAME_KERNEL;
        else if (i + 1 < location->line_count)
            info.kind = FRAME_INLINED;
        line->frame = make_frame(
            tables, location->has_functions ? find_function(tables, line->function, row) : NULL,
            info);
    }
    location->has_frames = true;
    if (location->line_count == 1)
        tables->only_frames.items[row] = tables->lines.items[location->first_line].frame;
}

void pprof_tables_make_frames(struct pprof_tables *tables)
{
    for (uint32_t row = 0; row < tables->locations.count; row++) {
        struct pprof_location *location = &tables->locations.items[row];
        tables->missed = false;
        make_frames(tables, row);
        /* What is missing is reported by the first sample that needs it. */
        if (tables->missed) {
            location->has_frames = false;
            tables->only_frames.items[row] = NO_INDEX;
        }
    }
}

frame_id pprof_tables_only_frame(const struct pprof_tables *tables, uint64_t id)
{
    const uint32_t row = find_row(&tables->location_ids, id);

    return row == NO_INDEX ? NO_INDEX : tables->only_frames.items[row];
}

static uint32_t call_location(struct pprof_tables *tables, uint64_t id, stack_id *stack)
{
    struct profile *profile = tables->profile;
    const uint32_t row = find_row(&tables->location_ids, id);

    if (row == NO_INDEX) {
        tables->missed = true;
        *stack = profile_call(profile, *stack, span_of(NAME_UNKNOWN), FRAME_USER);
        return 1;
    }
    if (tables->only_frames.items[row] != NO_INDEX) {
        *stack = profile_stack(profile, *stack, tables->only_frames.items[row]);
        return 1;
    }

    const struct pprof_location *location = &tables->locations.items[row];
    if (!location->has_frames)
        make_frames(tables, row);
    tables->expanded += (uint64_t)location->line_count * BYTES_PER_FRAME;
    for (uint32_t i = location->line_count; i-- > 0 && tables->expanded <= tables->allowed;)
        *stack =
            profile_stack(profile, *stack, tables->lines.items[location->first_line + i].frame);
    return location->line_count;
}

uint32_t pprof_tables_call(struct pprof_tables *tables, const uint64_t *ids, uint32_t count,
                           stack_id *stack)
{
    stack_id caller = *stack;
    uint32_t depth = 0;

    while (count > 0)
        depth += call_location(tables, ids[--count], &caller);
    *stack = caller;
    return depth;
}

bool pprof_tables_have(const struct pprof_tables *tables, const struct protobuf_field *field)
{
    const struct pprof_ids *ids = field->number == PPROF_MAPPING    ? &tables->mapping_ids
                                  : field->number == PPROF_FUNCTION ? &tables->function_ids
                                                                    : &tables->location_ids;
    uint64_t of[PPROF_LOCATION_ID + 1]; /* all three have their id first */

    return protobuf_read_numbers(field->bytes, of, COUNT_OF(of)) && of[PPROF_LOCATION_ID] != 0 &&
           find_row(ids, of[PPROF_LOCATION_ID]) != NO_INDEX;
}

void pprof_tables_free(struct pprof_tables *tables)
{
    ARRAY_FREE(&tables->strings);
    ARRAY_FREE(&tables->mappings);
    ARRAY_FREE(&tables->functions);
    ARRAY_FREE(&tables->locations);
    ARRAY_FREE(&tables->lines);
    map_free(&tables->late_metrics);
    ARRAY_FREE(&tables->only_frames);
    map_free(&tables->mapping_ids.out_of_step);
    map_free(&tables->function_ids.out_of_step);
    map_free(&tables->location_ids.out_of_step);
}
