/*
 * The Firefox Profiler's processed JSON, as samply and the profiler itself save it. samply leaves
 * addresses, which are named from the libraries on this machine that have the same build id.
 */
#include "base/i18n.h"
#include "base/map.h"
#include "base/owner.h"
#include "base/units.h"
#include "import/build/symbol.h"
#include "import/build/weights.h"
#include "import/firefox/firefox_tables.h"
#include "symbols/binary.h"

#include <sys/stat.h>

/* From version 71 on, flags say which columns of a row have a value. */
enum { FRAME_IS_INLINED = 1, FRAME_HAS_ADDRESS = 2, FRAME_HAS_LINE = 16 };
enum { FUNC_FLAG_JS = 1, FUNC_HAS_RESOURCE = 4, FUNC_HAS_SOURCE = 8 };

/* A run of `calls`: a frame and those inlined into it, the outermost first. */
struct run {
    uint32_t first, count;
};

struct stack_row {
    stack_id stack;
    uint32_t depth;
};

/* One set of tables, as it is turned into the profile's stacks. */
struct stack_table {
    const struct firefox_tables *tables;
    ARRAY(struct run) runs; /* by frame; empty where no stack has it */
    ARRAY(struct stack_row) rows;
};

struct reader {
    struct import *import;
    struct firefox_tables shared; /* with the libraries of the whole file */
    ARRAY(struct firefox_tables) threads;
    int64_t cpu_unit; /* in nanoseconds; zero where it is no time */
    struct map binary_of_lib;
    ARRAY(struct binary *) binaries; /* NULL where a library is not on this machine */
    struct index_list calls;
    struct place place;
};

/* Reading */

static void parse_units(struct reader *reader, struct json *json)
{
    struct span unit;

    for (struct json_loop members = json_object(json); json_next(&members);)
        if (json_key_is(json, "threadCPUDelta") && json_string(json, &unit))
            reader->cpu_unit = span_is(unit, "ns") ? 1 : span_is(unit, "µs") ? NS_PER_US : 0;
}

static void parse_thread(struct reader *reader, struct json *json)
{
    struct firefox_tables thread = {.thread = {.pid = NO_TASK, .tid = NO_TASK}};

    for (struct json_loop members = json_object(json); json_next(&members);)
        firefox_tables_parse(&thread, json, reader->import->profile);
    if (json_whole(json))
        ARRAY_PUSH(&reader->threads, thread);
    else
        firefox_tables_free(&thread);
}

static void parse_file(struct reader *reader, struct json *json)
{
    for (struct json_loop members = json_object(json); json_next(&members);) {
        if (json_key_is(json, "threads")) {
            for (struct json_loop items = json_array(json); json_next(&items);)
                parse_thread(reader, json);
        } else if (json_key_is(json, "meta")) {
            for (struct json_loop inner = json_object(json); json_next(&inner);)
                if (json_key_is(json, "sampleUnits"))
                    parse_units(reader, json);
        } else if (json_key_is(json, "shared")) {
            for (struct json_loop inner = json_object(json); json_next(&inner);)
                firefox_tables_parse(&reader->shared, json, reader->import->profile);
        } else {
            firefox_tables_parse(&reader->shared, json, reader->import->profile);
        }
    }
}

/* Naming addresses */

/* With the rights of the profile's owner, who chose the path. */
static struct binary *open_binary(const struct import *import, const struct firefox_lib *lib)
{
    const char *sysroot = import->options->sysroot;
    struct stat status;
    const struct owner owner = fstat(input_descriptor(import->input), &status) == 0
                                   ? owner_of_user(status.st_uid)
                                   : (struct owner){0};
    char *path =
        memory_format("%s%s", sysroot ? sysroot : "", profile_text(import->profile, lib->path));
    struct image *image = image_adopt(owner_open(&owner, OWN_ROOT, path), path);

    free(path);
    if (image && strcmp(image->build_id, profile_text(import->profile, lib->build_id)) == 0 &&
        image_segment(image, PT_LOAD))
        return binary_adopt(image);
    if (image)
        image_close(image);
    return NULL;
}

static struct binary *binary_of(struct reader *reader, const struct firefox_lib *lib)
{
    struct profile *profile = reader->import->profile;
    uint32_t *row = map_slot(&reader->binary_of_lib, hash_pair(lib->path, lib->build_id));

    if (*row == NO_INDEX) {
        const bool is_file = span_starts_with(profile_span(profile, lib->path), "/");
        struct binary *binary =
            is_file && lib->build_id != EMPTY_STRING ? open_binary(reader->import, lib) : NULL;
        if (!binary && is_file)
            notes_add(&profile->notes, NOTE_REMARK,
                      _("%s is not on this machine in the build that was profiled, so its "
                        "functions have no names"),
                      profile_text(profile, lib->path));
        *row = reader->binaries.count;
        ARRAY_PUSH(&reader->binaries, binary);
    }
    return reader->binaries.items[*row];
}

