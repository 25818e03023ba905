/*
 * A core file is read as a live process whose threads are all at rest. Each thread is one sample,
 * with the lock that it waits on. Code and constants are mostly not dumped, so they are read from
 * the files that were mapped.
 */
#include "arch/host.h"
#include "base/command_line.h"
#include "base/i18n.h"
#include "import/core/core_file.h"
#include "import/dump/thread_dump.h"
#include "import/io/spool.h"
#include "runtime/lock_wait.h"
#include "unwind/namer.h"
#include "unwind/recorded_files.h"

#include <signal.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PAGE = 4096, MAX_PROGRAM_HEADERS = 4 << 20, MAX_SIZE_SHIFT = 40 };

struct reader {
    struct import *import;
    struct core_file core;
    const struct arch *arch;
    struct recorded_files files;
    struct profile *raw;
    struct stack_reader *stacks;
    struct stack_process *process;
    struct namer *namer;
    struct thread_dump dump;
    struct map row_of_tid;
    struct buffer bytes;
};

/* Memory and mappings */

static size_t copy_from_file(struct reader *reader, uint64_t address, void *bytes, size_t size)
{
    const struct core_segment *segment = core_file_segment(&reader->core, address);
    struct mapping *mapping = mappings_find(&reader->core.files, address);

    if (!mapping || mapping->inode == 0 || (segment && segment->is_cut_short))
        return 0;
    file_cache_resolve(reader->stacks->files, mapping, &(struct remote){0}, &reader->files.root);
    if (!mapping->binary)
        return 0;
    return image_read_file(binary_image(mapping->binary),
                           mapping->offset + (address - mapping->start), bytes,
                           MIN(size, mapping->end - address));
}

static size_t read_dumped(void *context, uint64_t address, void *bytes, size_t size)
{
    size_t done = 0;

    for (size_t count = 1; count > 0 && done < size; done += count)
        count = core_file_copy(context, address + done, (char *)bytes + done, size - done);
    return done;
}

static size_t read_memory(void *context, uint64_t address, void *bytes, size_t size)
{
    struct reader *reader = context;
    size_t done = 0;

    for (size_t count = 1; count > 0 && done < size; done += count) {
        count = core_file_copy(&reader->core, address + done, (char *)bytes + done, size - done);
        if (count == 0)
            count = copy_from_file(reader, address + done, (char *)bytes + done, size - done);
    }
    return done;
}

/* The first page of an ELF file is dumped for the sake of its build id. False for other files. */
static bool read_build_id(const struct core_file *core, uint64_t address,
                          char id[static IMAGE_BUILD_ID_TEXT])
{
    char page[PAGE];
    const struct span dumped = {page, core_file_copy(core, address, page, sizeof page)};
    Elf64_Ehdr header;
    Elf64_Phdr segment;

    id[0] = '\0';
    if (dumped.length < sizeof header || !span_starts_with(dumped, ELFMAG))
        return dumped.length == 0;
    memcpy(&header, page, sizeof header);

    struct span table =
        span_head(span_skip(dumped, header.e_phoff), header.e_phnum * sizeof segment);
    for (; !id[0] && table.length >= sizeof segment; table = span_skip(table, sizeof segment)) {
        memcpy(&segment, table.data, sizeof segment);
        if (segment.p_type == PT_NOTE)
            image_format_build_id(id, image_notes_build_id(span_head(
                                          span_skip(dumped, segment.p_offset), segment.p_filesz)));
    }
    return true;
}

/* Gives an inode to the mappings of each file that may be ELF. */
static void list_files(struct reader *reader)
{
    const struct mapping *first = NULL; /* of the latest file */

    for (uint32_t i = 0; i < reader->core.files.count; i++) {
        struct mapping *mapping = &reader->core.files.items[i];
        char build_id[IMAGE_BUILD_ID_TEXT];

        if (first && strcmp(first->path, mapping->path) == 0 && mapping->offset != 0) {
            mapping->inode = first->inode;
        } else if (mapping->offset == 0 && recorded_files_is_file(mapping->path)) {
            first = mapping;
            if (read_build_id(&reader->core, mapping->start, build_id))
                recorded_files_add(&reader->files, mapping, build_id, 0);
        }
    }
}

/* gcore has no segment for what it does not dump, so that may be code. */
static void map_files(struct reader *reader, struct target *target)
{
    const struct core_file *core = &reader->core;
    const struct mapping *program = mappings_find(&core->files, core->entry);

    target->program_inode = program ? program->inode : 0;
    for (uint32_t i = 0; i < core->files.count; i++) {
        const struct mapping *mapping = &core->files.items[i];
        const struct core_segment *segment = core_file_segment(core, mapping->start);

        if (segment ? segment->is_code : mapping->inode != 0)
            target_map(target, mapping);
    }
}

