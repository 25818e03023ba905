#include "import/perf_data/machine.h"

#include "import/perf_data/kernel.h"
#include "runtime/stack_reader.h"
#include "unwind/namer.h"

#include <sys/utsname.h>

#define NAME_GUEST "[guest]"

enum { MISC_FORK_EXEC = 1 << 13, MISC_MMAP_BUILD_ID = 1 << 14 };

/* A dying thread still gives samples, so the mappings of the latest processes to end are kept. */
enum { KEPT_ENDED = 1024 };

struct process {
    struct stack_process *stacks; /* NULL once it has long ended */
    struct process_row row;
    uint32_t threads; /* that live; zero too if its birth is not in the recording */
};

struct task {
    string_id name;   /* empty where unknown */
    thread_id thread; /* NO_INDEX until it is needed under this name */
    uint32_t generation;
    bool was_sampled;
    bool is_counted; /* among its process's threads */
};

struct machine {
    struct profile *profile;
    const struct data_header *header;
    const struct arch *arch;
    uid_t owner;

    struct profile *raw;
    struct stack_reader *stacks;
    struct namer *namer;
    struct recorded_files files;
    struct kernel *kernel;

    ARRAY(struct process) processes;
    ARRAY(struct task) tasks;
    struct map process_of_pid, task_of_tid;
    struct index_list ended; /* processes, in the order of their ends */
    bool keeps_ended;        /* --off-cpu gives its totals last of all */
    ARRAY(uint64_t) user_chain, kernel_chain;
    struct stack_thread thread; /* nothing is learnt from a recorded stack, so one serves for all */
    struct buffer path;
};

struct machine *machine_new(struct import *import, const struct data_header *header,
                            const struct arch *arch, const struct stat *recording)
{
    struct machine *machine = memory_zeroed(1, sizeof *machine);
    struct utsname system;

    *machine =
        (struct machine){import->profile, header, arch, recording->st_uid, .raw = profile_new()};
    machine->stacks = stack_reader_new(machine->raw);
    machine->namer = namer_new(machine->stacks->raw_frames, machine->raw, machine->profile);
    recorded_files_init(&machine->files, machine->stacks->files, import->options->sysroot,
                        recording, &machine->profile->notes);
    machine->files.has_own_vdso =
        arch == arch_host() && uname(&system) == 0 &&
        (!header->release || strcmp(header->release, system.release) == 0);
    machine->kernel = kernel_new(machine->profile, header, &machine->files);
    for (uint32_t i = 0; i < header->events.count; i++)
        machine->keeps_ended |= strcmp(header->events.items[i].name, OFF_CPU_EVENT) == 0;
    return machine;
}

void machine_free(struct machine *machine)
{
    for (uint32_t i = 0; i < machine->processes.count; i++)
        stack_process_free(machine->processes.items[i].stacks);
    kernel_free(machine->kernel);
    namer_free(machine->namer);
    stack_reader_free(machine->stacks);
    recorded_files_free(&machine->files);
    profile_free(machine->raw);
    ARRAY_FREE(&machine->processes);
    ARRAY_FREE(&machine->tasks);
    ARRAY_FREE(&machine->ended);
    map_free(&machine->process_of_pid);
    map_free(&machine->task_of_tid);
    ARRAY_FREE(&machine->user_chain);
    ARRAY_FREE(&machine->kernel_chain);
    buffer_free(&machine->path);
    free(machine);
}

/* Processes and threads. A pointer to one is good until the next is added. */

static void start_process(struct machine *machine, struct process *process, struct target *target)
{
    recorded_files_identify(&machine->files, target);
    stack_process_free(process->stacks);
    process->stacks = stack_process_new(machine->stacks, target);
}

static struct process *find_process(struct machine *machine, int32_t pid)
{
    uint32_t *index = map_slot(&machine->process_of_pid, (uint32_t)pid);

    if (*index == NO_INDEX) {
        *index = machine->processes.count;
        ARRAY_PUSH(&machine->processes, (struct process){.row = {.pid = pid < 0 ? NO_TASK : pid,
                                                                 .uid = machine->owner}});
    }
    if (!machine->processes.items[*index].stacks)
        start_process(machine, &machine->processes.items[*index],
                      target_new(machine->stacks->files, machine->arch, pid, (struct remote){0},
                                 machine->files.root));
    return &machine->processes.items[*index];
}

static struct task *find_task(struct machine *machine, int32_t tid)
{
    uint32_t *index = map_slot(&machine->task_of_tid, (uint32_t)tid);

    if (*index == NO_INDEX) {
        *index = machine->tasks.count;
        ARRAY_PUSH(&machine->tasks,
                   (struct task){.name = tid == 0
                                             ? profile_string(machine->profile, span_of("swapper"))
                                             : EMPTY_STRING,
                                 .thread = NO_INDEX});
    }
    return &machine->tasks.items[*index];
}