/* An address counts from the library's first segment. False if nothing names it. */
static bool add_calls_at(struct reader *reader, const struct firefox_lib *lib, uint64_t address,
                         module_id module)
{
    struct profile *profile = reader->import->profile;
    struct binary *binary = binary_of(reader, lib);

    if (!binary)
        return false;
    binary_describe(binary, address + image_segment(binary_image(binary), PT_LOAD)->p_vaddr,
                    INT64_MAX, &reader->place);
    if (!reader->place.items[0].name)
        return false;
    for (uint32_t i = 0; i < reader->place.count; i++) {
        const struct place_frame *call = &reader->place.items[i];
        const struct frame_info info = {
            .name = span_of(call->name ? call->name : NAME_UNKNOWN),
            .kind = i > 0 ? FRAME_INLINED : FRAME_USER,
            .module = module,
            .file = call->file ? profile_string(profile, span_of(call->file)) : EMPTY_STRING,
            .line = call->line,
        };
        ARRAY_PUSH(&reader->calls, profile_frame(profile, &info));
    }
    return true;
}

/* Frames and stacks */

/* A column's value, unless the row has flags and this one is not among them. */
static int64_t flagged(const struct firefox_tables *tables, enum firefox_column column, int64_t row,
                       int64_t flags, int64_t flag)
{
    return flags == FIREFOX_NONE || flags & flag ? firefox_tables_get(tables, column, row)
                                                 : FIREFOX_NONE;
}

static string_id string_at(const struct reader *reader, const struct firefox_tables *tables,
                           int64_t index)
{
    const struct index_list *strings =
        tables->strings.count ? &tables->strings : &reader->shared.strings;

    return index >= 0 && index < strings->count ? strings->items[index] : EMPTY_STRING;
}

static const struct firefox_lib *lib_at(const struct reader *reader,
                                        const struct firefox_tables *tables, int64_t index)
{
    const struct firefox_tables *owner = tables->libs.count ? tables : &reader->shared;

    return index >= 0 && index < owner->libs.count ? &owner->libs.items[index] : NULL;
}

static string_id file_of(const struct reader *reader, const struct firefox_tables *tables,
                         int64_t func)
{
    const int64_t flags = firefox_tables_get(tables, FUNC_FLAGS, func);
    const int64_t source = flagged(tables, FUNC_SOURCE, func, flags, FUNC_HAS_SOURCE);

    return string_at(reader, tables,
                     source < 0 ? firefox_tables_get(tables, FUNC_FILE, func)
                                : firefox_tables_get(&reader->shared, SOURCE_FILE, source));
}

static void add_calls(struct reader *reader, const struct firefox_tables *tables, int64_t frame)
{
    struct profile *profile = reader->import->profile;
    const int64_t func = firefox_tables_get(tables, FRAMES_FUNC, frame);
    const int64_t flags = firefox_tables_get(tables, FRAMES_FLAGS, frame);
    const int64_t func_flags = firefox_tables_get(tables, FUNC_FLAGS, func);
    const int64_t address = flagged(tables, FRAMES_ADDRESS, frame, flags, FRAME_HAS_ADDRESS);
    const int64_t line = flagged(tables, FRAMES_LINE, frame, flags, FRAME_HAS_LINE);
    const int64_t resource = flagged(tables, FUNC_RESOURCE, func, func_flags, FUNC_HAS_RESOURCE);
    const struct firefox_lib *lib =
        lib_at(reader, tables, flagged(tables, FRAMES_LIB, frame, flags, FRAME_HAS_ADDRESS));
    struct frame_info info = {
        .name = profile_span(
            profile, string_at(reader, tables, firefox_tables_get(tables, FUNC_NAME, func))),
        .file = file_of(reader, tables, func),
        .line = line > 0 && line <= UINT32_MAX ? (uint32_t)line : 0,
    };

    lib = lib ? lib : lib_at(reader, tables, firefox_tables_get(tables, RESOURCE_LIB, resource));
    if (lib)
        info.module =
            profile_module(profile, &(struct module){.path = lib->path, .build_id = lib->build_id});
    if (lib && address >= 0 && span_starts_with(info.name, "0x") &&
        add_calls_at(reader, lib, (uint64_t)address, info.module))
        return;
    if (firefox_tables_get(tables, FUNC_IS_JS, func) > 0 ||
        (func_flags > 0 && func_flags & FUNC_FLAG_JS))
        info.kind = FRAME_SCRIPT;
    else if (firefox_tables_get(tables, FRAMES_INLINE_DEPTH, frame) > 0 ||
             (flags > 0 && flags & FRAME_IS_INLINED))
        info.kind = FRAME_INLINED;
    else if (lib && symbol_is_kernel_module(profile_span(profile, lib->path)))
        info.kind = FRAME_KERNEL;
    ARRAY_PUSH(&reader->calls, symbol_frame(profile, info));
}