/* Anonymous code right behind a file may be that file's, moved; see target_resolve. */
static void map_other_code(struct reader *reader, struct target *target)
{
    const struct core_file *core = &reader->core;

    for (uint32_t i = 0; i < core->segments.count; i++) {
        const struct core_segment *segment = &core->segments.items[i];
        const struct mapping *before = mappings_find(&core->files, segment->start - 1);
        struct mapping mapping = {segment->start, segment->end,
                                  .path = segment->start == core->vdso ? VDSO_PATH : ""};

        if (!segment->is_code || mappings_find(&core->files, segment->start))
            continue;
        if (segment->start == core->vdso)
            recorded_files_add(&reader->files, &mapping, "", 0);
        else if (before && before->inode != 0)
            mappings_insert(&target->covered,
                            &(struct mapping){before->start, segment->end, before->offset,
                                              .inode = before->inode, .path = before->path});
        target_map(target, &mapping);
    }
}

static struct target *make_target(struct reader *reader)
{
    struct target *target =
        target_new(reader->stacks->files, reader->arch, reader->core.pid,
                   (struct remote){.read = read_memory, .context = reader}, reader->files.root);

    reader->files.dump = (struct remote){.read = read_dumped, .context = &reader->core};
    recorded_files_identify(&reader->files, target);
    list_files(reader);
    map_files(reader, target);
    map_other_code(reader, target);
    return target;
}

/* Threads */

static stack_id read_stack(struct reader *reader, struct stack_thread *thread,
                           const struct registers *registers)
{
    struct capture_plan plan;
    struct snapshot snapshot;

    buffer_clear(&reader->bytes);
    stack_reader_plan(reader->process, thread, &plan);
    capture_take(&plan, &reader->process->target->remote, registers, &reader->bytes);
    capture_parse(&(struct span){reader->bytes.data, reader->bytes.length}, &snapshot);
    snapshot.tid = thread->tid;
    snapshot.at_rest = true;
    return namer_stack(reader->namer, stack_reader_read(reader->process, thread, &snapshot).stack);
}

/* False unless the dump has woken the thread from a system call. The number is then the host's. */
static bool read_call(struct reader *reader, const struct core_thread *thread,
                      const struct registers *registers, struct system_call *call)
{
    const struct arch *arch = reader->arch;
    char code[2 * ARCH_CODE_AROUND];
    const size_t size = arch->system_call_length;
    const struct span around = {
        code, read_memory(reader, registers->value[REGISTER_PC] - size, code, 2 * size)};

    arch_write_call(arch, registers, call);
    call->number =
        arch->interrupted_call(thread->registers, span_head(around, size), span_skip(around, size));
    if (call->number < 0)
        return false;
    if (arch != arch_host())
        call->number = call->number == arch->futex_call ? SYS_futex : -1;
    return true;
}

static void want_lock(struct reader *reader, uint64_t address, enum lock_kind kind,
                      struct span name, pid_t holder)
{
    const uint32_t row = map_get(&reader->row_of_tid, (uint32_t)holder);

    thread_dump_want_lock(&reader->dump, address, kind, name);
    if (holder > 0 && row != NO_INDEX)
        *map_slot(&reader->dump.holder_of_address, address) = row;
}

static void read_wait(struct reader *reader, struct stack_thread *thread,
                      const struct system_call *call)
{
    struct target *target = reader->process->target;
    struct runtime_wait own;
    struct lock_wait wait;

    if (stack_process_wait(reader->process, thread, call, &own)) {
        want_lock(reader, own.address, own.kind, span_of(own.name), own.holder);
    } else if (lock_wait_read(&wait, &target->remote, call, reader->stacks)) {
        struct buffer name = {0};

        if (wait.kind == LOCK_JOIN)
            buffer_printf(&name, "thread %d", wait.joined);
        else
            target_name_data(target, wait.address, &name);
        want_lock(reader, wait.address, wait.kind, buffer_span(&name),
                  lock_wait_read_holder(&wait, &target->remote));
        buffer_free(&name);
    }
}

/* Takes the name. */
static void add_kernel_frame(struct reader *reader, char *name)
{
    const struct frame_info frame = {.name = span_of(name), .kind = FRAME_KERNEL};

    ARRAY_PUSH(&reader->dump.frames, profile_frame(reader->import->profile, &frame));
    free(name);
}

