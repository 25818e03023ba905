/*
 * The tables of the Firefox Profiler's processed format, which are objects with a list for each
 * column; see docs-developer/CHANGELOG-formats.md in firefox-devtools/profiler. Over its versions
 * they have moved from each thread into `shared`, so both are read alike. Zeroed tables are empty.
 */
#ifndef TPROF_IMPORT_FIREFOX_FIREFOX_TABLES_H
#define TPROF_IMPORT_FIREFOX_FIREFOX_TABLES_H

#include "import/io/json.h"

/* What null, a missing column and a missing row read as. */
#define FIREFOX_NONE INT64_C(-1)

enum firefox_column {
    STACK_FRAME,
    STACK_PREFIX,
    STACK_PREFIX_OFFSET,
    FRAMES_FUNC,
    FRAMES_ADDRESS,
    FRAMES_LIB,
    FRAMES_LINE,
    FRAMES_INLINE_DEPTH,
    FRAMES_FLAGS,
    FUNC_NAME,
    FUNC_IS_JS,
    FUNC_RESOURCE,
    FUNC_FILE,
    FUNC_SOURCE,
    FUNC_FLAGS,
    RESOURCE_LIB,
    SOURCE_FILE,
    SAMPLE_STACK,
    SAMPLE_TIME,
    SAMPLE_TIME_DELTA,
    SAMPLE_WEIGHT,
    SAMPLE_CPU,
    FIREFOX_COLUMNS,
};

/* Times, weights and CPU are kept times 10^6, which makes nanoseconds of milliseconds. */
enum { FIREFOX_SCALE = 6 };

struct firefox_lib {
    string_id path, build_id;
};

struct firefox_tables {
    ARRAY(int64_t) columns[FIREFOX_COLUMNS];
    struct index_list strings;
    ARRAY(struct firefox_lib) libs;
    string_id weight_type;
    struct thread thread;
    uint32_t process_generation;
};

/* Reads the current member of a thread, of `shared` or of the file, if it is one of these. */
void firefox_tables_parse(struct firefox_tables *tables, struct json *json,
                          struct profile *profile);

void firefox_tables_free(struct firefox_tables *tables);

static inline int64_t firefox_tables_get(const struct firefox_tables *tables,
                                         enum firefox_column column, int64_t row)
{
    return row >= 0 && row < tables->columns[column].count ? tables->columns[column].items[row]
                                                           : FIREFOX_NONE;
}

#endif
