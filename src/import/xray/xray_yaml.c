/* XRay logs as `llvm-xray convert -f yaml` writes them. All versions have the same keys. */
#include "base/i18n.h"
#include "import/io/yaml_rows.h"
#include "import/xray/xray_log.h"

#include <inttypes.h>

enum column { TYPE, FUNCTION_ID, FUNCTION, THREAD, PROCESS, KIND, TSC, FREQUENCY, LOG_VERSION };

static const char *const columns[] = {
    [TYPE] = "type",     [FUNCTION_ID] = "func-id",       [FUNCTION] = "function",
    [THREAD] = "thread", [PROCESS] = "process",           [KIND] = "kind",
    [TSC] = "tsc",       [FREQUENCY] = "cycle-frequency", [LOG_VERSION] = "version",
};

struct reader {
    struct import *import;
    struct xray_log *log;
    bool has_records;
};

static bool read_id(struct span cell, uint32_t *id)
{
    uint64_t number;

    if (!yaml_rows_number(cell, &number) || number > UINT32_MAX)
        return false;
    *id = (uint32_t)number;
    return true;
}

static void take_header(struct reader *reader, const struct yaml_row *row)
{
    uint64_t frequency;

    if (!yaml_rows_number(row->cells[FREQUENCY], &frequency))
        frequency = 0;
    xray_log_describe(reader->log, frequency,
                      span_is(row->cells[TYPE], "1") && !reader->has_records);
}

static bool take_call(struct reader *reader, const struct yaml_row *row)
{
    const struct span kind = row->cells[KIND], name = row->cells[FUNCTION];
    const bool is_exit = span_is(kind, "function-exit") || span_is(kind, "function-tail-exit");
    uint32_t function, tid, pid = 0;
    uint64_t time;

    if ((!is_exit && !span_is(kind, "function-enter") && !span_is(kind, "function-enter-arg")) ||
        !read_id(row->cells[FUNCTION_ID], &function) || !read_id(row->cells[THREAD], &tid) ||
        !yaml_rows_number(row->cells[TSC], &time))
        return false;
    read_id(row->cells[PROCESS], &pid);
    xray_log_switch(reader->log, pid, tid);
    /* Without --symbolize a function is named by its id. */
    if (name.length && !span_equal(name, row->cells[FUNCTION_ID]))
        xray_log_name(reader->log, function, name);
    /* The buffers' bounds are gone, but show where time steps back. */
    if (time < xray_log_time(reader->log))
        xray_log_begin_buffer(reader->log);
    xray_log_event(reader->log, time, function, is_exit);
    reader->has_records = true;
    return true;
}

static void take_row(void *context, const struct yaml_row *row)
{
    struct reader *reader = context;

    if (row->cells[FREQUENCY].data || row->cells[LOG_VERSION].data)
        take_header(reader, row);
    else if (span_ends_with(row->cells[KIND], "-event"))
        xray_log_custom_event(reader->log);
    else if (!take_call(reader, row))
        notes_add(&reader->import->profile->notes, NOTE_SKIPPED_RECORDS,
                  _("%s:%" PRIu64 ": the record lacks a usable kind, func-id, thread or tsc"),
                  input_name(reader->import->input), row->line);
}

static bool read_file(struct import *import)
{
    struct reader reader = {.import = import, .log = xray_log_new(import)};
    const struct yaml_table table = {columns, COUNT_OF(columns), take_row, &reader};
    const bool usable = reader.log && yaml_rows_read(import, &table) && xray_log_finish(reader.log);

    xray_log_free(reader.log);
    return usable;
}

static enum likeness detect(struct span head)
{
    if (!span_find(head, "records:"))
        return LIKENESS_NONE;
    if (span_find(head, " cycle-frequency:"))
        return LIKENESS_CERTAIN;
    return span_find(head, " func-id:") ? LIKENESS_STRONG : LIKENESS_NONE;
}

const struct format xray_yaml_format = {
    .name = "xray-yaml",
    .description = N_("XRay logs as YAML, from llvm-xray convert"),
    .detect = detect,
    .read = read_file,
};