static char *signal_name(int signal)
{
    static const char *const names[] = {
        [SIGQUIT] = "SIGQUIT", [SIGILL] = "SIGILL", [SIGTRAP] = "SIGTRAP", [SIGABRT] = "SIGABRT",
        [SIGBUS] = "SIGBUS",   [SIGFPE] = "SIGFPE", [SIGSEGV] = "SIGSEGV", [SIGXCPU] = "SIGXCPU",
        [SIGXFSZ] = "SIGXFSZ", [SIGSYS] = "SIGSYS",
    };

    return (size_t)signal < COUNT_OF(names) && names[signal] ? memory_string(names[signal])
                                                             : memory_format("signal %d", signal);
}

static void tell_signal(struct reader *reader)
{
    const struct core_file *core = &reader->core;
    struct notes *notes = &reader->import->profile->notes;
    char *name = signal_name(core->signal);

    if (core->has_fault)
        notes_add(notes, NOTE_REMARK, _("thread %d got %s at address %#llx"),
                  core->threads.items[0].tid, name, (unsigned long long)core->fault_address);
    else
        notes_add(notes, NOTE_REMARK, _("thread %d got %s"), core->threads.items[0].tid, name);
    add_kernel_frame(reader, memory_format("[%s]", name));
    free(name);
}

/* After a call to where there is no code, sets the registers back to that call. */
static bool undo_bad_call(struct reader *reader, struct registers *registers)
{
    const struct arch *arch = reader->arch;
    uint64_t back = registers->value[arch->link];
    char code[ARCH_CODE_AROUND];

    if (!reader->core.has_fault || reader->core.fault_address != registers->value[REGISTER_PC] ||
        (!arch->link &&
         read_memory(reader, registers->value[REGISTER_SP], &back, sizeof back) < sizeof back) ||
        read_memory(reader, back - sizeof code, code, sizeof code) < sizeof code ||
        arch->call_before((struct span){code, sizeof code}, back).kind == BRANCH_NONE)
        return false;
    registers->value[REGISTER_PC] = back - 1;
    registers->value[REGISTER_SP] += arch->link ? 0 : ARCH_WORD;
    return true;
}

static void read_thread(struct reader *reader, const struct core_thread *from, process_id process)
{
    struct profile *profile = reader->import->profile;
    struct stack_thread thread = {.tid = from->tid};
    struct registers registers = {0};
    struct system_call call;
    struct buffer name = {0};
    const bool has_registers = arch_read_status(reader->arch, from->registers, &registers);
    const bool is_asleep = has_registers && read_call(reader, from, &registers, &call);
    const bool got_signal = from == reader->core.threads.items && reader->core.signal != 0;
    const bool made_bad_call = got_signal && has_registers && undo_bad_call(reader, &registers);
    stack_id stack = read_stack(reader, &thread, &registers);

    if (made_bad_call)
        stack = profile_call(profile, stack, span_of(NAME_UNKNOWN), FRAME_USER);
    if (!stack_process_thread_name(reader->process, &thread, &name))
        buffer_add(&name, reader->core.name);
    thread_dump_begin(&reader->dump,
                      &(struct thread){reader->core.pid, from->tid,
                                       profile_string(profile, buffer_span(&name)),
                                       .process = process},
                      1)
        ->context.state = is_asleep ? STATE_SLEEPING : STATE_RUNNING;
    buffer_free(&name);
    if (got_signal)
        tell_signal(reader);
    if (is_asleep && host_call_name(call.number))
        add_kernel_frame(reader, memory_format("sys_%s", host_call_name(call.number)));
    if (is_asleep)
        read_wait(reader, &thread, &call);
    for (; stack != EMPTY_STACK; stack = profile->stacks.nodes.items[stack].parent)
        ARRAY_PUSH(&reader->dump.frames, profile->stacks.nodes.items[stack].key);
}

/* The kernel keeps only the first 80 bytes of the command line. */
static process_id add_process(const struct core_file *core, struct profile *profile, uid_t owner)
{
    struct buffer command = {0};

    command_line_add(&command, core->arguments, COMMAND_LINE_MASKED);

    const struct process_row row = {core->pid, core->ppid, .uid = owner,
                                    .name = profile_string(profile, core->name),
                                    .command = profile_string(profile, buffer_span(&command))};
    buffer_free(&command);
    return profile_process(profile, &row);
}

/*
 * Adds what a runtime has besides threads, such as goroutines, and the notes of the unwinder. A
 * poll weighs each by the time since the last, so one of a nanosecond counts them.
 */
