/*
 * Each event comes in two spellings: the kernel's "comm=NAME pid=1 prio=120", and the short
 * "NAME:1 [120]" of trace-cmd and perf. Names may hold blanks and any punctuation.
 */
#include "import/build/tracepoint.h"

#include "import/build/scheduler.h"

struct named_task {
    struct span name;
    int64_t tid;
};

/* Removes all up to the end of `key`, and gives what came before it. */
static bool take_through(struct span *text, const char *key, struct span *before)
{
    const char *found = span_find(*text, key);

    if (!found)
        return false;
    *before = span_between(text->data, found);
    *text = span_skip(*text, before->length + strlen(key));
    return true;
}

/* The word after `key`, or nothing. */
static struct span value_of(struct span text, const char *key)
{
    struct span before, value = {0};

    if (take_through(&text, key, &before) && text.length > 0 && !is_blank(text.data[0]))
        span_take_word(&text, &value);
    return value;
}

/* More fields always follow, so a tid at the very end was cut. */
static bool take_long_task(struct span *text, const char *name_key, const char *tid_key,
                           struct named_task *task)
{
    struct span before;

    return take_through(text, name_key, &before) && take_through(text, tid_key, &task->name) &&
           span_take_integer(text, &task->tid) && text->length > 0;
}

/* "NAME:1 [120] REST", whose rest is left in *text. */
static bool take_short_task(struct span *text, struct named_task *task)
{
    int64_t priority;

    for (size_t i = 0; i < text->length; i++) {
        struct span rest = span_skip(*text, i);
        if (span_take_prefix(&rest, ":") && span_take_integer(&rest, &task->tid) &&
            span_take_prefix(&rest, " [") && span_take_integer(&rest, &priority) &&
            span_take_prefix(&rest, "]")) {
            task->name = span_head(*text, i);
            *text = rest;
            return true;
        }
    }
    return false;
}

static enum thread_state state_of(struct span word)
{
    const unsigned base = span_take_prefix(&word, "0x") ? 16 : 10;
    uint64_t bits;

    if (span_take_unsigned(&word, base, &bits))
        return scheduler_state_of_bits(bits, false);
    return scheduler_state_of_letters(word);
}

static bool parse_switch(struct span text, struct named_task *from, enum thread_state *state,
                         struct named_task *to)
{
    struct span first;

    if (span_starts_with(text, "prev_comm=")) {
        if (!take_long_task(&text, "prev_comm=", " prev_pid=", from))
            return false;
        *state = state_of(value_of(text, " prev_state="));
        return take_long_task(&text, " next_comm=", " next_pid=", to);
    }
    if (!take_through(&text, " ==> ", &first) || !take_short_task(&first, from))
        return false;
    /* Older versions of the short spelling give the idle bit its former letter. */
    first = span_trim(first);
    *state = span_is(first, "W") ? STATE_IDLE : state_of(first);
    return take_short_task(&text, to);
}

/* The kernel's wchan: the innermost function on the stack whose name is not the scheduler's. */
static struct sched_event reason_in_stack(const struct profile *profile, stack_id stack)
{
    static const char *const own[] = {"sched", "perf_trace", "__traceiter", "wait_for_com"};
    enum { MOST_FRAMES = 16 };
    struct sched_event reason = {.kind = SCHED_BLOCKED_REASON, .io_wait = IO_WAIT_NO};

    for (unsigned i = 0; i < MOST_FRAMES && stack != EMPTY_STACK; i++) {
        const struct frame *frame = profile_leaf(profile, stack);
        const string_id name = profile->functions.items[frame->function].name;
        const struct span text = profile_span(profile, name);
        bool is_own = false;

        if (frame->kind == FRAME_USER || profile_function_is_unnamed(profile, frame->function))
            break;
        if (span_starts_with(text, "io_schedule"))
            reason.io_wait = IO_WAIT_YES;
        for (size_t k = 0; k < COUNT_OF(own); k++)
            is_own |= span_find(text, own[k]) != NULL;
        if (!is_own) {
            reason.function = name;
            break;
        }
        stack = profile->stacks.nodes.items[stack].parent;
    }
    return reason;
}

static bool add_switch(struct sched_log *sched, const struct tracepoint *point)
{
    struct named_task from, to;
    enum thread_state state;

    if (!parse_switch(point->fields, &from, &state, &to))
        return false;
    sched_log_switch(sched, &(struct sched_switch){point->time, point->cpu, from.tid, to.tid,
                                                   from.name, to.name, state, point->stack});
    if (state == STATE_UNINTERRUPTIBLE || state == STATE_KILLABLE) {
        struct sched_event reason = reason_in_stack(sched->profile, point->stack);
        reason.time = point->time;
        if (reason.function != EMPTY_STRING)
            sched_log_schedule(sched, from.tid, from.name, reason);
    }
    return true;
}

