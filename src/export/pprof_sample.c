#include "export/pprof_sample.h"

#include "base/protobuf.h"
#include "base/units.h"
#include "model/pprof.h"

/* The label's strings are indexes in the file. */
static void add_label(struct pprof_sample *sample, struct label label)
{
    protobuf_add_number(&sample->label, PPROF_LABEL_KEY, label.key);
    protobuf_add_number(&sample->label, PPROF_LABEL_TEXT, label.text);
    protobuf_add_number(&sample->label, PPROF_LABEL_NUMBER, (uint64_t)label.number);
    protobuf_add_number(&sample->label, PPROF_LABEL_UNIT, label.unit);
    protobuf_add_message(&sample->message, PPROF_SAMPLE_LABEL, &sample->label);
}

static void add_known(struct pprof_sample *sample, enum recording_key key, struct label label)
{
    if (sample->keys[key] == 0)
        sample->keys[key] = pprof_code_text(sample->code, recording_key_name(key));
    label.key = sample->keys[key];
    add_label(sample, label);
}

static void add_number(struct pprof_sample *sample, enum recording_key key, int64_t number)
{
    add_known(sample, key, (struct label){.number = number});
}

static void add_text(struct pprof_sample *sample, enum recording_key key, const char *text)
{
    add_known(sample, key, (struct label){.text = pprof_code_text(sample->code, text)});
}

static void add_string(struct pprof_sample *sample, enum recording_key key, string_id string)
{
    if (string != EMPTY_STRING)
        add_known(sample, key, (struct label){.text = pprof_code_string(sample->code, string)});
}

static void add_process(struct pprof_sample *sample, const struct process_row *process)
{
    if (process->pid != NO_TASK)
        add_number(sample, LABEL_PID, process->pid);
    if (process->generation != 0)
        add_number(sample, LABEL_PID_GENERATION, process->generation);
    add_string(sample, LABEL_PROCESS, process->name);
    if (process->in_base)
        add_text(sample, LABEL_BASE, "true");
}

void pprof_sample_add_thread(struct pprof_sample *sample, thread_id thread)
{
    const struct profile *profile = sample->code->profile;
    const struct thread *row = &profile->threads.items[thread];
    struct process_row process = profile->processes.items[row->process];

    process.name = profile_process_name(profile, thread);
    process.in_base = row->in_base;
    add_process(sample, &process);
    if (row->tid != NO_TASK)
        add_number(sample, LABEL_TID, row->tid);
    if (row->generation != 0)
        add_number(sample, LABEL_TID_GENERATION, row->generation);
    add_string(sample, LABEL_THREAD, row->name);
}

void pprof_sample_add_time(struct pprof_sample *sample, int64_t start, int64_t length)
{
    if (start == NO_TIME)
        return;

    const bool in_ticks = sample->code->profile->clock_hz != NS_PER_SECOND;
    const uint32_t unit = pprof_code_text(sample->code, in_ticks ? UNIT_TICKS : UNIT_NANOSECONDS);
    add_known(sample, LABEL_TIME, (struct label){.number = start, .unit = unit});
    if (length != 0)
        add_known(sample, LABEL_DURATION, (struct label){.number = length, .unit = unit});
}

static void add_lock(struct pprof_sample *sample, lock_id lock)
{
    const struct lock *row = &sample->code->profile->locks.rows.items[lock];

    if (lock == NO_LOCK)
        return;
    add_string(sample, LABEL_LOCK, row->name);
    add_text(sample, LABEL_LOCK_KIND, lock_kind_code(row->kind));
    add_number(sample, LABEL_LOCK_ADDRESS, (int64_t)row->address);
    add_number(sample, LABEL_LOCK_PID, row->pid);
}

static void add_wait(struct pprof_sample *sample, wait_id wait)
{
    const struct wait *row = &sample->code->profile->waits.items[wait];

    if (wait == NO_WAIT)
        return;
    add_text(sample, LABEL_WAIT_KIND, wait_kind_code(row->kind));
    add_string(sample, LABEL_WAIT_OBJECT, row->name);
    if (row->idle)
        add_text(sample, LABEL_WAIT_IDLE, "true");
}

static uint32_t foreign_key(struct pprof_code *code, string_id key)
{
    if (!recording_key_is_reserved(profile_span(code->profile, key)))
        return pprof_code_string(code, key);

    char *apart = memory_format("%s_", profile_text(code->profile, key));
    const uint32_t index = pprof_code_text(code, apart);
    free(apart);
    return index;
}

static void add_foreign(struct pprof_sample *sample, struct label label)
{
    label.key = foreign_key(sample->code, label.key);
    label.text = pprof_code_string(sample->code, label.text);
    label.unit = pprof_code_string(sample->code, label.unit);
    add_label(sample, label);
}

void pprof_sample_add_context(struct pprof_sample *sample, context_id context)
{
    const struct profile *profile = sample->code->profile;
    const struct context *row = &profile->contexts.items[context];

    if (row->state != STATE_UNKNOWN)
        add_text(sample, LABEL_STATE, state_code(row->state));
    if (row->io_wait != IO_WAIT_UNKNOWN)
        add_text(sample, LABEL_IO_WAIT, row->io_wait == IO_WAIT_YES ? "true" : "false");
    add_string(sample, LABEL_BLOCKED_FUNCTION, row->blocked_function);
    add_wait(sample, row->wait);
    if (row->run != 0)
        add_number(sample, LABEL_RUN, row->run);
    if (row->throttled)
        add_text(sample, LABEL_THROTTLED, "true");
    add_lock(sample, row->lock);
    if (pprof_sample_names_holder(row))
        add_number(sample, LABEL_HOLDER, context);
    for (label_id id = row->labels; id != NO_LABELS; id = profile->labels.items[id].next)
        add_foreign(sample, profile->labels.items[id]);
}

void pprof_sample_add_fact(struct pprof_sample *sample, const struct fact *fact)
{
    add_text(sample, LABEL_FACT, fact->kind);
    if (fact->process != NO_PROCESS)
        add_process(sample, &sample->code->profile->processes.items[fact->process]);
    else
        pprof_sample_add_thread(sample, fact->thread);
    add_lock(sample, fact->lock);
    for (size_t i = 0; i < fact->value_count; i++) {
        const struct fact_value *value = &fact->values[i];
        struct label label = {.key = pprof_code_text(sample->code, value->key)};
        if (value->text)
            label.text = pprof_code_text(sample->code, value->text);
        else
            label.number = value->number;
        add_label(sample, label);
    }
}

void pprof_sample_add_number(struct pprof_sample *sample, uint32_t key, int64_t number)
{
    if (number != 0)
        add_label(sample, (struct label){.key = key, .number = number});
}

void pprof_sample_add_value(struct pprof_sample *sample, int64_t value)
{
    protobuf_add_varint(&sample->values, (uint64_t)value);
}

void pprof_sample_write(struct pprof_sample *sample, stack_id stack)
{
    pprof_code_add_stack(sample->code, stack, &sample->locations);
    if (stack != EMPTY_STACK)
        protobuf_add_message(&sample->message, PPROF_SAMPLE_LOCATIONS, &sample->locations);
    protobuf_add_message(&sample->message, PPROF_SAMPLE_VALUES, &sample->values);
    protobuf_add_message(sample->code->out, PPROF_SAMPLE, &sample->message);
}

void pprof_sample_free(struct pprof_sample *sample)
{
    buffer_free(&sample->message);
    buffer_free(&sample->label);
    buffer_free(&sample->values);
    buffer_free(&sample->locations);
}
