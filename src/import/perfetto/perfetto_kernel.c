#include "import/perfetto/perfetto_kernel.h"

#include "base/i18n.h"
#include "import/build/scheduler.h"

enum {
    BUNDLE_CPU = 1,
    BUNDLE_EVENT,
    BUNDLE_LOST_EVENTS,
    BUNDLE_COMPACT,
    BUNDLE_CLOCK,
    BUNDLE_FTRACE_TIME,
    BUNDLE_BOOT_TIME,
};
enum { BUNDLE_CLOCK_MONOTONIC_RAW = 4 };

enum {
    EVENT_TIME = 1,
    EVENT_TID = 2,
    EVENT_PRINT = 3,
    EVENT_SWITCH = 4,
    EVENT_WAKEUP = 17,
    EVENT_BLOCKED_REASON = 18,
    EVENT_WAKING = 20,
    EVENT_WAKEUP_NEW = 114,
    EVENT_NEW_TASK = 235,
    EVENT_RENAME = 236,
};

enum { PRINT_TEXT = 2 };
enum { PREV_NAME = 1, PREV_TID = 2, PREV_STATE = 4, NEXT_NAME = 5, NEXT_TID = 6 };
enum { WOKEN_NAME = 1, WOKEN_TID };
enum { BLOCKED_TID = 1, BLOCKED_CALLER, BLOCKED_IO_WAIT };
enum { NEW_TID = 1, NEW_NAME, NEW_FLAGS };
enum { RENAMED_TID = 1, RENAMED_TO = 3 };

/* The compact form has a packed column for each field; its times are differences. */
enum {
    COMPACT_SWITCH_TIMES = 1,
    COMPACT_SWITCH_STATES = 2,
    COMPACT_SWITCH_TIDS = 3,
    COMPACT_NAME = 5,
    COMPACT_SWITCH_NAMES = 6,
    COMPACT_WAKING_TIMES = 7,
    COMPACT_WAKING_TIDS = 8,
    COMPACT_WAKING_NAMES = 11,
};

enum { TREE_PROCESS = 1, TREE_THREAD };
enum { PROCESS_PID = 1, PROCESS_PARENT, PROCESS_ARGUMENT, PROCESS_OWN_PID = 6 };
enum { THREAD_TID = 1, THREAD_NAME, THREAD_PID, THREAD_OWN_TID };
enum { SYSTEM_UTSNAME = 1, UTSNAME_RELEASE = 3 };

/* The events of one CPU over a short time. */
struct bundle {
    struct perfetto *trace;
    const struct perfetto_sequence *sequence;
    uint64_t cpu;
    uint32_t clock;
    uint64_t clock_offset;
};

struct kernel_event {
    int64_t time, tid;
    struct perfetto_fields fields;
};

static int64_t convert_time(const struct bundle *bundle, uint64_t reading)
{
    const int64_t time = perfetto_clocks_convert(&bundle->trace->clocks, 0, bundle->clock,
                                                 reading + bundle->clock_offset);

    bundle->trace->damaged |= time == NO_TIME;
    return time;
}

static inline void schedule(const struct bundle *bundle, int64_t tid, struct span name,
                            int64_t time, enum sched_event_kind kind)
{
    sched_log_schedule(&bundle->trace->sched, tid, name,
                       (struct sched_event){.time = time, .kind = (uint8_t)kind});
}

static enum thread_state state_of(const struct bundle *bundle, uint64_t bits)
{
    return scheduler_state_of_bits(bits, bundle->trace->before_linux_4_14);
}

static void add_switch(const struct bundle *bundle, const struct kernel_event *event)
{
    const struct perfetto_fields *fields = &event->fields;
    const struct sched_switch change = {
        .time = event->time,
        .cpu = bundle->cpu,
        .from = (uint32_t)perfetto_number(fields, PREV_TID),
        .to = (uint32_t)perfetto_number(fields, NEXT_TID),
        .from_name = perfetto_bytes(fields, PREV_NAME),
        .to_name = perfetto_bytes(fields, NEXT_NAME),
        .state = state_of(bundle, perfetto_number(fields, PREV_STATE)),
    };

    sched_log_switch(&bundle->trace->sched, &change);
}