static bool add_wake(struct sched_log *sched, const struct tracepoint *point,
                     enum sched_event_kind kind)
{
    struct span text = point->fields;
    struct named_task woken;

    if (span_starts_with(text, "comm=") ? !take_long_task(&text, "comm=", " pid=", &woken)
                                        : !take_short_task(&text, &woken))
        return false;
    sched_log_schedule(sched, woken.tid, woken.name,
                       (struct sched_event){.time = point->time, .kind = (uint8_t)kind});
    return true;
}

static bool add_waking(struct sched_log *sched, const struct tracepoint *point)
{
    return add_wake(sched, point, SCHED_WAKING);
}

static bool add_wakeup(struct sched_log *sched, const struct tracepoint *point)
{
    return add_wake(sched, point, SCHED_WOKEN);
}

static bool add_first_wakeup(struct sched_log *sched, const struct tracepoint *point)
{
    return add_wake(sched, point, SCHED_CREATED);
}

static bool take_pid(struct span *text, int64_t *tid)
{
    return span_take_prefix(text, "pid=") && span_take_integer(text, tid) && text->length > 0;
}

static bool add_blocked_reason(struct sched_log *sched, const struct tracepoint *point)
{
    struct span text = point->fields;
    int64_t tid;

    if (!take_pid(&text, &tid))
        return false;

    const struct span io_wait = value_of(text, "wait="); /* "iowait" or "io_wait" */
    const struct sched_event reason = {
        .time = point->time,
        .kind = SCHED_BLOCKED_REASON,
        .io_wait = span_is(io_wait, "0") ? IO_WAIT_NO : IO_WAIT_YES,
        .function = profile_string(sched->profile, value_of(text, " caller=")),
    };
    if (io_wait.length > 0)
        sched_log_schedule(sched, tid, span_of(""), reason);
    return io_wait.length > 0;
}

static bool add_new_task(struct sched_log *sched, const struct tracepoint *point)
{
    struct span text = point->fields, name;
    uint64_t flags;
    int64_t tid;

    if (!take_pid(&text, &tid) || !span_take_prefix(&text, " comm=") ||
        !take_through(&text, " clone_flags=", &name))
        return false;
    span_take_prefix(&text, "0x");
    if (!span_take_unsigned(&text, 16, &flags))
        return false;
    sched_log_clone(sched, point->tid, tid, flags);
    sched_log_schedule(sched, tid, name,
                       (struct sched_event){.time = point->time, .kind = SCHED_CREATED});
    return true;
}

static bool add_rename(struct sched_log *sched, const struct tracepoint *point)
{
    struct span text = point->fields, name;
    int64_t tid = point->tid;

    take_pid(&text, &tid); /* some kernels leave it out */
    if (!take_through(&text, " newcomm=", &name) || !take_through(&text, " oom_score_adj=", &name))
        return false;
    sched_log_schedule(sched, tid, name,
                       (struct sched_event){.time = point->time, .kind = SCHED_NAMED});
    return true;
}

static bool add_marker(struct sched_log *sched, const struct tracepoint *point)
{
    struct span text = point->fields, writer, rest = text;

    /* As "print", the text follows the name or the address of the kernel's function. */
    if (span_take_word(&rest, &writer) && span_ends_with(writer, ":") && !span_find(writer, "|"))
        text = span_trim_start(rest);
    sched_log_mark(sched, point->tid, point->time, text);
    return true;
}

bool tracepoint_add(struct sched_log *sched, const struct tracepoint *point)
{
    static const struct {
        const char *event;
        bool (*add)(struct sched_log *sched, const struct tracepoint *point);
    } events[] = {
        {"sched_switch", add_switch},
        {"sched_waking", add_waking},
        {"tracing_mark_write", add_marker},
        {"sched_wakeup", add_wakeup},
        {"sched_blocked_reason", add_blocked_reason},
        {"sched_wakeup_new", add_first_wakeup},
        {"task_newtask", add_new_task},
        {"task_rename", add_rename},
        {"print", add_marker},
        {"0", add_marker},
    };

    for (size_t i = 0; i < COUNT_OF(events); i++)
        if (span_is(point->event, events[i].event))
            return events[i].add(sched, point);
    return true;
}
