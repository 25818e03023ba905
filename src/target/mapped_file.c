#include "target/mapped_file.h"

#include <elf.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_SEGMENTS = 64, MAX_DYNAMIC_ENTRIES = 512, MAX_REBUILT_SIZE = 1 << 30 };
enum { PAGE = 4096, MAX_HEADER_SKEW = 128 << 10 };

struct span mapped_file_path(const struct mapping *mapping)
{
    struct span path = span_of(mapping->path);

    span_take_suffix(&path, " (deleted)");
    return path;
}

/*
 * The inode proves that the process could read the file. On overlayfs and btrfs, stat and the list
 * of mappings differ in the device and the high bits.
 */
static int open_if_mapped(const struct mapping *mapping, struct root *root, const char *path)
{
    const int descriptor = root_open(root, &(struct owner){0}, path);
    struct stat status;

    if (descriptor < 0 ||
        (fstat(descriptor, &status) == 0 && (uint32_t)status.st_ino == (uint32_t)mapping->inode))
        return descriptor;
    close(descriptor);
    errno = ENOENT;
    return -1;
}

int mapped_file_open(const struct mapping *mapping, pid_t tid, struct root *root)
{
    char link[80], program[32]; /* the first is only for the privileged */

    snprintf(link, sizeof link, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, mapping->start,
             mapping->end);
    snprintf(program, sizeof program, "/proc/%d/exe", tid);

    const struct {
        struct root *root;
        const char *path;
    } ways[] = {{root, mapping->path}, {NULL, link}, {NULL, program}, {NULL, mapping->path}};
    int descriptor = -1;

    for (size_t i = 0; descriptor < 0 && i < COUNT_OF(ways); i++) {
        descriptor = open_if_mapped(mapping, ways[i].root, ways[i].path);
        if (descriptor < 0 && root_is_shortage(errno))
            break;
    }
    return descriptor;
}

/* Linkers put code a few pages further from the header in memory than it is in the file. */
uint64_t mapped_file_header(const struct mapping *mapping, const struct remote *remote)
{
    const uint64_t highest = mapping->start - mapping->offset;
    char magic[SELFMAG];

    for (uint64_t below = 0; below <= (mapping->offset ? MAX_HEADER_SKEW : 0); below += PAGE)
        if (remote_read(remote, highest - below, magic, sizeof magic) &&
            memcmp(magic, ELFMAG, SELFMAG) == 0)
            return highest - below;
    return 0;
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

/* The section headers come last. */
static bool copy_whole(int file, const struct remote *remote, uint64_t address)
{
    Elf64_Ehdr header;

    return remote_read(remote, address, &header, sizeof header) &&
           copy_range(file, 0, remote, address,
                      header.e_shoff + (uint64_t)header.e_shnum * header.e_shentsize);
}

static int copy_to_file(bool (*copy)(int, const struct remote *, uint64_t),
                        const struct remote *remote, uint64_t header)
{
    const int file = memfd_create("tprof-image", MFD_CLOEXEC);

    if (file < 0 || copy(file, remote, header))
        return file;
    close(file);
    errno = ENOEXEC;
    return -1;
}

int mapped_file_rebuild(const struct remote *remote, uint64_t header)
{
    return copy_to_file(copy_segments, remote, header);
}

int mapped_file_vdso(const struct remote *remote, uint64_t header)
{
    return copy_to_file(copy_whole, remote, header);
}

static size_t read_own(void *unused, uint64_t address, void *bytes, size_t size)
{
    (void)unused;
    if (address == 0)
        return 0;
    memcpy(bytes, (const void *)(uintptr_t)address, size);
    return size;
}

int mapped_file_own_vdso(void)
{
    return mapped_file_vdso(&(struct remote){.read = read_own}, getauxval(AT_SYSINFO_EHDR));
}
