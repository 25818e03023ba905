#include "runtime/stack_reader.h"

#include "base/i18n.h"
#include "target/mapped_file.h"
#include "unwind/namer.h"
#include "unwind/unwind.h"

struct stack_reader *stack_reader_new(struct profile *raw)
{
    struct stack_reader *reader = memory_zeroed(1, sizeof *reader);

    reader->raw = raw;
    reader->files = file_cache_new();
    reader->raw_frames = raw_frames_new();
    locations_init(&reader->locations);
    return reader;
}

void stack_reader_free(struct stack_reader *reader)
{
    if (!reader)
        return;
    ARRAY_FREE(&reader->spare);
    ARRAY_FREE(&reader->frames);
    ARRAY_FREE(&reader->frame_of_location);
    ARRAY_FREE(&reader->unwound.frames);
    locations_free(&reader->locations);
    raw_frames_free(reader->raw_frames);
    file_cache_free(reader->files);
    free(reader);
}

/* Processes and their runtimes */

static void begin_program(struct stack_process *process, struct stack_reader *reader,
                          struct target *target)
{
    *process = (struct stack_process){target, reader, ++reader->programs, .must_probe = true};
}

static void end_program(struct stack_process *process)
{
    for (uint32_t row = 0; row < runtime_count; row++) {
        const struct runtime_instance *instance = &process->runtimes[row];

        if (instance->source != 0)
            raw_frames_retire_source(process->reader->raw_frames, instance->source - 1);
        else if (instance->probe == RUNTIME_FOUND)
            runtimes[row]->free(instance->state);
    }
}

struct stack_process *stack_process_new(struct stack_reader *reader, struct target *target)
{
    struct stack_process *process = memory_zeroed(1, sizeof *process);

    begin_program(process, reader, target);
    return process;
}

void stack_process_free(struct stack_process *process)
{
    if (!process)
        return;
    end_program(process);
    target_free(process->target);
    free(process);
}

void stack_process_exec(struct stack_process *process)
{
    end_program(process);
    target_exec(process->target);
    begin_program(process, process->reader, process->target);
}

static void probe_runtime(struct stack_process *process, uint32_t row)
{
    struct runtime_instance *instance = &process->runtimes[row];
    struct error error = {0};

    if (runtimes[row] != &perf_map_runtime && !process->target->is_live &&
        !process->target->remote.read)
        return; /* there is no memory to find it in */
    instance->probe = runtimes[row]->probe(process->target, &instance->state, &error);
    process->must_probe |= instance->probe == RUNTIME_STARTING;
    if (instance->probe != RUNTIME_UNREADABLE || process->has_noted_unreadable)
        return;
    process->has_noted_unreadable = true;
    notes_add(&process->reader->raw->notes, NOTE_REMARK, "%s", error.message);
}

static void probe(struct stack_process *process)
{
    const bool has_new_files = process->probed_files != process->target->files_mapped;
    const bool is_first = process->probed_files == 0;

    if (!process->must_probe && !has_new_files)
        return;
    process->must_probe = false;
    process->probed_files = process->target->files_mapped;
    for (uint32_t row = 0; row < runtime_count; row++)
        if (process->runtimes[row].probe == RUNTIME_STARTING ||
            (process->runtimes[row].probe == RUNTIME_ABSENT && (has_new_files || is_first)))
            probe_runtime(process, row);
}

/* Moves *row to the next runtime that the process has. Begin with NO_INDEX. */
static bool next_runtime(const struct stack_process *process, uint32_t *row)
{
    while (++*row < runtime_count)
        if (process->runtimes[*row].probe == RUNTIME_FOUND)
            return true;
    return false;
}

/* Begins all work on a thread. */
static void visit(struct stack_process *process, struct stack_thread *thread)
{
    if (thread->program != process->program)
        *thread = (struct stack_thread){.tid = thread->tid, .program = process->program};
    target_visit(process->target, thread->tid);
    probe(process);
}

/* A runtime that only names code has no use for the inner tid, which costs a look at /proc. */
static struct runtime_thread *thread_for(const struct stack_process *process,
                                         struct stack_thread *thread, uint32_t row)
{
    struct runtime_thread *own = &thread->runtimes[row];
    struct identity identity;

    if (own->tid == 0) {
        own->tid = own->inner_tid = thread->tid;
        if (process->target->is_live && runtimes[row] != &perf_map_runtime &&
            identity_read(thread->tid, &identity))
            own->inner_tid = identity.inner_id;
    }
    return own;
}

/* Stacks */

static uint32_t capturing_runtime(const struct stack_process *process)
{
    for (uint32_t row = NO_INDEX; next_runtime(process, &row);)
        if (runtimes[row]->capture)
            return row;
    return NO_INDEX;
}

void stack_reader_plan(struct stack_process *process, struct stack_thread *thread,
                       struct capture_plan *plan)
{
    visit(process, thread);
    *plan = (struct capture_plan){.stack = thread->copy};

    const uint32_t row = capturing_runtime(process);
    if (row != NO_INDEX && runtimes[row]->plan(process->runtimes[row].state, process->target,
                                               thread_for(process, thread, row), &plan->parameters))
        plan->runtime = row + 1;
}

