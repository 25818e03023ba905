#include "import/firefox/firefox_tables.h"

static const struct {
    const char *table, *name;
} spellings[FIREFOX_COLUMNS] = {
    [STACK_FRAME] = {"stackTable", "frame"},
    [STACK_PREFIX] = {"stackTable", "prefix"},
    [STACK_PREFIX_OFFSET] = {"stackTable", "prefixOffset"},
    [FRAMES_FUNC] = {"frameTable", "func"},
    [FRAMES_ADDRESS] = {"frameTable", "address"},
    [FRAMES_LIB] = {"frameTable", "lib"},
    [FRAMES_LINE] = {"frameTable", "line"},
    [FRAMES_INLINE_DEPTH] = {"frameTable", "inlineDepth"},
    [FRAMES_FLAGS] = {"frameTable", "flags"},
    [FUNC_NAME] = {"funcTable", "name"},
    [FUNC_IS_JS] = {"funcTable", "isJS"},
    [FUNC_RESOURCE] = {"funcTable", "resource"},
    [FUNC_FILE] = {"funcTable", "fileName"},
    [FUNC_SOURCE] = {"funcTable", "source"},
    [FUNC_FLAGS] = {"funcTable", "flags"},
    [RESOURCE_LIB] = {"resourceTable", "lib"},
    [SOURCE_FILE] = {"sources", "filename"},
    [SAMPLE_STACK] = {"samples", "stack"},
    [SAMPLE_TIME] = {"samples", "time"},
    [SAMPLE_TIME_DELTA] = {"samples", "timeDeltas"},
    [SAMPLE_WEIGHT] = {"samples", "weight"},
    [SAMPLE_CPU] = {"samples", "threadCPUDelta"},
};

static string_id parse_string(const struct json *json, struct profile *profile)
{
    struct span text;

    return json_string(json, &text) ? profile_string(profile, text) : EMPTY_STRING;
}

static void parse_column(struct firefox_tables *tables, enum firefox_column column,
                         struct json *json)
{
    for (struct json_loop items = json_array(json); json_next(&items);) {
        int64_t value = json_kind(json) == JSON_TRUE ? 1 : FIREFOX_NONE;
        json_decimal(json, column > SAMPLE_STACK ? FIREFOX_SCALE : 0, &value);
        ARRAY_PUSH(&tables->columns[column], value);
    }
}

static void parse_table(struct firefox_tables *tables, const char *table, struct json *json,
                        struct profile *profile)
{
    for (struct json_loop members = json_object(json); json_next(&members);) {
        enum firefox_column column = 0;

        while (column < FIREFOX_COLUMNS && (strcmp(spellings[column].table, table) != 0 ||
                                            !json_key_is(json, spellings[column].name)))
            column++;
        if (column < FIREFOX_COLUMNS)
            parse_column(tables, column, json);
        else if (json_key_is(json, "weightType"))
            tables->weight_type = parse_string(json, profile);
    }
}

static void parse_lib(struct firefox_tables *tables, struct json *json, struct profile *profile)
{
    struct firefox_lib lib = {0};

    for (struct json_loop members = json_object(json); json_next(&members);) {
        if (json_key_is(json, "path") || (json_key_is(json, "name") && lib.path == EMPTY_STRING))
            lib.path = parse_string(json, profile);
        else if (json_key_is(json, "codeId"))
            lib.build_id = parse_string(json, profile);
    }
    ARRAY_PUSH(&tables->libs, lib);
}

/* samply writes an id that is used again, as after an exec, as "123.1". */
static void parse_id(const struct json *json, int64_t *id, uint32_t *generation)
{
    struct span text;
    uint64_t number;

    if (!json_string(json, &text) || !span_take_unsigned(&text, 10, &number) || number > INT64_MAX)
        return;
    *id = (int64_t)number;
    if (span_take_prefix(&text, ".") && span_take_unsigned(&text, 10, &number))
        *generation = (uint32_t)number;
}

void firefox_tables_parse(struct firefox_tables *tables, struct json *json, struct profile *profile)
{
    struct json_loop items = json_array(json);

    for (enum firefox_column column = 0; column < FIREFOX_COLUMNS; column++) {
        if (json_key_is(json, spellings[column].table)) {
            parse_table(tables, spellings[column].table, json, profile);
            return;
        }
    }
    if (json_key_is(json, "stringArray")) {
        while (json_next(&items))
            ARRAY_PUSH(&tables->strings, parse_string(json, profile));
    } else if (json_key_is(json, "libs")) {
        while (json_next(&items))
            parse_lib(tables, json, profile);
    } else if (json_key_is(json, "name")) {
        tables->thread.name = parse_string(json, profile);
    } else if (json_key_is(json, "processName")) {
        tables->thread.process_name = parse_string(json, profile);
    } else if (json_key_is(json, "pid")) {
        parse_id(json, &tables->thread.pid, &tables->process_generation);
    } else if (json_key_is(json, "tid")) {
        parse_id(json, &tables->thread.tid, &tables->thread.generation);
    }
}

void firefox_tables_free(struct firefox_tables *tables)
{
    for (enum firefox_column column = 0; column < FIREFOX_COLUMNS; column++)
        ARRAY_FREE(&tables->columns[column]);
    ARRAY_FREE(&tables->strings);
    ARRAY_FREE(&tables->libs);
}
