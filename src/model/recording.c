#include "model/recording.h"

static const char *const key_names[LABEL_OTHER] = {
    [LABEL_PID] = "pid",
    [LABEL_TID] = "tid",
    [LABEL_THREAD] = "thread",
    [LABEL_PROCESS] = "process",
    [LABEL_BASE] = "pprof::base",
    [LABEL_TIME] = "time",
    [LABEL_DURATION] = "duration",
    [LABEL_STATE] = "state",
    [LABEL_IO_WAIT] = "io_wait",
    [LABEL_BLOCKED_FUNCTION] = "blocked_function",
    [LABEL_LOCK] = "lock",
    [LABEL_LOCK_KIND] = "lock_kind",
    [LABEL_LOCK_ADDRESS] = "lock_address",
    [LABEL_LOCK_PID] = "lock_pid",
    [LABEL_HOLDER] = "holder",
    [LABEL_PID_GENERATION] = "pid_generation",
    [LABEL_TID_GENERATION] = "tid_generation",
    [LABEL_WAIT_KIND] = "wait_kind",
    [LABEL_WAIT_OBJECT] = "wait_object",
    [LABEL_WAIT_IDLE] = "wait_idle",
    [LABEL_THROTTLED] = "cpu_throttled",
    [LABEL_RUN] = "merged_run",
    [LABEL_FACT] = "fact",
};

const char *recording_key_name(enum recording_key key)
{
    return key_names[key];
}

enum recording_key recording_key_find(struct span name)
{
    enum recording_key key = 0;

    while (key < LABEL_OTHER && !span_is(name, key_names[key]))
        key++;
    return key;
}

bool recording_key_is_reserved(struct span name)
{
    while (span_take_suffix(&name, "_"))
        continue;
    return recording_key_find(name) != LABEL_OTHER;
}

static struct fact_value find_value(const struct fact *fact, const char *key)
{
    for (size_t i = 0; i < fact->value_count; i++)
        if (strcmp(fact->values[i].key, key) == 0)
            return fact->values[i];
    return (struct fact_value){0};
}

int64_t fact_number(const struct fact *fact, const char *key)
{
    return find_value(fact, key).number;
}

const char *fact_text(const struct fact *fact, const char *key)
{
    const char *text = find_value(fact, key).text;

    return text ? text : "";
}