static void add_wake(const struct bundle *bundle, const struct kernel_event *event,
                     enum sched_event_kind kind)
{
    schedule(bundle, perfetto_task(&event->fields, WOKEN_TID),
             perfetto_bytes(&event->fields, WOKEN_NAME), event->time, kind);
}

/* The caller is an interned symbol, or without symbols an address that tells nothing. */
static void add_blocked_reason(const struct bundle *bundle, const struct kernel_event *event)
{
    const struct perfetto_fields *fields = &event->fields;
    const string_id function =
        map_get(&bundle->sequence->kernel_symbols, perfetto_number(fields, BLOCKED_CALLER));
    const struct sched_event reason = {
        .time = event->time,
        .kind = SCHED_BLOCKED_REASON,
        .io_wait = perfetto_number(fields, BLOCKED_IO_WAIT) ? IO_WAIT_YES : IO_WAIT_NO,
        .function = function == NO_INDEX ? EMPTY_STRING : function,
    };

    sched_log_schedule(&bundle->trace->sched, perfetto_task(fields, BLOCKED_TID), span_of(""),
                       reason);
}

static void add_new_task(const struct bundle *bundle, const struct kernel_event *event)
{
    const struct perfetto_fields *fields = &event->fields;
    const int64_t tid = perfetto_task(fields, NEW_TID);

    sched_log_clone(&bundle->trace->sched, event->tid, tid, perfetto_number(fields, NEW_FLAGS));
    schedule(bundle, tid, perfetto_bytes(fields, NEW_NAME), event->time, SCHED_CREATED);
}

static void add_rename(const struct bundle *bundle, const struct kernel_event *event)
{
    const int64_t tid = perfetto_task(&event->fields, RENAMED_TID);

    schedule(bundle, tid == NO_TASK ? event->tid : tid, perfetto_bytes(&event->fields, RENAMED_TO),
             event->time, SCHED_NAMED);
}

static void add_waking(const struct bundle *bundle, const struct kernel_event *event)
{
    add_wake(bundle, event, SCHED_WAKING);
}

static void add_wakeup(const struct bundle *bundle, const struct kernel_event *event)
{
    add_wake(bundle, event, SCHED_WOKEN);
}

static void add_first_wakeup(const struct bundle *bundle, const struct kernel_event *event)
{
    add_wake(bundle, event, SCHED_CREATED);
}

static void add_marker(const struct bundle *bundle, const struct kernel_event *event)
{
    sched_log_mark(&bundle->trace->sched, event->tid, event->time,
                   perfetto_bytes(&event->fields, PRINT_TEXT));
}

static void read_event(const struct bundle *bundle, struct span message)
{
    static void (*const adders[])(const struct bundle *, const struct kernel_event *) = {
        [EVENT_PRINT] = add_marker,      [EVENT_SWITCH] = add_switch,
        [EVENT_WAKEUP] = add_wakeup,     [EVENT_BLOCKED_REASON] = add_blocked_reason,
        [EVENT_WAKING] = add_waking,     [EVENT_WAKEUP_NEW] = add_first_wakeup,
        [EVENT_NEW_TASK] = add_new_task, [EVENT_RENAME] = add_rename,
    };
    struct protobuf_reader reader = protobuf_reader(message);
    struct span body = {0};
    uint32_t kind = 0;
    struct kernel_event event;
    uint64_t reading = 0;

    event.tid = 0;
    for (struct protobuf_field field; perfetto_next(bundle->trace, &reader, &field);) {
        if (field.number == EVENT_TIME) {
            reading = field.value;
        } else if (field.number == EVENT_TID) {
            event.tid = (uint32_t)field.value;
        } else if (field.number < COUNT_OF(adders) && adders[field.number]) {
            kind = field.number;
            body = field.bytes;
        }
    }
    if (kind == 0)
        return;
    event.time = convert_time(bundle, reading);
    perfetto_fields(bundle->trace, body, &event.fields);
    if (!bundle->trace->damaged)
        adders[kind](bundle, &event);
}

