#include "hotspot/damage.h"

#include "arch/host.h"

#include <dirent.h>
#include <err.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

struct patch {
    uint64_t address, word;
    bool is_unreadable;
};

struct subject {
    pid_t pid;
    ARRAY(struct snapshot) threads; /* only the tid and the registers */
    struct stack_reader *reader;

    const struct wound *wounds;
    size_t wound_count;
    uint32_t reads, probe_reads, later_reads; /* the last two are those of an undamaged run */
    ARRAY(struct patch) patches;
    uint64_t last_address;
};

static struct patch make_patch(const struct subject *subject, struct wound wound, uint64_t address,
                               uint64_t word)
{
    const uint64_t tag = word & 1;
    const uint64_t words[] = {
        0,
        UINT64_MAX,
        wound.value,
        (uint64_t)wound.value << 32,
        word ^ UINT64_C(1) << wound.value % 64,
        word + wound.value % 256 - 128,
        word | INT32_MAX,
        address - wound.value % 16 * ARCH_WORD + tag, /* a cycle */
        (subject->last_address & ~UINT64_C(7)) + tag,
    };
    const size_t kind = wound.kind % (COUNT_OF(words) + 1);

    return (struct patch){address, kind < COUNT_OF(words) ? words[kind] : 0,
                          kind == COUNT_OF(words)};
}

/* Few wounds fall on the probe, after which there would be nothing left to try. */
static uint32_t victim(const struct subject *subject, struct wound wound)
{
    if (wound.kind == UINT8_MAX && subject->probe_reads > 0)
        return wound.read % subject->probe_reads;
    return subject->probe_reads + wound.read % (subject->later_reads + 1);
}

static size_t read_damaged(void *context, uint64_t address, void *bytes, size_t size)
{
    struct subject *subject = context;
    size_t count = remote_copy(&(struct remote){.tid = subject->pid}, address, bytes, size);

    for (size_t i = 0; i < subject->wound_count && count > 0; i++) {
        const struct wound wound = subject->wounds[i];
        const size_t offset = (size_t)wound.word * ARCH_WORD % count;
        uint64_t word = 0;

        if (victim(subject, wound) != subject->reads)
            continue;
        memcpy(&word, (char *)bytes + offset, count - offset < 8 ? count - offset : 8);
        ARRAY_PUSH(&subject->patches, make_patch(subject, wound, address + offset, word));
    }
    for (uint32_t i = 0; i < subject->patches.count; i++) {
        const struct patch *patch = &subject->patches.items[i];

        if (patch->is_unreadable && patch->address - address < count)
            count = patch->address - address;
        for (uint64_t byte = 0; byte < ARCH_WORD; byte++)
            if (patch->address + byte - address < count)
                ((uint8_t *)bytes)[patch->address + byte - address] =
                    (uint8_t)(patch->word >> 8 * byte);
    }
    subject->reads++;
    subject->last_address = address;
    return count;
}

static stack_id read_thread(struct stack_process *process, const struct snapshot *stopped)
{
    const struct system_call call = {.sp = stopped->registers.value[REGISTER_SP]};
    struct stack_thread thread = {.tid = stopped->tid};
    struct capture_plan plan;
    struct runtime_wait wait;
    struct snapshot snapshot;
    struct buffer bytes = {0}, name = {0};

    stack_reader_plan(process, &thread, &plan);
    process->target->remote.tid = stopped->tid;
    capture_take(&plan, &process->target->remote, &stopped->registers, &bytes);

    struct span captured = buffer_span(&bytes);
    if (!capture_parse(&captured, &snapshot))
        errx(1, "a capture cannot be parsed");
    snapshot.at_rest = true;

    const stack_id stack = stack_reader_read(process, &thread, &snapshot).stack;
    snapshot.at_rest = false;
    snapshot.runtime_is_late = true;
    stack_reader_read(process, &thread, &snapshot);
    stack_process_thread_name(process, &thread, &name);
    stack_process_wait(process, &thread, &call, &wait);
    buffer_free(&name);
    buffer_free(&bytes);
    return stack;
}

static bool has_function(const struct profile *profile, stack_id stack, const char *function)
{
    for (; stack != EMPTY_STACK; stack = profile->stacks.nodes.items[stack].parent)
        if (strcmp(profile_function_name(profile, profile_leaf(profile, stack)->definition),
                   function) == 0)
            return true;
    return false;
}

bool subject_read(struct subject *subject, const struct wound *wounds, size_t count,
                  const char *function)
{
    struct target *target = target_open(subject->reader->files, subject->pid);
    struct stack_process *process = stack_process_new(subject->reader, target);
    struct profile *raw = subject->reader->raw;
    bool is_found = false;

    target->remote = (struct remote){subject->pid, read_damaged, subject};
    subject->wounds = wounds;
    subject->wound_count = count;
    subject->reads = subject->patches.count = 0;

    stack_process_prefers_stop(process); /* probes for the runtimes */
    if (count == 0)
        subject->probe_reads = subject->reads;
    for (uint32_t i = 0; i < subject->threads.count; i++)
        is_found |= has_function(raw, read_thread(process, &subject->threads.items[i]), function);
    stack_process_poll(process, profile_thread(raw, &(struct thread){.pid = subject->pid}), 1, 1);
    for (sample_id id = 0; id < raw->samples.count; id++)
        is_found |= has_function(raw, raw->samples.items[id].stack, function);
    if (count == 0)
        subject->later_reads = subject->reads - subject->probe_reads;
    profile_clear_samples(raw);
    stack_process_free(process);
    return is_found;
}

struct subject *subject_stop(pid_t pid)
{
    struct subject *subject = memory_zeroed(1, sizeof *subject);
    char *path = memory_format("/proc/%d/task", pid);
    DIR *tasks = opendir(path);

    if (!tasks)
        err(1, "%s", path);
    for (const struct dirent *entry; (entry = readdir(tasks));) {
        const pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);
        struct stopped_thread thread;

        if (tid > 0 && ptrace(PTRACE_SEIZE, tid, 0, 0) == 0 &&
            ptrace(PTRACE_INTERRUPT, tid, 0, 0) == 0 && waitpid(tid, NULL, __WALL) == tid &&
            host_read_stopped(tid, &thread))
            ARRAY_PUSH(&subject->threads, (struct snapshot){tid, .registers = thread.registers});
    }
    closedir(tasks);
    free(path);
    if (subject->threads.count == 0)
        errx(1, "no thread of %d can be stopped", pid);
    subject->pid = pid;
    subject->reader = stack_reader_new(profile_new());
    return subject;
}

void subject_release(struct subject *subject)
{
    struct profile *raw = subject->reader->raw;

    for (uint32_t i = 0; i < subject->threads.count; i++)
        ptrace(PTRACE_DETACH, subject->threads.items[i].tid, 0, 0);
    stack_reader_free(subject->reader);
    profile_free(raw);
    ARRAY_FREE(&subject->threads);
    ARRAY_FREE(&subject->patches);
    free(subject);
}
