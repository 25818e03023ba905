#include "import/core/core_file.h"

#include "import/io/binary.h"
#include "symbols/image.h"
#include "symbols/ranges.h"

#include <signal.h>
#include <sys/param.h>
#include <unistd.h>

/* Where things are in the notes of a 64-bit process; see the kernel's linux/elfcore.h. */
enum {
    STATUS_SIGNAL = 12,
    STATUS_TID = 32,
    STATUS_REGISTERS = 112,
    INFO_PID = 24,
    INFO_PPID = 28,
    INFO_NAME = 40,
    INFO_ARGUMENTS = 56,
    SIGINFO_CODE = 8,
    SIGINFO_ADDRESS = 16,
};

enum { MAX_NOTES = 1 << 30, FILE_ENTRY = 3 * sizeof(uint64_t) };

static struct span text_at(struct span bytes, size_t offset, size_t room)
{
    bytes = span_head(span_skip(bytes, offset), room);
    return span_trim_end((struct span){bytes.data, strnlen(bytes.data, bytes.length)});
}

static void read_status(struct core_file *core, struct span note)
{
    const int signal = (int)binary_number_at(note, STATUS_SIGNAL, sizeof(short), LEAST_FIRST);

    if (core->threads.count == 0 && signal != SIGSTOP)
        core->signal = signal;
    ARRAY_PUSH(
        &core->threads,
        (struct core_thread){(pid_t)binary_number_at(note, STATUS_TID, sizeof(pid_t), LEAST_FIRST),
                             span_skip(note, STATUS_REGISTERS)});
}

/* A signal that a process has sent has a code below one, and no address. */
static void read_signal(struct core_file *core, struct span note)
{
    const int code = (int)binary_number_at(note, SIGINFO_CODE, sizeof code, LEAST_FIRST);

    if (core->threads.count > 1 || code <= 0 || code == SI_KERNEL ||
        (core->signal != SIGSEGV && core->signal != SIGBUS))
        return;
    core->has_fault = true;
    core->fault_address = binary_number_at(note, SIGINFO_ADDRESS, sizeof(uint64_t), LEAST_FIRST);
}

static void read_auxiliary(struct core_file *core, struct span note)
{
    for (; note.length >= sizeof(Elf64_auxv_t); note = span_skip(note, sizeof(Elf64_auxv_t))) {
        Elf64_auxv_t entry;

        memcpy(&entry, note.data, sizeof entry);
        if (entry.a_type == AT_ENTRY)
            core->entry = entry.a_un.a_val;
        else if (entry.a_type == AT_SYSINFO_EHDR)
            core->vdso = entry.a_un.a_val;
    }
}

/*
 * A count, the size of a page, then each mapping's start, end and first page, and then the paths.
 */
static void read_files(struct core_file *core, struct span note)
{
    const uint64_t count = binary_number_at(note, 0, sizeof count, LEAST_FIRST),
                   page = binary_number_at(note, sizeof count, sizeof page, LEAST_FIRST);
    struct span entries = span_skip(note, 2 * sizeof count), path;
    struct span paths = span_skip(entries, MIN(count, note.length) * FILE_ENTRY);

    for (uint64_t i = 0; i < count && span_take_until(&paths, '\0', &path); i++) {
        uint64_t entry[FILE_ENTRY / sizeof(uint64_t)];

        memcpy(entry, entries.data + i * FILE_ENTRY, sizeof entry);
        if (core->files.count == 0 || entry[0] >= ARRAY_LAST(&core->files).end)
            mappings_insert(&core->files, &(struct mapping){entry[0], entry[1], entry[2] * page,
                                                            .path = path.data});
    }
}

static void read_notes(struct core_file *core)
{
    struct span notes = buffer_span(&core->notes), owner, note;

    for (uint32_t type; image_take_note(&notes, &type, &owner, &note);) {
        if (!span_is(owner, "CORE"))
            continue;
        if (type == NT_PRSTATUS) {
            read_status(core, note);
        } else if (type == NT_SIGINFO) {
            read_signal(core, note);
        } else if (type == NT_AUXV) {
            read_auxiliary(core, note);
        } else if (type == NT_FILE) {
            read_files(core, note);
        } else if (type == NT_PRPSINFO) {
            core->pid = (pid_t)binary_number_at(note, INFO_PID, sizeof(pid_t), LEAST_FIRST);
            core->ppid = (pid_t)binary_number_at(note, INFO_PPID, sizeof(pid_t), LEAST_FIRST);
            core->name = text_at(note, INFO_NAME, INFO_ARGUMENTS - INFO_NAME);
            core->arguments = text_at(note, INFO_ARGUMENTS, SIZE_MAX);
        }
    }
}