/* A frame that the table lacks has the run after the last. */
static struct run *run_of(const struct stack_table *table, uint32_t stack)
{
    const int64_t frame = firefox_tables_get(table->tables, STACK_FRAME, stack);
    const uint32_t last = table->runs.count - 1;

    return &table->runs.items[frame >= 0 && frame < last ? frame : last];
}

/* Makes the frames that stacks have, in the order in which they lie in memory. */
static void make_runs(struct reader *reader, struct stack_table *table)
{
    ARRAY_EXTEND(&table->runs, (size_t)table->tables->columns[FRAMES_FUNC].count + 1);
    for (uint32_t stack = 0; stack < table->tables->columns[STACK_FRAME].count; stack++)
        run_of(table, stack)->count = 1;
    for (uint32_t frame = 0; frame < table->runs.count; frame++) {
        const uint32_t first = reader->calls.count;
        if (table->runs.items[frame].count > 0)
            add_calls(reader, table->tables, frame);
        table->runs.items[frame] = (struct run){first, reader->calls.count - first};
    }
}

/* The row of a stack's prefix, or NO_INDEX. */
static uint32_t prefix_of(const struct firefox_tables *tables, uint32_t row)
{
    const int64_t offset = firefox_tables_get(tables, STACK_PREFIX_OFFSET, row);
    const int64_t prefix =
        offset > 0 ? row - offset : firefox_tables_get(tables, STACK_PREFIX, row);

    return prefix >= 0 && prefix < row ? (uint32_t)prefix : NO_INDEX;
}

/* A row waits for its frame and its prefix, and then for what those lead to. */
static void look_ahead(const struct reader *reader, const struct stack_table *table, uint32_t row)
{
    enum { NEAR = 16, FAR = 32 };
    const uint32_t far = prefix_of(table->tables, row + FAR),
                   near = prefix_of(table->tables, row + NEAR);

    memory_prefetch(run_of(table, row + FAR));
    memory_prefetch(&reader->calls.items[run_of(table, row + NEAR)->first]);
    if (far < row)
        memory_prefetch(&table->rows.items[far]);
    if (near < row)
        trie_prefetch(&reader->import->profile->stacks, table->rows.items[near].stack);
}

/* A stack's prefix always comes before it. False past the limit of depth. */
static bool build_stacks(struct reader *reader, struct stack_table *table,
                         const struct firefox_tables *tables)
{
    table->tables = tables;
    table->runs.count = table->rows.count = 0;
    make_runs(reader, table);
    for (uint32_t row = 0; row < tables->columns[STACK_FRAME].count; row++) {
        const uint32_t prefix = prefix_of(tables, row);
        const struct run run = *run_of(table, row);
        struct stack_row made =
            prefix == NO_INDEX ? (struct stack_row){0} : table->rows.items[prefix];

        look_ahead(reader, table, row);
        for (uint32_t i = 0; i < run.count; i++)
            made.stack = profile_stack(reader->import->profile, made.stack,
                                       reader->calls.items[run.first + i]);
        made.depth += run.count;
        ARRAY_PUSH(&table->rows, made);
        if (!reader_check_depth(reader->import, made.depth))
            return false;
    }
    return true;
}

/* Samples */

/* Also gives the decimals with which its weights are kept. */
static metric_id metric_of(struct profile *profile, const struct firefox_tables *thread,
                           unsigned *scale)
{
    const struct span type = profile_span(profile, thread->weight_type);

    *scale = span_is(type, "tracing-ms") ? 0 : FIREFOX_SCALE;
    if (span_is(type, "tracing-ms"))
        return profile_metric(profile, span_of("time"), span_of(UNIT_NANOSECONDS));
    return span_is(type, UNIT_BYTES)
               ? profile_metric(profile, type, type)
               : profile_metric(profile, span_of("samples"), span_of(UNIT_COUNT));
}

static thread_id thread_of(struct profile *profile, const struct firefox_tables *tables)
{
    struct thread thread = tables->thread;

    if (thread.pid != NO_TASK)
        thread.process =
            profile_process(profile, &(struct process_row){.pid = thread.pid,
                                                           .generation = tables->process_generation,
                                                           .name = thread.process_name});
    return profile_thread(profile, &thread);
}