static void read_runtimes(struct reader *reader, uid_t owner)
{
    struct profile *profile = reader->import->profile, *raw = reader->raw;
    const struct thread whole = {reader->core.pid, reader->core.pid,
                                 profile_string(raw, reader->core.name),
                                 .process = add_process(&reader->core, raw, owner)};
    const struct origin origin = profile->origin;
    const metric_id metric = profile->default_metric;

    stack_process_poll(reader->process, profile_thread(raw, &whole), 1, 1);
    for (metric_id id = 0; id < raw->metrics.count; id++)
        raw->metrics.items[id].unit = profile_string(raw, span_of(UNIT_COUNT));
    for (sample_id id = 0; id < raw->samples.count; id++) {
        raw->samples.items[id].start = NO_TIME;
        raw->samples.items[id].length = 0;
    }
    raw->start = raw->end = NO_TIME;
    namer_copy_all(reader->namer, BINARY_NO_DEADLINE);
    profile->origin = origin;
    profile->default_metric = metric;
}

static void read_process(struct reader *reader)
{
    struct import *import = reader->import;
    const struct core_file *core = &reader->core;
    struct stat status = {0};

    fstat(input_descriptor(import->input), &status);
    reader->raw = profile_new();
    reader->stacks = stack_reader_new(reader->raw);
    reader->namer = namer_new(reader->stacks->raw_frames, reader->raw, import->profile);
    recorded_files_init(&reader->files, reader->stacks->files, import->options->sysroot, &status,
                        &import->profile->notes);
    reader->process = stack_process_new(reader->stacks, make_target(reader));

    const process_id process = add_process(core, import->profile, status.st_uid);
    for (uint32_t i = 0; i < core->threads.count; i++)
        *map_slot(&reader->row_of_tid, (uint32_t)core->threads.items[i].tid) = i;
    for (uint32_t i = 0; i < core->threads.count; i++)
        read_thread(reader, &core->threads.items[i], process);
    thread_dump_end(&reader->dump);
    thread_dump_finish(&reader->dump, false);
    read_runtimes(reader, status.st_uid);

    stack_process_free(reader->process);
    namer_free(reader->namer);
    stack_reader_free(reader->stacks);
    recorded_files_free(&reader->files);
    profile_free(reader->raw);
    map_free(&reader->row_of_tid);
    buffer_free(&reader->bytes);
}

/* The arch of a 64-bit little-endian ELF header, or NULL. */
static const struct arch *arch_of(struct span head)
{
    Elf64_Ehdr header = {0};

    memcpy(&header, head.data, MIN(head.length, sizeof header));
    return header.e_ident[EI_CLASS] == ELFCLASS64 && header.e_ident[EI_DATA] == ELFDATA2LSB
               ? arch_of_machine(header.e_machine)
               : NULL;
}

static bool read_core(struct import *import)
{
    const char *name = input_name(import->input);
    const struct span head = input_peek(import->input, MAX_PROGRAM_HEADERS);
    struct reader reader = {import, .arch = arch_of(head), .dump.import = import};

    if (!reader.arch)
        return FAIL(import->error,
                    _("%s is not the core file of a 64-bit process on a processor that tprof "
                      "knows; open the output of gdb's 'thread apply all bt' instead"),
                    name);
    input_allow_expansion(import->input, MIN(core_file_stated_size(head) + MAX_PROGRAM_HEADERS,
                                             UINT64_C(1) << MAX_SIZE_SHIFT));

    const int file = spool_open(import);
    if (file < 0)
        return false;

    const bool has_threads = core_file_read(&reader.core, file);
    if (has_threads && reader.core.is_cut_short)
        notes_add(
            &import->profile->notes, NOTE_CUT_SHORT,
            _("%s: the core file is cut short, perhaps by ulimit -c, so stacks may be truncated"),
            name);
    if (has_threads)
        read_process(&reader);
    core_file_free(&reader.core);
    close(file);
    return has_threads ||
           FAIL(import->error,
                _("%s: the core file is damaged or cut short, and tells of no thread"), name);
}

/* The type is at the same place in all ELF files, in either byte order. */
static enum likeness detect_core(struct span head)
{
    const struct span type = span_head(span_skip(head, offsetof(Elf64_Ehdr, e_type)), 2);

    return span_starts_with(head, ELFMAG) && type.length == 2 &&
                   type.data[0] + type.data[1] == ET_CORE && type.data[0] * type.data[1] == 0
               ? LIKENESS_CERTAIN
               : LIKENESS_NONE;
}

const struct format core_format = {
    .name = "core",
    .description = N_("a core file, from the kernel or gcore"),
    .detect = detect_core,
    .read = read_core,
};
