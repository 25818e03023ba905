#include "import/pprof/labels.h"

#include "import/io/options.h"
#include "model/lock_facts.h"
#include "model/pprof.h"

/* How other producers name threads. Such labels are kept as they are, too. */
static const struct {
    const char *name;
    enum recording_key key;
} aliases[] = {
    {"thread name", LABEL_THREAD}, {"thread_name", LABEL_THREAD}, {"thread.name", LABEL_THREAD},
    {"thread_comm", LABEL_THREAD}, {"thread id", LABEL_TID},      {"thread_id", LABEL_TID},
    {"thread.id", LABEL_TID},      {"process_id", LABEL_PID},     {"process.pid", LABEL_PID},
    {"comm", LABEL_PROCESS},
};

/* A key of the scheme, LABEL_OTHER, or one more than that for each alias. */
static unsigned find_meaning(struct span name)
{
    for (unsigned i = 0; i < COUNT_OF(aliases); i++)
        if (span_is(name, aliases[i].name))
            return LABEL_OTHER + 1 + i;
    return recording_key_find(name);
}

static unsigned meaning_of(struct pprof_labels *labels, string_id key)
{
    if (key >= labels->meanings.count)
        ARRAY_EXTEND(&labels->meanings, (size_t)key + 1);
    if (labels->meanings.items[key] == 0)
        labels->meanings.items[key] =
            (uint8_t)(find_meaning(profile_span(labels->tables->profile, key)) + 1);
    return labels->meanings.items[key] - 1U;
}

void pprof_labels_clear(struct pprof_labels *labels)
{
    if (labels->has_any)
        memset(labels->known, 0, sizeof labels->known);
    labels->has_any = false;
    labels->others.count = labels->late_weights.count = 0;
}

/* Another producer's "time" or "state" may mean anything, but its threads are threads. */
static bool adopt(struct pprof_labels *labels, enum recording_key key, struct label label)
{
    struct span text = profile_span(labels->tables->profile, label.text);
    bool fits = false;

    if (key == LABEL_PID || key == LABEL_TID)
        fits = (text.length == 0 || span_take_integer(&text, &label.number)) && text.length == 0 &&
               label.number >= 0;
    else if (key == LABEL_THREAD || key == LABEL_PROCESS || key == LABEL_BASE)
        fits = text.length > 0;
    if (!fits || pprof_labels_have(labels, key))
        return false;
    labels->known[key] = label;
    return true;
}

static void add_foreign(struct pprof_labels *labels, struct label label)
{
    const unsigned meaning = meaning_of(labels, label.key);

    if (meaning > LABEL_OTHER)
        adopt(labels, aliases[meaning - LABEL_OTHER - 1].key, label);
    else if (adopt(labels, meaning, label))
        return;
    ARRAY_PUSH(&labels->others, label);
}

static void add_recorded(struct pprof_labels *labels, struct label label)
{
    struct profile *profile = labels->tables->profile;
    const unsigned meaning = meaning_of(labels, label.key);
    struct span key = profile_span(profile, label.key);

    if (meaning < LABEL_OTHER) {
        labels->known[meaning] = label;
        return;
    }
    if (map_get(&labels->tables->late_metrics, label.key) != NO_INDEX) {
        ARRAY_PUSH(&labels->late_weights, label);
        return;
    }
    if (span_take_suffix(&key, "_") && recording_key_is_reserved(key))
        label.key = profile_string(profile, key);
    ARRAY_PUSH(&labels->others, label);
}

bool pprof_labels_add(struct pprof_labels *labels, struct span message)
{
    struct pprof_tables *tables = labels->tables;
    uint64_t of[PPROF_LABEL_UNIT + 1];

    if (!protobuf_read_numbers(message, of, COUNT_OF(of)))
        return false;

    const struct label label = {
        .key = pprof_tables_string(tables, of[PPROF_LABEL_KEY]),
        .text = pprof_tables_string(tables, of[PPROF_LABEL_TEXT]),
        .number = (int64_t)of[PPROF_LABEL_NUMBER],
        .unit = pprof_tables_string(tables, of[PPROF_LABEL_UNIT]),
    };
    labels->has_any = true;
    (tables->is_recording ? add_recorded : add_foreign)(labels, label);
    return true;
}

static struct span text_of(const struct pprof_labels *labels, enum recording_key key)
{
    return profile_span(labels->tables->profile, labels->known[key].text);
}