thread_id machine_thread(struct machine *machine, int32_t pid, int32_t tid)
{
    const uint32_t known = map_get(&machine->task_of_tid, (uint32_t)tid);

    if (known != NO_INDEX && machine->tasks.items[known].thread != NO_INDEX)
        return machine->tasks.items[known].thread;

    struct process *process = find_process(machine, pid);
    process->row.name = find_task(machine, pid)->name;

    struct task *task = find_task(machine, tid);
    task->was_sampled = true;
    task->thread = profile_thread(
        machine->profile,
        &(struct thread){
            .pid = process->row.pid,
            .tid = tid < 0 ? NO_TASK : tid,
            .name = task->name,
            .process = pid < 0 ? 0 : profile_process(machine->profile, &process->row),
            .generation = task->generation,
        });
    return task->thread;
}

static void follow_name(struct machine *machine, const struct record *record, struct fields *fields)
{
    const int32_t pid = (int32_t)fields_32(fields), tid = (int32_t)fields_32(fields);
    struct task *task = find_task(machine, tid);

    task->name = profile_string(machine->profile, fields_text(fields->rest));
    task->thread = NO_INDEX;
    if (record->misc & PERF_RECORD_MISC_COMM_EXEC) {
        struct process *process = find_process(machine, pid);

        /* An exec by another thread ends the first, and takes over its id. */
        task->is_counted = process->threads > 0;
        stack_process_exec(process->stacks);
    }
}

/* perf makes up a fork for each thread that it finds running, and then tells its mappings. */
static void follow_fork(struct machine *machine, const struct record *record, struct fields *fields)
{
    const int32_t pid = (int32_t)fields_32(fields), parent_pid = (int32_t)fields_32(fields);
    const int32_t tid = (int32_t)fields_32(fields), parent_tid = (int32_t)fields_32(fields);
    const bool is_made_up = (record->misc & MISC_FORK_EXEC) || record->time == 0;

    if (pid == tid && pid != parent_pid)
        find_process(machine, pid)->row.ppid = parent_pid > 0 ? parent_pid : 0;
    if (is_made_up)
        return;

    const string_id name = find_task(machine, parent_tid)->name;
    struct task *task = find_task(machine, tid);
    const bool is_reused = task->was_sampled;

    *task = (struct task){name, NO_INDEX, .generation = task->generation + is_reused};
    if (pid == tid && pid != parent_pid) {
        struct target *child = target_fork(find_process(machine, parent_pid)->stacks->target, pid);
        struct process *process = find_process(machine, pid);

        process->row.generation += is_reused;
        process->threads = 1;
        task->is_counted = true;
        start_process(machine, process, child);
    } else if (find_process(machine, pid)->threads > 0) {
        find_process(machine, pid)->threads++;
        task->is_counted = true;
    }
}

static void follow_exit(struct machine *machine, struct fields *fields)
{
    const int32_t pid = (int32_t)fields_64(fields), tid = (int32_t)fields_64(fields);
    struct task *task = find_task(machine, tid);
    struct process *process = find_process(machine, pid);

    if (!task->is_counted || process->threads == 0 || machine->keeps_ended)
        return;
    task->is_counted = false;
    if (--process->threads > 0)
        return;
    ARRAY_PUSH(&machine->ended, (uint32_t)(process - machine->processes.items));
    if (machine->ended.count <= KEPT_ENDED)
        return;

    struct process *old =
        &machine->processes.items[machine->ended.items[machine->ended.count - 1 - KEPT_ENDED]];
    if (old->threads == 0) { /* else another has its pid now */
        stack_process_free(old->stacks);
        old->stacks = NULL;
    }
}

static void follow_mapping(struct machine *machine, const struct record *record,
                           struct fields *fields)
{
    const int32_t pid = (int32_t)fields_64(fields);
    const uint64_t start = fields_64(fields), size = fields_64(fields);
    struct mapping mapping = {start, start + size < start ? UINT64_MAX : start + size,
                              .offset = fields_64(fields)};
    const unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    bool is_code = !(record->misc & PERF_RECORD_MISC_MMAP_DATA);
    char build_id[IMAGE_BUILD_ID_TEXT] = "";
    uint64_t inode = 0;

    if (record->type == PERF_RECORD_MMAP2 && (record->misc & MISC_MMAP_BUILD_ID)) {
        const uint8_t length = (uint8_t)fields_32(fields);

        image_format_build_id(build_id, span_head(fields_take(fields, BUILD_ID_BYTES), length));
    } else if (record->type == PERF_RECORD_MMAP2) {
        fields_64(fields); /* the device */
        inode = fields_64(fields);
        fields_64(fields); /* its generation */
    }
    if (record->type == PERF_RECORD_MMAP2)
        fields_64(fields); /* protection and flags */
    buffer_clear(&machine->path);
    buffer_add(&machine->path, fields_text(fields->rest));
    mapping.path = buffer_text(&machine->path);
    if (mode == PERF_RECORD_MISC_KERNEL && pid < 0)
        kernel_map(machine->kernel, &mapping, build_id);
    if (!is_code || pid < 0 || misc_is_of_guest(record->misc))
        return;

