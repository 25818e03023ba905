/*
 * The label scheme: how a pprof file says what only tprof's model has. doc/recordings.md describes
 * it. Old recordings must stay readable, so a spelling is never changed or used again.
 */
#ifndef TPROF_MODEL_RECORDING_H
#define TPROF_MODEL_RECORDING_H

#include "model/profile.h"

/* A file has the lowest version whose readers would not misread it. */
enum { RECORDING_FIRST_VERSION = 1, RECORDING_VERSION_OF_LEVELS = 2, RECORDING_VERSION = 2 };

/* Comments. The first is followed by the version; the others are "#tprof KEY=VALUE". */
#define RECORDING_VERSION_COMMENT "tprof label scheme "
#define RECORDING_SETTING_COMMENT "#tprof "

/*
 * A metric that comes after the sample types is announced by a setting, and weighs in this label.
 */
#define RECORDING_LATE_LABEL "metric:"

enum recording_key {
    LABEL_PID,
    LABEL_TID,
    LABEL_THREAD,
    LABEL_PROCESS,
    LABEL_BASE,
    LABEL_TIME,
    LABEL_DURATION,
    LABEL_STATE,
    LABEL_IO_WAIT,
    LABEL_BLOCKED_FUNCTION,
    LABEL_LOCK,
    LABEL_LOCK_KIND,
    LABEL_LOCK_ADDRESS,
    LABEL_LOCK_PID,
    LABEL_HOLDER,
    LABEL_PID_GENERATION,
    LABEL_TID_GENERATION,
    LABEL_WAIT_KIND,
    LABEL_WAIT_OBJECT,
    LABEL_WAIT_IDLE,
    LABEL_THROTTLED,
    LABEL_RUN,
    LABEL_FACT,
    LABEL_OTHER, /* no key of the scheme; also their number */
};

const char *recording_key_name(enum recording_key key);
enum recording_key recording_key_find(struct span name);

/*
 * Whether it is a key of the scheme with any underscores after it. A foreign label gets one more.
 */
bool recording_key_is_reserved(struct span name);

struct fact_value {
    const char *key;  /* no key of the scheme */
    const char *text; /* NULL for a number */
    int64_t number;
};

/* Something known that is no sample. It travels as a sample without weight, which others ignore. */
struct fact {
    const char *kind;
    thread_id thread;
    stack_id stack;
    lock_id lock;
    process_id process; /* for a fact that is about no thread */
    const struct fact_value *values;
    size_t value_count;
};

#define FACT_RENAME "rename"     /* the thread had the name "from" until now */
#define FACT_HOLDER "holder"     /* the thread and stack that LABEL_HOLDER means by this "id" */
#define FACT_PROCESS "process"   /* its "ppid", "uid", "command" and "instances" from now on */
#define FACT_RESIDENT "resident" /* the process has this many "bytes" in memory from "since" on */
#define FACT_SLICE "slice" /* one call of a trace: "since", "elapsed", "depth" and "terminal" */

/* Marks at the end of a function's system name, in this order, before that of its kind. */
#define MARK_DEFINED_IN "_[f:" /* then the file and "]"; no file means the function's own */
#define MARK_INTERPRETER "_[n]"

/* Zero, or empty, where the fact has no such value. */
int64_t fact_number(const struct fact *fact, const char *key);
const char *fact_text(const struct fact *fact, const char *key);

#endif
