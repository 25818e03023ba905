#include "import/perf_script/perf_sched.h"

#include "base/i18n.h"
#include "import/build/scheduler.h"
#include "import/build/tracepoint.h"

static void describe(struct sched_log *sched, const struct perf_header *header)
{
    sched_log_describe(sched, header->tid, header->pid, span_of(""));
    if (header->pid == header->tid)
        sched_log_name_process(sched, header->pid, header->comm);
}

void perf_sched_sample(struct import *import, struct sched_log *sched,
                       const struct perf_header *header, stack_id stack)
{
    struct tracepoint point = {
        .time = header->time,
        .cpu = (uint64_t)header->cpu,
        .tid = header->tid,
        .event = header->event,
        .fields = span_trim(header->payload),
        .stack = stack,
    };

    /* Without its CPU a switch cannot be held against the one before, so each stands alone. */
    if (header->cpu < 0)
        point.cpu = sched->cpus.count;
    if (!span_take_prefix(&point.event, "sched:") || point.time == NO_TIME ||
        point.fields.length == 0)
        return;
    describe(sched, header);
    if (!tracepoint_add(sched, &point))
        notes_add(&import->profile->notes, NOTE_SKIPPED_RECORDS,
                  _("%s:%llu: a scheduler event just above has damaged fields"),
                  input_name(import->input), (unsigned long long)input_line_number(import->input));
}

/* Such a record does not tell one kind of sleep from another. */
void perf_sched_switch(struct sched_log *sched, const struct perf_header *header, bool is_in,
                       bool preempted)
{
    const struct sched_event event = {
        .time = header->time,
        .kind = is_in ? SCHED_GOT_CPU : SCHED_LEFT_CPU,
        .state = preempted ? STATE_PREEMPTED : STATE_SLEEPING,
    };

    describe(sched, header);
    sched_log_schedule(sched, header->tid, header->comm, event);
}

void perf_sched_record(struct sched_log *sched, struct span head, struct span record)
{
    struct perf_header header;
    struct span word;

    if (!span_starts_with(record, "PERF_RECORD_SWITCH") || !span_take_word(&record, &word) ||
        !span_take_word(&record, &word) || !perf_line_header(span_trim_end(head), &header) ||
        header.time == NO_TIME)
        return;

    perf_sched_switch(sched, &header, span_is(word, "IN"),
                      span_starts_with(span_trim_start(record), "preempt"));
}

static bool ever_leaves(const struct sched_task *task)
{
    for (uint32_t i = 0; i < task->events.count; i++)
        if (task->events.items[i].kind == SCHED_SWITCHED_OUT ||
            task->events.items[i].kind == SCHED_LEFT_CPU)
            return true;
    return false;
}

bool perf_sched_finish(struct import *import, struct sched_log *sched)
{
    if (!sched_log_have_switches(sched))
        return true;
    /* A recording of one program also names the strangers that it woke or gave way to. */
    for (sched_task_id id = 0; id < sched->rows.count; id++)
        if (!ever_leaves(&sched->rows.items[id]))
            ARRAY_FREE(&sched->rows.items[id].events);

    struct notes *notes = &import->profile->notes;
    const bool whole = scheduler_replay(import, sched, UNIT_NANOSECONDS);
    if (notes->of[NOTE_LOST_EVENTS].count > 0 && !sched_log_have(sched, SCHED_GOT_CPU))
        notes_add(notes, NOTE_REMARK, "%s",
                  _("for all states, give perf record the option -a or --switch-events"));
    return whole;
}