static void add_samples(struct reader *reader, const struct firefox_tables *thread,
                        const struct stack_table *table)
{
    struct profile *profile = reader->import->profile;
    const bool has_cpu = reader->cpu_unit > 0 && thread->columns[SAMPLE_CPU].count > 0;
    unsigned scale;
    const metric_id metric = metric_of(profile, thread, &scale);
    const metric_id cpu =
        has_cpu ? profile_metric(profile, span_of(METRIC_CPU), span_of(UNIT_NANOSECONDS))
                : NO_INDEX;
    struct sample sample = {.thread = thread_of(profile, thread), .observations = 1};
    int64_t time = 0;

    for (uint32_t row = 0; row < thread->columns[SAMPLE_STACK].count; row++) {
        const int64_t stack = firefox_tables_get(thread, SAMPLE_STACK, row);
        const int64_t used = firefox_tables_get(thread, SAMPLE_CPU, row);
        struct decimal weight = {1, 0};

        if (row < thread->columns[SAMPLE_WEIGHT].count)
            weight = number_shorten(
                (struct decimal){firefox_tables_get(thread, SAMPLE_WEIGHT, row), scale});
        if (row >= thread->columns[SAMPLE_TIME_DELTA].count)
            time = firefox_tables_get(thread, SAMPLE_TIME, row);
        else if (__builtin_add_overflow(time, firefox_tables_get(thread, SAMPLE_TIME_DELTA, row),
                                        &time))
            profile->overflowed = true;
        if (stack >= table->rows.count || weight.digits < 0) {
            notes_add(&profile->notes, NOTE_SKIPPED_RECORDS,
                      _("%s: a sample lacks its stack or its weight"),
                      input_name(reader->import->input));
            continue;
        }
        sample.start = time < 0 ? NO_TIME : time;
        sample.stack = stack < 0 ? EMPTY_STACK : table->rows.items[stack].stack;

        const sample_id id = profile_add_sample(profile, &sample);
        weights_add_decimal(profile, id, metric, weight);
        if (has_cpu && used > 0)
            profile_add_weight(
                profile, id, cpu,
                units_scale(used, reader->cpu_unit, units_power_of_ten(FIREFOX_SCALE)));
    }
}

static bool add_threads(struct reader *reader)
{
    struct stack_table table = {0};
    bool within_limits = true;

    for (uint32_t i = 0; within_limits && i < reader->threads.count; i++) {
        const struct firefox_tables *thread = &reader->threads.items[i];
        const struct firefox_tables *tables =
            reader->shared.columns[STACK_FRAME].count ? &reader->shared : thread;

        if (thread->columns[SAMPLE_STACK].count == 0)
            continue;
        within_limits = table.tables == tables || build_stacks(reader, &table, tables);
        if (within_limits)
            add_samples(reader, thread, &table);
    }
    ARRAY_FREE(&table.runs);
    ARRAY_FREE(&table.rows);
    return within_limits;
}

static bool read_firefox(struct import *import)
{
    struct reader reader = {.import = import};
    struct json *json = json_open(import);

    parse_file(&reader, json);
    const bool usable = json_close(json) && add_threads(&reader);

    for (uint32_t i = 0; i < reader.threads.count; i++)
        firefox_tables_free(&reader.threads.items[i]);
    for (uint32_t i = 0; i < reader.binaries.count; i++)
        if (reader.binaries.items[i])
            binary_free(reader.binaries.items[i]);
    firefox_tables_free(&reader.shared);
    ARRAY_FREE(&reader.threads);
    ARRAY_FREE(&reader.binaries);
    map_free(&reader.binary_of_lib);
    ARRAY_FREE(&reader.calls);
    place_free(&reader.place);
    return usable;
}

/*
 * `meta` usually comes first. The format that Firefox itself writes has a `schema` in each table.
 */
static enum likeness detect_firefox(struct span head)
{
    if (!json_has_key(head, "meta") && !json_has_key(head, "threads") &&
        !json_has_key(head, "libs") && !json_has_key(head, "shared"))
        return LIKENESS_NONE;
    return span_find(head, "\"preprocessedProfileVersion\"") || span_find(head, "\"funcTable\"") ||
                   (span_find(head, "\"frameTable\"") && !span_find(head, "\"schema\""))
               ? LIKENESS_CERTAIN
               : LIKENESS_NONE;
}

const struct format firefox_format = {
    .name = "firefox",
    .description = N_("the Firefox Profiler's JSON, as samply writes it"),
    .detect = detect_firefox,
    .read = read_firefox,
};