static int64_t number_or(const struct pprof_labels *labels, enum recording_key key, int64_t absent)
{
    return pprof_labels_have(labels, key) ? labels->known[key].number : absent;
}

static bool is_true(const struct pprof_labels *labels, enum recording_key key)
{
    return span_is(text_of(labels, key), "true");
}

/* Only what identifies the process. */
static struct process_row read_process(const struct pprof_labels *labels)
{
    const bool has_pid = pprof_labels_have(labels, LABEL_PID);

    return (struct process_row){
        .pid = number_or(labels, LABEL_PID, NO_TASK),
        .generation = (uint32_t)labels->known[LABEL_PID_GENERATION].number,
        .name = has_pid ? EMPTY_STRING : labels->known[LABEL_PROCESS].text,
        .in_base = is_true(labels, LABEL_BASE),
    };
}

static struct thread read_thread(const struct pprof_labels *labels, bool in_base)
{
    struct process_row process = read_process(labels);

    process.in_base |= in_base;
    return (struct thread){
        .pid = process.pid,
        .tid = number_or(labels, LABEL_TID, NO_TASK),
        .name = labels->known[LABEL_THREAD].text,
        .process_name = labels->known[LABEL_PROCESS].text,
        .in_base = process.in_base,
        .process = process.generation != 0 || process.name != EMPTY_STRING
                       ? profile_process(labels->tables->profile, &process)
                       : NO_PROCESS,
        .generation = (uint32_t)labels->known[LABEL_TID_GENERATION].number,
    };
}

static wait_id read_wait(const struct pprof_labels *labels)
{
    if (!pprof_labels_have(labels, LABEL_WAIT_KIND))
        return NO_WAIT;
    return profile_wait(labels->tables->profile,
                        &(struct wait){wait_kind_from_code(text_of(labels, LABEL_WAIT_KIND)),
                                       labels->known[LABEL_WAIT_OBJECT].text,
                                       is_true(labels, LABEL_WAIT_IDLE)});
}

static lock_id read_lock(const struct pprof_labels *labels)
{
    const struct lock lock = {
        .address = (uint64_t)labels->known[LABEL_LOCK_ADDRESS].number,
        .pid = labels->known[LABEL_LOCK_PID].number,
        .kind = lock_kind_from_code(text_of(labels, LABEL_LOCK_KIND)),
        .name = labels->known[LABEL_LOCK].text,
    };

    if (!pprof_labels_have(labels, LABEL_LOCK_ADDRESS))
        return NO_LOCK;
    return locks_intern(&labels->tables->profile->locks, &lock);
}

static struct pprof_holder read_holder(const struct pprof_labels *labels)
{
    const uint32_t row =
        pprof_labels_have(labels, LABEL_HOLDER)
            ? map_get(&labels->holder_of_id, (uint64_t)labels->known[LABEL_HOLDER].number)
            : NO_INDEX;

    return row == NO_INDEX ? (struct pprof_holder){0} : labels->holders.items[row];
}

static enum io_wait read_io_wait(const struct pprof_labels *labels)
{
    if (!pprof_labels_have(labels, LABEL_IO_WAIT))
        return IO_WAIT_UNKNOWN;
    return is_true(labels, LABEL_IO_WAIT) ? IO_WAIT_YES : IO_WAIT_NO;
}

static label_id keep_others(const struct pprof_labels *labels)
{
    label_id chain = NO_LABELS;

    for (uint32_t i = labels->others.count; i-- > 0;) {
        struct label label = labels->others.items[i];
        label.next = chain;
        chain = profile_label(labels->tables->profile, &label);
    }
    return chain;
}

void pprof_labels_describe(struct pprof_labels *labels, bool in_base, struct sample *sample)
{
    if (!labels->has_any && !in_base) {
        *sample = (struct sample){.start = NO_TIME, .stack = sample->stack};
        return;
    }

    struct profile *profile = labels->tables->profile;
    const struct thread thread = read_thread(labels, in_base);
    const struct pprof_holder holder = read_holder(labels);
    const struct context context = {
        .state = pprof_labels_have(labels, LABEL_STATE)
                     ? state_from_code(text_of(labels, LABEL_STATE))
                     : STATE_UNKNOWN,
        .io_wait = read_io_wait(labels),
        .blocked_function = labels->known[LABEL_BLOCKED_FUNCTION].text,
        .lock = read_lock(labels),
        .holder = holder.thread,
        .holder_stack = holder.stack,
        .labels = keep_others(labels),
        .wait = read_wait(labels),
        .run = (uint32_t)labels->known[LABEL_RUN].number,
        .throttled = is_true(labels, LABEL_THROTTLED),
    };

    sample->thread = profile_thread(profile, &thread);
    sample->context = profile_context(profile, &context);
    sample->start = number_or(labels, LABEL_TIME, NO_TIME);
    sample->length = labels->known[LABEL_DURATION].number;
}