/* Takes the next value of each column. False at their end, which must be the same for all. */
static bool take_row(struct perfetto *trace, struct span *columns, uint64_t *row, size_t count)
{
    size_t taken = 0, left = 0;

    for (size_t i = 0; i < count; i++) {
        left += columns[i].length;
        taken += protobuf_take_varint(&columns[i], &row[i]) == PROTOBUF_WHOLE;
    }
    trace->damaged |= left > 0 && taken < count;
    return taken == count && !trace->damaged;
}

static struct span compact_name(struct perfetto *trace, uint64_t index)
{
    return index < trace->compact_names.count ? trace->compact_names.items[index] : span_of("");
}

/* A compact switch does not name the task that leaves: it is the one that last came. */
static void read_compact_switches(const struct bundle *bundle, const struct perfetto_fields *fields)
{
    enum { TIME, STATE, TID, NAME, COLUMNS };
    struct span columns[COLUMNS] = {
        perfetto_bytes(fields, COMPACT_SWITCH_TIMES),
        perfetto_bytes(fields, COMPACT_SWITCH_STATES),
        perfetto_bytes(fields, COMPACT_SWITCH_TIDS),
        perfetto_bytes(fields, COMPACT_SWITCH_NAMES),
    };
    uint64_t row[COLUMNS], reading = 0;

    while (take_row(bundle->trace, columns, row, COLUMNS)) {
        const struct sched_switch change = {
            .time = convert_time(bundle, reading += row[TIME]),
            .cpu = bundle->cpu,
            .from = NO_TASK,
            .to = (uint32_t)row[TID],
            .to_name = compact_name(bundle->trace, row[NAME]),
            .state = state_of(bundle, row[STATE]),
        };
        if (change.time != NO_TIME)
            sched_log_switch(&bundle->trace->sched, &change);
    }
}

static void read_compact_wakings(const struct bundle *bundle, const struct perfetto_fields *fields)
{
    enum { TIME, TID, NAME, COLUMNS };
    struct span columns[COLUMNS] = {
        perfetto_bytes(fields, COMPACT_WAKING_TIMES),
        perfetto_bytes(fields, COMPACT_WAKING_TIDS),
        perfetto_bytes(fields, COMPACT_WAKING_NAMES),
    };
    uint64_t row[COLUMNS], reading = 0;

    while (take_row(bundle->trace, columns, row, COLUMNS)) {
        const int64_t time = convert_time(bundle, reading += row[TIME]);
        if (time == NO_TIME)
            return;
        schedule(bundle, (uint32_t)row[TID], compact_name(bundle->trace, row[NAME]), time,
                 SCHED_WAKING);
    }
}

static void read_compact(const struct bundle *bundle, struct span message)
{
    struct perfetto *trace = bundle->trace;
    struct protobuf_reader reader = protobuf_reader(message);
    struct perfetto_fields fields;

    trace->compact_names.count = 0;
    for (struct protobuf_field field; perfetto_next(trace, &reader, &field);)
        if (field.number == COMPACT_NAME)
            ARRAY_PUSH(&trace->compact_names, field.bytes);
    perfetto_fields(trace, message, &fields);
    read_compact_switches(bundle, &fields);
    read_compact_wakings(bundle, &fields);
}

/* Events may be missing before a bundle: from the kernel's buffer, or with whole packets. */
static void check_for_loss(const struct bundle *bundle, bool overflowed)
{
    struct perfetto *trace = bundle->trace;
    uint32_t *losses = map_slot(&trace->losses_of_cpu, bundle->cpu);

    if (overflowed && sched_log_lose_cpu(&trace->sched, bundle->cpu))
        notes_add(&trace->import->profile->notes, NOTE_LOST_EVENTS,
                  _("%s: the kernel's buffer overflowed on CPU %llu"),
                  input_name(trace->import->input), (unsigned long long)bundle->cpu);
    if (*losses != bundle->sequence->losses)
        sched_log_lose_cpu(&trace->sched, bundle->cpu);
    *losses = bundle->sequence->losses;
}

void perfetto_read_bundle(struct perfetto *trace, const struct perfetto_packet *packet,
                          struct span message)
{
    struct protobuf_reader reader = protobuf_reader(message);
    struct perfetto_fields fields;

    perfetto_fields(trace, message, &fields);

