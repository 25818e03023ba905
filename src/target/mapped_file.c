#include "target/mapped_file.h"

#include "symbols/root.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_SEGMENTS = 64, MAX_DYNAMIC_ENTRIES = 512, MAX_REBUILT_SIZE = 1 << 30 };

struct span mapped_file_path(const struct mapping *mapping)
{
    struct span path = span_of(mapping->path);

    span_take_suffix(&path, " (deleted)");
    return path;
}

/* Whether /proc/TID/NAME leads to the same as tprof's own. */
static bool shares(pid_t tid, const char *name)
{
    char *its_path = memory_format("/proc/%d/%s", tid, name);
    char *own_path = memory_format("/proc/self/%s", name);
    struct stat its, own;
    const bool same = stat(its_path, &its) == 0 && stat(own_path, &own) == 0 &&
                      its.st_dev == own.st_dev && its.st_ino == own.st_ino;

    free(its_path);
    free(own_path);
    return same;
}

void mapped_file_update_root(int *root, pid_t tid)
{
    char *path = memory_format("/proc/%d/root", tid);
    const bool is_own = shares(tid, "root") && shares(tid, "ns/mnt");
    const int found = is_own ? OWN_ROOT : open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);

    if (is_own || found >= 0) {
        root_close(*root);
        *root = found;
    }
    free(path);
}

/* On overlayfs and btrfs, stat and the list of mappings differ in the device and the high bits. */
static int open_if_mapped(const struct mapping *mapping, int root, const char *path)
{
    const int descriptor = root_open(root, path);
    struct stat status;

    if (descriptor < 0 ||
        (fstat(descriptor, &status) == 0 && (uint32_t)status.st_ino == (uint32_t)mapping->inode))
        return descriptor;
    close(descriptor);
    return -1;
}

int mapped_file_open(const struct mapping *mapping, pid_t tid, int root)
{
    char link[80], program[32]; /* the first is only for the privileged */

    snprintf(link, sizeof link, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, mapping->start,
             mapping->end);
    snprintf(program, sizeof program, "/proc/%d/exe", tid);

    const struct {
        int root;
        const char *path;
    } ways[] = {
        {root, mapping->path}, {OWN_ROOT, link}, {OWN_ROOT, program}, {OWN_ROOT, mapping->path}};
    int descriptor = -1;

    for (size_t i = 0; descriptor < 0 && i < COUNT_OF(ways); i++)
        descriptor = open_if_mapped(mapping, ways[i].root, ways[i].path);
    return descriptor;
}

static bool write_at(int file, uint64_t offset, const void *bytes, size_t size)
{
    return pwrite(file, bytes, size, (off_t)offset) == (ssize_t)size;
}

static bool copy_range(int file, uint64_t offset, const struct remote *remote, uint64_t address,
                       uint64_t size)
{
    char block[1 << 16];

    if (offset > MAX_REBUILT_SIZE || size > MAX_REBUILT_SIZE)
        return false;
    for (uint64_t done = 0; done < size; done += sizeof block) {
        const size_t count = size - done < sizeof block ? (size_t)(size - done) : sizeof block;

        if (remote_copy(remote, address + done, block, count) != count ||
            !write_at(file, offset + done, block, count))
            return false;
    }
    return true;
}

/* glibc's loader has turned some of the addresses here into those of the process. */
static bool copy_dynamic(int file, const Elf64_Phdr *segment, const struct remote *remote,
                         uint64_t bias)
{
    Elf64_Dyn entries[MAX_DYNAMIC_ENTRIES];
    const size_t wanted = segment->p_filesz < sizeof entries ? segment->p_filesz : sizeof entries;
    const size_t size = remote_copy(remote, bias + segment->p_vaddr, entries, wanted);

    for (size_t i = 0; i < size / sizeof *entries; i++)
        if (entries[i].d_un.d_ptr >= bias)
            entries[i].d_un.d_ptr -= bias;
    return write_at(file, segment->p_offset, entries, size);
}

/* Section headers are not loaded, and the program's data is of no use. */
static bool copy_segments(int file, const struct remote *remote, uint64_t address)
{
    Elf64_Ehdr header;
    Elf64_Phdr segments[MAX_SEGMENTS];

    if (remote_copy(remote, address, &header, sizeof header) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_phnum > MAX_SEGMENTS)
        return false;

    const size_t size = header.e_phnum * sizeof *segments;
    bool copied = remote_copy(remote, address + header.e_phoff, segments, size) == size;
    uint64_t bias = 0;

    for (size_t i = 0; copied && i < header.e_phnum; i++) {
        const Elf64_Phdr *segment = &segments[i];

        if (segment->p_type == PT_LOAD && segment->p_offset == 0)
            bias = address - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W))
            copied = copy_range(file, segment->p_offset, remote, bias + segment->p_vaddr,
                                segment->p_filesz);
        else if (segment->p_type == PT_DYNAMIC)
            copied = copy_dynamic(file, segment, remote, bias);
    }
    header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
    return copied && write_at(file, 0, &header, sizeof header);
}

int mapped_file_rebuild(const struct mapping *mapping, const struct remote *remote)
{
    const int file = memfd_create("tprof-image", MFD_CLOEXEC);

    if (file < 0)
        return -1;
    /* The vdso is mapped whole, and tprof's own is the same and cannot go away. */
    if (strcmp(mapping->path, VDSO_PATH) == 0
            ? copy_range(file, 0, &(struct remote){.tid = getpid()}, getauxval(AT_SYSINFO_EHDR),
                         mapping->end - mapping->start)
            : copy_segments(file, remote, mapping->header))
        return file;
    close(file);
    return -1;
}