/* The reading of one snapshot. */
struct reading {
    struct stack_process *process;
    struct stack_thread *thread;
    const struct snapshot *snapshot;
    struct snapshot without_capture;
    struct merge merge;
};

static struct reading begin_reading(struct stack_process *process, struct stack_thread *thread,
                                    const struct snapshot *snapshot)
{
    struct stack_reader *reader = process->reader;

    visit(process, thread);
    return (struct reading){
        process, thread, snapshot,
        .merge = {.target = process->target, .locations = &reader->locations, .raw = reader->raw}};
}

/* The merge as one runtime is to see it: with its own thread, and no capture but its own. */
static struct merge *merge_for(struct reading *reading, uint32_t row)
{
    reading->merge.thread = thread_for(reading->process, reading->thread, row);
    reading->merge.snapshot = reading->snapshot;
    if (reading->snapshot->runtime.length > 0 && row != capturing_runtime(reading->process)) {
        reading->without_capture = *reading->snapshot;
        reading->without_capture.runtime = span_of("");
        reading->merge.snapshot = &reading->without_capture;
    }
    return &reading->merge;
}

static enum step step_by_runtimes(void *context, struct registers *registers, bool is_interrupted,
                                  struct word_reader stack)
{
    struct reading *reading = context;
    const struct registers callee = *registers;

    for (uint32_t row = NO_INDEX; next_runtime(reading->process, &row);) {
        if (!runtimes[row]->step)
            continue;

        const enum step step =
            runtimes[row]->step(reading->process->runtimes[row].state, merge_for(reading, row),
                                registers, is_interrupted, stack);
        if (step != STEP_DECLINED)
            return step;
        *registers = callee;
    }
    return STEP_DECLINED;
}

/* Code in a file that cannot be read is known by the file's name. */
static frame_id unread_file_frame(struct profile *raw, const struct mapping *mapping)
{
    const struct span path = mapped_file_path(mapping);
    char *name = namer_name_of_module(path, 0);
    const frame_id frame =
        profile_frame(raw, &(struct frame_info){.name = span_of(name),
                                                .module = profile_module_named(raw, path)});

    free(name);
    return frame;
}

static frame_id native_frame(struct stack_process *process, const struct merged_frame *frame)
{
    const struct mapping *unread = frame->native.location == GENERATED_LOCATION
                                       ? mappings_find(&process->target->mappings, frame->native.pc)
                                       : NULL;
    struct stack_reader *reader = process->reader;

    if (unread && mapping_is_file(unread))
        return unread_file_frame(reader->raw, unread);

    const location_id id = frame->native.location;
    const size_t index = (size_t)id * 2 + frame->of_interpreter;

    if (index >= reader->frame_of_location.count)
        ARRAY_EXTEND(&reader->frame_of_location, index + 1);

    const struct location *location = &reader->locations.rows.items[id];
    uint32_t *slot = &reader->frame_of_location.items[index];

    if (*slot == 0 && location->file)
        *slot = 1 + raw_frames_add(reader->raw_frames, reader->raw,
                                   &(struct raw_frame){
                                       .type = frame->of_interpreter ? RAW_INTERPRETER : RAW_NATIVE,
                                       .binary = location->file->binary,
                                       .address = location->address,
                                       .detail = location->function});
    else if (*slot == 0)
        *slot = 1 + profile_frame(reader->raw,
                                  &(struct frame_info){.name = span_of(NAME_UNKNOWN),
                                                       .of_interpreter = frame->of_interpreter});
    return *slot - 1;
}

/* Makes raw frames of those that the runtime has just deferred. */
static void take_deferred(struct stack_process *process, uint32_t row, struct merged_frames *frames)
{
    struct runtime_instance *instance = &process->runtimes[row];
    struct stack_reader *reader = process->reader;

    for (uint32_t i = 0; i < frames->count; i++) {
        struct merged_frame *frame = &frames->items[i];

        if (frame->type != MERGED_DEFERRED)
            continue;
        if (instance->source == 0)
            instance->source = 1 + raw_frames_add_source(reader->raw_frames,
                                                         (struct frame_source){runtimes[row]->name,
                                                                               runtimes[row]->free,
                                                                               instance->state});
        frame->type = MERGED_NAMED;
        frame->frame = raw_frames_add(
            reader->raw_frames, reader->raw,
            &(struct raw_frame){RAW_SCRIPT, instance->source - 1, NULL, frame->key, frame->detail});
    }
}

