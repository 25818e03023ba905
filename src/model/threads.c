/* The profile's processes and threads. */
#include "model/profile.h"

#include <inttypes.h>

/* A name is part of what identifies a process only where there is no pid. */
static string_id identifying_name(const struct process_row *process)
{
    return process->pid == NO_TASK ? process->name : EMPTY_STRING;
}

static void update_process(struct process_row *known, const struct process_row *news)
{
    if (news->ppid != 0)
        known->ppid = news->ppid;
    if (news->instances != 0)
        known->instances = news->instances;
    if (news->uid != 0)
        known->uid = news->uid;
    if (news->private_command != EMPTY_STRING)
        known->private_command = news->private_command;
    if (news->name != EMPTY_STRING) {
        known->name = news->name;
        known->named_after_thread = news->named_after_thread;
    }
    if (news->command != EMPTY_STRING)
        known->command = news->command;
}

process_id profile_process(struct profile *profile, const struct process_row *process)
{
    const struct process_row wanted = *process;
    const int64_t key[] = {wanted.pid, wanted.generation, identifying_name(&wanted),
                           wanted.in_base};
    const uint32_t hash = hash_bytes(key, sizeof key);
    struct hash_probe probe = hash_probe(&profile->process_index, hash);

    for (process_id id; hash_next(&probe, &id);) {
        struct process_row *known = &profile->processes.items[id];
        if (known->pid != wanted.pid || known->generation != wanted.generation ||
            identifying_name(known) != identifying_name(&wanted) ||
            known->in_base != wanted.in_base)
            continue;
        update_process(known, &wanted);
        return id;
    }
    hash_insert(&profile->process_index, hash, profile->processes.count);
    ARRAY_PUSH(&profile->processes, wanted);
    return profile->processes.count - 1;
}

string_id profile_process_name(const struct profile *profile, thread_id thread)
{
    const struct thread *row = &profile->threads.items[thread];

    return profile->processes.items[row->process].named_after_thread
               ? row->process_name
               : profile_process_known_as(profile, thread);
}

string_id profile_process_known_as(const struct profile *profile, thread_id thread)
{
    const struct thread *row = &profile->threads.items[thread];
    const string_id name = profile->processes.items[row->process].name;

    return name != EMPTY_STRING ? name : row->process_name;
}

/* The thread's process, on the thread's side. */
static process_id process_of(struct profile *profile, const struct thread *thread)
{
    struct process_row process = profile->processes.items[thread->process];

    if (thread->process == NO_PROCESS ? thread->pid == NO_TASK : process.in_base == thread->in_base)
        return thread->process;
    if (thread->process == NO_PROCESS)
        process = (struct process_row){.pid = thread->pid};
    process.in_base = thread->in_base;
    return profile_process(profile, &process);
}

static uint32_t hash_thread(const struct thread *thread)
{
    const int64_t key[] = {thread->pid, thread->tid, thread->name, thread->process,
                           thread->generation};

    return hash_bytes(key, sizeof key);
}

thread_id profile_thread(struct profile *profile, const struct thread *thread)
{
    struct thread wanted = *thread;

    wanted.process = process_of(profile, &wanted);
    wanted.pid = profile->processes.items[wanted.process].pid;

    const uint32_t hash = hash_thread(&wanted);
    struct hash_probe probe = hash_probe(&profile->thread_index, hash);
    for (thread_id id; hash_next(&probe, &id);) {
        struct thread *known = &profile->threads.items[id];
        if (known->pid != wanted.pid || known->tid != wanted.tid || known->name != wanted.name ||
            known->in_base != wanted.in_base || known->process != wanted.process ||
            known->generation != wanted.generation)
            continue;
        if (wanted.process_name != EMPTY_STRING)
            known->process_name = wanted.process_name;
        return id;
    }
    hash_insert(&profile->thread_index, hash, profile->threads.count);
    ARRAY_PUSH(&profile->threads, wanted);
    return profile->threads.count - 1;
}

bool profile_has_base(const struct profile *profile)
{
    for (thread_id thread = 0; thread < profile->threads.count; thread++)
        if (profile->threads.items[thread].in_base)
            return true;
    return false;
}