static void take_rename(const struct pprof_labels *labels, const struct fact *fact)
{
    struct profile *profile = labels->tables->profile;
    struct thread thread = read_thread(labels, false);
    const string_id name = thread.name;

    thread.name = profile_string(profile, span_of(fact_text(fact, "from")));
    profile_rename_thread(profile, profile_thread(profile, &thread), name);
}

static void take_process(const struct pprof_labels *labels, const struct fact *fact)
{
    struct profile *profile = labels->tables->profile;
    struct process_row process = read_process(labels);

    process.name = labels->known[LABEL_PROCESS].text;
    process.ppid = fact_number(fact, "ppid");
    process.uid = (uint32_t)fact_number(fact, "uid");
    process.instances = (uint32_t)fact_number(fact, "instances");
    process.command = profile_string(profile, span_of(fact_text(fact, "command")));
    profile_process(profile, &process);
}

static void take_reading(const struct pprof_labels *labels, const struct fact *fact)
{
    struct profile *profile = labels->tables->profile;
    const struct process_row process = read_process(labels);

    profile_add_reading(profile, &(struct resident_reading){fact_number(fact, "since"),
                                                            fact_number(fact, "bytes"),
                                                            profile_process(profile, &process)});
}

static bool take_slice(struct profile *profile, const struct fact *fact)
{
    const int64_t depth = fact_number(fact, "depth");

    if (fact->stack == EMPTY_STACK || depth < 0 || depth > LIMIT_STACK_DEPTH)
        return false;
    profile_add_slice(profile,
                      &(struct slice){fact_number(fact, "since"), fact_number(fact, "elapsed"),
                                      fact->stack, fact->thread, (uint32_t)depth,
                                      fact_number(fact, "terminal") != 0});
    return true;
}

static bool take_fact(struct pprof_labels *labels, struct fact *fact)
{
    static const struct {
        const char *kind;
        void (*take)(const struct pprof_labels *, const struct fact *);
    } of_tasks[] = {
        {FACT_RENAME, take_rename}, {FACT_PROCESS, take_process}, {FACT_RESIDENT, take_reading}};

    for (size_t i = 0; i < COUNT_OF(of_tasks); i++) {
        if (strcmp(fact->kind, of_tasks[i].kind) == 0) {
            of_tasks[i].take(labels, fact);
            return true;
        }
    }

    const struct thread thread = read_thread(labels, false);
    fact->thread = profile_thread(labels->tables->profile, &thread);
    fact->lock = read_lock(labels);
    if (strcmp(fact->kind, FACT_HOLDER) == 0) {
        *map_slot(&labels->holder_of_id, (uint64_t)fact_number(fact, "id")) = labels->holders.count;
        ARRAY_PUSH(&labels->holders, (struct pprof_holder){fact->thread, fact->stack});
        return true;
    }
    if (strcmp(fact->kind, FACT_SLICE) == 0)
        return take_slice(labels->tables->profile, fact);
    return lock_facts_take(labels->tables->profile, fact);
}

bool pprof_labels_take_fact(struct pprof_labels *labels, stack_id stack)
{
    const struct profile *profile = labels->tables->profile;
    struct fact_value *values = memory_zeroed(labels->others.count, sizeof *values);
    struct fact fact = {.kind = text_of(labels, LABEL_FACT).data,
                        .stack = stack,
                        .values = values,
                        .value_count = labels->others.count};

    for (uint32_t i = 0; i < labels->others.count; i++) {
        const struct label *label = &labels->others.items[i];
        values[i].key = profile_text(profile, label->key);
        values[i].text = label->text != EMPTY_STRING ? profile_text(profile, label->text) : NULL;
        values[i].number = label->number;
    }

    const bool known = take_fact(labels, &fact);
    free(values);
    return known;
}

void pprof_labels_free(struct pprof_labels *labels)
{
    ARRAY_FREE(&labels->others);
    ARRAY_FREE(&labels->late_weights);
    ARRAY_FREE(&labels->meanings);
    ARRAY_FREE(&labels->holders);
    map_free(&labels->holder_of_id);
}
