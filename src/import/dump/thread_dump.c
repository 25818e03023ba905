#include "import/dump/thread_dump.h"

#include "import/build/symbol.h"

#include <ctype.h>

bool thread_dump_line(struct thread_dump *dump, struct span *line)
{
    if (!input_line(dump->import->input, line))
        return false;
    *line = reader_without_colour(*line, &dump->plain);
    return true;
}

void thread_dump_set_prefix(struct thread_dump *dump, struct span prefix)
{
    buffer_clear(&dump->prefix);
    buffer_add(&dump->prefix, prefix);
}

/* Times and numbers change from line to line, but the punctuation stays. */
struct span thread_dump_without_prefix(const struct thread_dump *dump, struct span line)
{
    const struct span prefix = buffer_span(&dump->prefix);

    for (size_t i = 0; i < prefix.length; i++)
        if (isascii(prefix.data[i]) && ispunct((unsigned char)prefix.data[i]) &&
            (i >= line.length || line.data[i] != prefix.data[i]))
            return line;
    return span_skip(line, prefix.length);
}

struct dumped_thread *thread_dump_begin(struct thread_dump *dump, const struct thread *thread,
                                        uint32_t count)
{
    thread_dump_end(dump);
    ARRAY_PUSH(&dump->threads, (struct dumped_thread){*thread, .count = count});
    dump->is_open = true;
    return &ARRAY_LAST(&dump->threads);
}

static void make_frames(struct thread_dump *dump)
{
    struct profile *profile = dump->import->profile;
    struct span texts = buffer_span(&dump->texts);

    for (uint32_t i = 0; i < dump->callers.count; i++) {
        struct dumped_caller *caller = &dump->callers.items[i];
        caller->info.name = span_take_head(&texts, caller->info.name.length);

        const struct span file = span_take_head(&texts, caller->file_length);
        frame_id frame = text_index_get(&dump->frame_of_text, caller->hash);
        if (frame == NO_INDEX) {
            caller->info.file = profile_string(profile, file);
            frame = text_index_add(&dump->frame_of_text, caller->hash,
                                   symbol_frame(profile, caller->info));
        }
        dump->frames.items[caller->row] = frame;
    }
    dump->callers.count = 0;
    buffer_clear(&dump->texts);
}

void thread_dump_end(struct thread_dump *dump)
{
    struct profile *profile = dump->import->profile;
    stack_id stack = EMPTY_STACK;

    if (!dump->is_open)
        return;
    make_frames(dump);
    if (dump->is_truncated)
        stack = profile_call(profile, stack, span_of(NAME_TRUNCATED), FRAME_USER);
    for (uint32_t i = dump->frames.count; i-- > 0;)
        stack = profile_stack(profile, stack,
                              dump->frames.items[(dump->carrier_frames + i) % dump->frames.count]);
    dump->frames.count = dump->carrier_frames = 0;
    ARRAY_LAST(&dump->threads).stack = stack;
    if (stack != EMPTY_STACK)
        ARRAY_LAST(&dump->threads).id = profile_thread(profile, &ARRAY_LAST(&dump->threads).row);
    dump->is_open = dump->is_truncated = false;
}

bool thread_dump_add_caller(struct thread_dump *dump, struct frame_info info, struct span file)
{
    const uint64_t hash =
        text_index_hash(info.name, text_index_hash(file, hash_pair(info.kind, info.line)));

    text_index_prefetch(&dump->frame_of_text, hash);
    buffer_add(&dump->texts, info.name);
    buffer_add(&dump->texts, file);
    ARRAY_PUSH(&dump->callers, (struct dumped_caller){hash, dump->frames.count, info, file.length});
    ARRAY_PUSH(&dump->frames, NO_INDEX);
    return reader_check_depth(dump->import, dump->frames.count);
}

void thread_dump_wait(struct thread_dump *dump, enum wait_kind kind, struct span name)
{
    struct profile *profile = dump->import->profile;
    struct context *context = &ARRAY_LAST(&dump->threads).context;

    context->state = STATE_SLEEPING;
    context->wait =
        profile_wait(profile, &(struct wait){.kind = kind, .name = profile_string(profile, name)});
}

void thread_dump_want_lock(struct thread_dump *dump, uint64_t address, enum lock_kind kind,
                           struct span name)
{
    struct profile *profile = dump->import->profile;
    struct dumped_thread *thread = &ARRAY_LAST(&dump->threads);
    const struct lock lock = {.address = address,
                              .pid = thread->row.pid,
                              .kind = kind,
                              .name = profile_string(profile, name)};