/* Merges the runtimes' frames with those that were unwound last. */
static stack_id merge_stack(struct reading *reading)
{
    struct stack_process *process = reading->process;
    struct stack_reader *reader = process->reader;
    struct merge *merge = &reading->merge;

    merge->frames = reader->frames;
    merge->spare = reader->spare;
    merge->is_whole = reader->unwound.result == UNWIND_WHOLE;
    merge->frames.count = 0;
    for (uint32_t i = 0; i < reader->unwound.frames.count; i++)
        ARRAY_PUSH(&merge->frames,
                   (struct merged_frame){.native = reader->unwound.frames.items[i]});
    for (uint32_t row = NO_INDEX; next_runtime(process, &row);) {
        if (!runtimes[row]->merge)
            continue;
        merge->spare.count = 0;
        runtimes[row]->merge(process->runtimes[row].state, merge_for(reading, row));
        take_deferred(process, row, &merge->frames);
    }
    reader->frames = merge->frames;
    reader->spare = merge->spare;

    stack_id stack = EMPTY_STACK;
    if (!merge->is_whole)
        stack = profile_call(reader->raw, stack, span_of(NAME_TRUNCATED), FRAME_USER);
    for (uint32_t i = merge->frames.count; i-- > 0;) {
        const struct merged_frame *frame = &merge->frames.items[i];

        stack = profile_stack(reader->raw, stack,
                              frame->type == MERGED_NATIVE ? native_frame(process, frame)
                                                           : frame->frame);
    }
    return stack;
}

static void note_shortage(struct stack_reader *reader)
{
    const int cause = file_cache_take_shortage(reader->files);

    if (cause != 0 && !reader->has_noted_shortage)
        notes_add(&reader->raw->notes, NOTE_REMARK,
                  _("some stacks are truncated, because tprof could not open their code: %s"),
                  strerror(cause));
    reader->has_noted_shortage |= cause != 0;
}

struct stack_result stack_reader_read(struct stack_process *process, struct stack_thread *thread,
                                      const struct snapshot *snapshot)
{
    struct stack_reader *reader = process->reader;
    const struct unwound *unwound = &reader->unwound;
    struct reading reading = begin_reading(process, thread, snapshot);

    unwind(&reader->locations, process->target, snapshot,
           &(struct stepper){step_by_runtimes, &reading}, &reader->unwound);
    probe(process); /* the unwinder may have come upon a new library */
    note_shortage(reader);

    const stack_id stack = merge_stack(&reading);
    return (struct stack_result){
        .stack = stack,
        .has_moved_on = reading.merge.has_moved_on,
        .result = unwound->result,
        .used = unwound->used,
        .read_beyond = unwound->read_beyond,
        .will_improve = snapshot->is_planned && stack_copy_learn(&thread->copy, snapshot, unwound),
    };
}

stack_id stack_reader_read_chain(struct stack_process *process, struct stack_thread *thread,
                                 const uint64_t *chain, uint32_t count)
{
    struct stack_reader *reader = process->reader;
    struct reading reading = begin_reading(process, thread, &(struct snapshot){.tid = thread->tid});

    unwind_chain(&reader->locations, process->target, chain, count, &reader->unwound);
    return merge_stack(&reading);
}

stack_id stack_reader_call_kernel(struct stack_reader *reader, stack_id caller, uint64_t address)
{
    const struct raw_frame frame = {.type = RAW_KERNEL, .address = address};

    return profile_stack(reader->raw, caller,
                         raw_frames_add(reader->raw_frames, reader->raw, &frame));
}

struct span stack_reader_symbol(const struct stack_reader *reader, uint32_t depth)
{
    if (depth >= reader->unwound.frames.count)
        return span_of("");
    return location_symbol(
        &reader->locations.rows.items[reader->unwound.frames.items[depth].location]);
}

/* What the runtimes know */

bool stack_process_prefers_stop(struct stack_process *process)
{
    probe(process);
    for (uint32_t row = NO_INDEX; next_runtime(process, &row);)
        if (runtimes[row]->prefers_stop)
            return true;
    return false;
}

bool stack_process_thread_name(struct stack_process *process, struct stack_thread *thread,
                               struct buffer *name)
{
    visit(process, thread);
    for (uint32_t row = NO_INDEX; next_runtime(process, &row);)
        if (runtimes[row]->thread_name &&
            runtimes[row]->thread_name(process->runtimes[row].state, process->target,
                                       thread_for(process, thread, row), name))
            return true;
    return false;
}

bool stack_process_wait(struct stack_process *process, struct stack_thread *thread,
                        const struct system_call *call, struct runtime_wait *wait)
{
    visit(process, thread);
    for (uint32_t row = NO_INDEX; next_runtime(process, &row);) {
        *wait = (struct runtime_wait){0};
        if (runtimes[row]->wait &&
            runtimes[row]->wait(process->runtimes[row].state, process->target,
                                thread_for(process, thread, row), call, wait))
            return true;
    }
    return false;
}

static stack_id unwind_for_poll(const struct runtime_poll *poll, const struct snapshot *snapshot)
{
    struct stack_thread thread = {.tid = snapshot->tid};

    return stack_reader_read(poll->context, &thread, snapshot).stack;
}

void stack_process_poll(struct stack_process *process, thread_id thread, int64_t now,
                        int64_t period)
{
    const struct runtime_poll poll = {process->target, process->reader->raw, thread, now,
                                      period,          unwind_for_poll,      process};

    probe(process);
    for (uint32_t row = NO_INDEX; next_runtime(process, &row);)
        if (runtimes[row]->poll)
            runtimes[row]->poll(process->runtimes[row].state, &poll);
}