    const struct span path = buffer_span(&machine->path);
    if (recorded_files_is_file(mapping.path) || span_is(path, VDSO_PATH))
        recorded_files_add(&machine->files, &mapping,
                           build_id[0] ? build_id : data_header_build_id(machine->header, path),
                           inode);
    target_map(find_process(machine, pid)->stacks->target, &mapping);
}

static void follow_symbol(struct machine *machine, struct fields *fields)
{
    const uint64_t start = fields_64(fields), size = fields_32(fields);
    const bool is_removed = fields_32(fields) >> 16 & 1;

    if (!is_removed)
        kernel_add_symbol(machine->kernel, start, size, fields_text(fields->rest));
}

bool machine_follow(struct machine *machine, const struct record *record)
{
    struct fields fields = {.rest = record->body};

    if (record->type == PERF_RECORD_COMM)
        follow_name(machine, record, &fields);
    else if (record->type == PERF_RECORD_FORK)
        follow_fork(machine, record, &fields);
    else if (record->type == PERF_RECORD_EXIT)
        follow_exit(machine, &fields);
    else if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2)
        follow_mapping(machine, record, &fields);
    else if (record->type == RECORD_KSYMBOL)
        follow_symbol(machine, &fields);
    return !fields.is_short;
}

/* Stacks */

/* A chain has marks that say whose the next addresses are. A guest's cannot be named. */
static void split_chain(struct machine *machine, const struct record *sample)
{
    const unsigned mode = sample->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    const uint64_t first = mode == PERF_RECORD_MISC_USER ? PERF_CONTEXT_USER : PERF_CONTEXT_KERNEL;
    uint64_t context = first;

    machine->user_chain.count = machine->kernel_chain.count = 0;
    for (struct fields fields = {.rest = sample->chain}; fields.rest.length > 0;) {
        const uint64_t address = fields_64(&fields);

        if (address >= PERF_CONTEXT_MAX)
            context = address;
        else if (context == PERF_CONTEXT_USER && address != 0)
            ARRAY_PUSH(&machine->user_chain, address);
        else if (context == PERF_CONTEXT_KERNEL)
            ARRAY_PUSH(&machine->kernel_chain, address);
    }
    if (first == PERF_CONTEXT_USER && machine->user_chain.count == 0)
        ARRAY_PUSH(&machine->user_chain, sample->ip);
    else if (first == PERF_CONTEXT_KERNEL && machine->kernel_chain.count == 0 && sample->ip != 0 &&
             !misc_is_of_guest(sample->misc))
        ARRAY_PUSH(&machine->kernel_chain, sample->ip);
}

static stack_id user_stack(struct machine *machine, const struct record *sample)
{
    struct stack_process *process = find_process(machine, sample->pid)->stacks;
    const uint64_t mask = machine->header->events.items[sample->event].attr.sample_regs_user;
    struct snapshot snapshot = {.tid = sample->tid, .stack = sample->stack};

    if (sample->abi == PERF_SAMPLE_REGS_ABI_64)
        arch_read_perf(machine->arch, mask, sample->registers.data, &snapshot.registers);
    if (registers_has(&snapshot.registers, REGISTER_PC) &&
        registers_has(&snapshot.registers, REGISTER_SP) &&
        (sample->stack.length > 0 || machine->user_chain.count == 0))
        return stack_reader_read(process, &machine->thread, &snapshot).stack;
    return stack_reader_read_chain(process, &machine->thread, machine->user_chain.items,
                                   machine->user_chain.count);
}

stack_id machine_unwind(struct machine *machine, const struct record *sample)
{
    split_chain(machine, sample);
    kernel_prepare(machine->kernel, machine->kernel_chain.items, machine->kernel_chain.count);

    const stack_id stack = user_stack(machine, sample);
    namer_prepare(machine->namer);
    return stack;
}

stack_id machine_name(struct machine *machine, const struct record *sample, stack_id unwound)
{
    stack_id stack = namer_stack(machine->namer, unwound);

    split_chain(machine, sample);
    for (uint32_t i = machine->kernel_chain.count; i-- > 0;)
        stack = kernel_call(machine->kernel, stack, machine->kernel_chain.items[i]);
    return misc_is_of_guest(sample->misc)
               ? profile_call(machine->profile, stack, span_of(NAME_GUEST), FRAME_USER)
               : stack;
}