    thread->context.lock = locks_intern(&profile->locks, &lock);
    thread_dump_wait(dump, WAIT_LOCK, name);
}

void thread_dump_hold_lock(struct thread_dump *dump, uint64_t address, bool is_certain)
{
    const lock_id wanted = ARRAY_LAST(&dump->threads).context.lock;
    uint32_t *holder = map_slot(&dump->holder_of_address, address);

    /* A thread in Object.wait() is listed as having locked the monitor that it has let go of. */
    if (wanted != NO_LOCK && dump->import->profile->locks.rows.items[wanted].address == address)
        return;
    if (is_certain || *holder == NO_INDEX)
        *holder = dump->threads.count - 1;
}

/* The row of the thread that keeps this one waiting, or NO_INDEX. */
static uint32_t holder_of(const struct thread_dump *dump, uint32_t row)
{
    const lock_id id = dump->threads.items[row].context.lock;
    const struct lock *lock = &dump->import->profile->locks.rows.items[id];

    return id == NO_LOCK || lock->kind == LOCK_CONDITION
               ? NO_INDEX
               : map_get(&dump->holder_of_address, lock->address);
}

bool thread_dump_lacks_holder(const struct thread_dump *dump)
{
    for (uint32_t row = 0; row < dump->threads.count; row++) {
        const lock_id id = dump->threads.items[row].context.lock;
        const enum lock_kind kind = dump->import->profile->locks.rows.items[id].kind;

        if (id != NO_LOCK && (kind == LOCK_MUTEX || kind == LOCK_RWLOCK) &&
            holder_of(dump, row) == NO_INDEX)
            return true;
    }
    return false;
}

/* Each thread waits for at most one other, so no thread need be passed twice. */
static void find_deadlock(struct thread_dump *dump, uint32_t start)
{
    struct profile *profile = dump->import->profile;
    struct dumped_thread *threads = dump->threads.items;
    uint32_t first = start;

    for (; first != NO_INDEX && !threads[first].visited_from; first = holder_of(dump, first))
        threads[first].visited_from = start + 1;
    if (first == NO_INDEX || threads[first].visited_from != start + 1)
        return;

    uint32_t row = first;
    do {
        const struct deadlock_link link = {.leader = threads[first].row.tid,
                                           .thread = threads[row].id,
                                           .stack = threads[row].stack,
                                           .wants = threads[row].context.lock};
        locks_add_deadlock(&profile->locks, &link);
    } while ((row = holder_of(dump, row)) != first);
}

void thread_dump_flush(struct thread_dump *dump)
{
    struct profile *profile = dump->import->profile;
    const metric_id metric = profile_metric(profile, span_of("samples"), span_of(UNIT_COUNT));

    thread_dump_end(dump);
    for (uint32_t row = 0; row < dump->threads.count; row++) {
        struct dumped_thread *thread = &dump->threads.items[row];
        const uint32_t holder = holder_of(dump, row);

        if (thread->stack == EMPTY_STACK)
            continue;
        if (holder != NO_INDEX) {
            thread->context.holder = dump->threads.items[holder].id;
            thread->context.holder_stack = dump->threads.items[holder].stack;
        }
        if (!thread->visited_from)
            find_deadlock(dump, row);

        const struct sample sample = {.start = NO_TIME,
                                      .stack = thread->stack,
                                      .thread = thread->id,
                                      .context = profile_context(profile, &thread->context),
                                      .observations = thread->count};
        profile_add_weight(profile, profile_add_sample(profile, &sample), metric, thread->count);
    }
    dump->threads.count = 0;
    map_free(&dump->holder_of_address);
}

void thread_dump_finish(struct thread_dump *dump, bool is_cut_short)
{
    if (dump->is_open &&
        (is_cut_short || dump->import->profile->notes.of[NOTE_CUT_SHORT].count > 0)) {
        reader_note_cut_stack(dump->import);
        dump->frames.count = dump->callers.count = 0;
        dump->is_truncated = false;
    }
    thread_dump_flush(dump);
    ARRAY_FREE(&dump->threads);
    ARRAY_FREE(&dump->frames);
    ARRAY_FREE(&dump->callers);
    buffer_free(&dump->texts);
    text_index_free(&dump->frame_of_text);
    buffer_free(&dump->plain);
    buffer_free(&dump->prefix);
}