/* A thread that goes back to an old name is still in the index under it. */
static void index_thread(struct profile *profile, thread_id thread)
{
    const uint32_t hash = hash_thread(&profile->threads.items[thread]);
    struct hash_probe probe = hash_probe(&profile->thread_index, hash);

    for (thread_id id; hash_next(&probe, &id);)
        if (id == thread)
            return;
    hash_insert(&profile->thread_index, hash, thread);
}

void profile_rename_thread(struct profile *profile, thread_id thread, string_id name)
{
    struct thread *row = &profile->threads.items[thread];

    if (row->name == name)
        return;
    row->name = name;
    index_thread(profile, thread);
    profile->labelled_threads = 0;
}

/* Like thread names, these words are data: they appear in exports and are not translated. */
static frame_id label_frame(struct profile *profile, const char *noun, string_id name, int64_t id,
                            bool with_id)
{
    struct buffer label = {0};

    buffer_add(&label, profile_span(profile, name));
    if (name == EMPTY_STRING && id == NO_TASK)
        buffer_printf(&label, "[no %s]", noun);
    else if (name == EMPTY_STRING)
        buffer_printf(&label, "%s %" PRId64, noun, id);
    else if (with_id && id != NO_TASK)
        buffer_printf(&label, "/%" PRId64, id);

    const frame_id frame = profile_frame(
        profile, &(struct frame_info){.name = buffer_span(&label), .kind = FRAME_THREAD});
    buffer_free(&label);
    return frame;
}

/* Many sources name a process only on its threads, or only name its first thread. */
static void name_processes(struct profile *profile)
{
    for (thread_id id = 0; id < profile->threads.count; id++) {
        struct thread *thread = &profile->threads.items[id];
        struct process_row *process = &profile->processes.items[thread->process];
        thread->process_name = profile_process_name(profile, id);
        if (thread->process == NO_PROCESS ||
            (process->name != EMPTY_STRING && !process->named_after_thread))
            continue;
        if (thread->process_name != EMPTY_STRING || thread->tid == thread->pid) {
            process->named_after_thread = thread->process_name == EMPTY_STRING;
            process->name = process->named_after_thread ? thread->name : thread->process_name;
        }
    }
}

/* A name that is unique on its side goes without its tid, so that it matches across runs. */
void profile_label_threads(struct profile *profile)
{
    name_processes(profile);
    if (profile->labelled_threads == profile->threads.count)
        return;

    uint32_t(*bearers)[2] = memory_zeroed(profile->strings.strings.count, sizeof *bearers);
    for (thread_id id = 0; id < profile->threads.count; id++)
        bearers[profile->threads.items[id].name][profile->threads.items[id].in_base]++;
    for (thread_id id = 0; id < profile->threads.count; id++) {
        struct thread *thread = &profile->threads.items[id];
        const int64_t number = thread->tid != NO_TASK ? thread->tid : thread->pid;
        thread->own_frame = label_frame(profile, "thread", thread->name, number,
                                        bearers[thread->name][thread->in_base] > 1);
        thread->shared_frame = label_frame(profile, "thread", thread->name, number, false);
    }
    free(bearers);
    profile->labelled_threads = profile->threads.count;
}

/* A title that the process gave itself, such as "nginx: worker process", or else its name. */
static string_id title_of(const struct profile *profile, const struct process_row *process)
{
    struct span command = profile_span(profile, process->command);

    return span_take_prefix(&command, profile_text(profile, process->name)) &&
                   span_starts_with(command, ": ")
               ? process->command
               : process->name;
}

void profile_label_processes(struct profile *profile, bool shared)
{
    const struct process_row *processes = profile->processes.items;
    uint32_t(*bearers)[2] = memory_zeroed(profile->strings.strings.count, sizeof *bearers);

    for (process_id id = 0; id < profile->processes.count; id++)
        bearers[title_of(profile, &processes[id])][processes[id].in_base]++;
    for (thread_id id = 0; id < profile->threads.count; id++) {
        const struct process_row *process = &processes[profile->threads.items[id].process];
        const string_id title = shared || process->name == EMPTY_STRING
                                    ? profile_process_known_as(profile, id)
                                    : title_of(profile, process);
        profile->threads.items[id].process_frame =
            label_frame(profile, "process", title, process->pid,
                        !shared && bearers[title][process->in_base] > 1);
    }
    free(bearers);
}