    const bool is_raw = perfetto_number(&fields, BUNDLE_CLOCK) == BUNDLE_CLOCK_MONOTONIC_RAW;
    const struct bundle bundle = {
        .trace = trace,
        .sequence = packet->sequence,
        .cpu = perfetto_number(&fields, BUNDLE_CPU),
        .clock = is_raw ? PERFETTO_CLOCK_MONOTONIC_RAW : PERFETTO_CLOCK_BOOTTIME,
        .clock_offset = is_raw ? 0
                               : perfetto_number(&fields, BUNDLE_BOOT_TIME) -
                                     perfetto_number(&fields, BUNDLE_FTRACE_TIME),
    };
    check_for_loss(&bundle, perfetto_number(&fields, BUNDLE_LOST_EVENTS));
    read_compact(&bundle, perfetto_bytes(&fields, BUNDLE_COMPACT));
    for (struct protobuf_field field; !trace->damaged && perfetto_next(trace, &reader, &field);)
        if (field.number == BUNDLE_EVENT)
            read_event(&bundle, field.bytes);
    if (trace->damaged)
        sched_log_lose_cpu(&trace->sched, bundle.cpu);
}

/* A task has an id in each pid namespace that it is in. It knows only the last. */
static int64_t own_id(const struct perfetto_fields *fields, unsigned number)
{
    struct span packed = perfetto_bytes(fields, number);
    uint64_t id = perfetto_number(fields, number);

    while (protobuf_take_varint(&packed, &id) == PROTOBUF_WHOLE)
        continue;
    return id > 0 && id <= INT32_MAX ? (int64_t)id : NO_TASK;
}

static void map_own_tid(struct perfetto *trace, int64_t pid, int64_t own_tid, int64_t tid)
{
    if (own_tid != NO_TASK && tid != NO_TASK)
        *map_slot(&trace->kernel_tid, hash_pair((uint32_t)pid, (uint32_t)own_tid)) = (uint32_t)tid;
}

static void read_process(struct perfetto *trace, struct span message)
{
    struct perfetto_fields fields;

    perfetto_fields(trace, message, &fields);

    const int64_t pid = perfetto_task(&fields, PROCESS_PID);
    sched_log_describe(&trace->sched, pid, pid, span_of(""));
    sched_log_name_process(&trace->sched, pid, perfetto_first(message, PROCESS_ARGUMENT));

    const int64_t own_pid = own_id(&fields, PROCESS_OWN_PID);
    map_own_tid(trace, pid, own_pid, pid);
    if (own_pid != NO_TASK)
        *map_slot(&trace->own_pid, (uint64_t)pid) = (uint32_t)own_pid;
    if (pid > 0 && perfetto_task(&fields, PROCESS_PARENT) > 0)
        profile_process(
            trace->sched.profile,
            &(struct process_row){.pid = pid, .ppid = perfetto_task(&fields, PROCESS_PARENT)});
}

void perfetto_read_process_tree(struct perfetto *trace, const struct perfetto_packet *packet,
                                struct span message)
{
    struct protobuf_reader reader = protobuf_reader(message);
    struct perfetto_fields thread;

    (void)packet;
    for (struct protobuf_field field; perfetto_next(trace, &reader, &field);) {
        if (field.number == TREE_PROCESS)
            read_process(trace, field.bytes);
        if (field.number != TREE_THREAD)
            continue;
        perfetto_fields(trace, field.bytes, &thread);
        sched_log_describe(&trace->sched, perfetto_task(&thread, THREAD_TID),
                           perfetto_task(&thread, THREAD_PID),
                           perfetto_bytes(&thread, THREAD_NAME));
        map_own_tid(trace, perfetto_task(&thread, THREAD_PID), own_id(&thread, THREAD_OWN_TID),
                    perfetto_task(&thread, THREAD_TID));
    }
}

void perfetto_read_system_info(struct perfetto *trace, const struct perfetto_packet *packet,
                               struct span message)
{
    struct span release = perfetto_first(perfetto_first(message, SYSTEM_UTSNAME), UTSNAME_RELEASE);
    uint64_t major, minor;

    (void)packet;
    if (span_take_unsigned(&release, 10, &major) && span_take_prefix(&release, ".") &&
        span_take_unsigned(&release, 10, &minor))
        trace->before_linux_4_14 = major < 4 || (major == 4 && minor < 14);
}