static size_t read_at(const struct core_file *core, uint64_t offset, void *bytes, size_t size)
{
    const ssize_t count =
        offset > INT64_MAX ? 0 : pread(core->descriptor, bytes, size, (off_t)offset);

    return count > 0 ? (size_t)count : 0;
}

static void add_segment(struct core_file *core, const Elf64_Phdr *segment, uint64_t file_size)
{
    const uint64_t present = MIN(segment->p_filesz, file_size - MIN(segment->p_offset, file_size));
    struct buffer *notes = &core->notes;

    core->is_cut_short |= present < segment->p_filesz;
    if (segment->p_type == PT_LOAD && segment->p_vaddr + segment->p_memsz > segment->p_vaddr)
        ARRAY_PUSH(&core->segments,
                   (struct core_segment){segment->p_vaddr, segment->p_vaddr + segment->p_memsz,
                                         segment->p_offset, MIN(present, segment->p_memsz),
                                         segment->p_flags & PF_X, present < segment->p_filesz});
    else if (segment->p_type == PT_NOTE && notes->length + present <= MIN(file_size, MAX_NOTES))
        buffer_resize(notes, notes->length + read_at(core, segment->p_offset,
                                                     buffer_reserve(notes, present), present));
}

/* A count that does not fit the ELF header is in the first section's. */
static uint32_t count_segments(const struct core_file *core, const Elf64_Ehdr *header)
{
    Elf64_Shdr section = {.sh_info = header->e_phnum};

    if (header->e_phnum == PN_XNUM)
        read_at(core, header->e_shoff, &section, sizeof section);
    return section.sh_info;
}

bool core_file_read(struct core_file *core, int descriptor)
{
    struct stat status;
    Elf64_Ehdr header;
    Elf64_Phdr segment;

    *core =
        (struct core_file){.descriptor = descriptor, .name = span_of(""), .arguments = span_of("")};
    if (fstat(descriptor, &status) != 0 ||
        read_at(core, 0, &header, sizeof header) != sizeof header)
        return false;

    const uint32_t count = count_segments(core, &header);
    for (uint32_t i = 0; i < count && read_at(core, header.e_phoff + i * sizeof segment, &segment,
                                              sizeof segment) == sizeof segment;
         i++)
        add_segment(core, &segment, (uint64_t)status.st_size);
    RANGES_SORT(&core->segments);
    read_notes(core);
    return core->threads.count > 0;
}

uint64_t core_file_stated_size(struct span head)
{
    const uint64_t count =
        binary_number_at(head, offsetof(Elf64_Ehdr, e_phnum), sizeof(Elf64_Half), LEAST_FIRST);
    struct span table = span_skip(head, binary_number_at(head, offsetof(Elf64_Ehdr, e_phoff),
                                                         sizeof(Elf64_Off), LEAST_FIRST));
    uint64_t size = 0;
    Elf64_Phdr segment;

    for (uint64_t i = 0; i < count && table.length >= sizeof segment; i++) {
        memcpy(&segment, table.data, sizeof segment);
        table = span_skip(table, sizeof segment);
        size = MAX(size, segment.p_offset + segment.p_filesz);
    }
    return size;
}

void core_file_free(struct core_file *core)
{
    ARRAY_FREE(&core->segments);
    ARRAY_FREE(&core->threads);
    mappings_free(&core->files);
    buffer_free(&core->notes);
}

const struct core_segment *core_file_segment(const struct core_file *core, uint64_t address)
{
    const uint32_t count = RANGES_UP_TO(&core->segments, address);

    return count > 0 && address < core->segments.items[count - 1].end
               ? &core->segments.items[count - 1]
               : NULL;
}

size_t core_file_copy(const struct core_file *core, uint64_t address, void *bytes, size_t size)
{
    const struct core_segment *segment = core_file_segment(core, address);
    const uint64_t within = segment ? address - segment->start : 0;

    if (!segment || within >= segment->size)
        return 0;
    return read_at(core, segment->offset + within, bytes, MIN(size, segment->size - within));
}
