/* An ELF core file of Linux, from the kernel or from gcore: its notes, and the memory in it. */
#ifndef TPROF_IMPORT_CORE_CORE_FILE_H
#define TPROF_IMPORT_CORE_CORE_FILE_H

#include "base/buffer.h"
#include "target/mappings.h"

#include <elf.h>

/* A mapping of the process. Only its first `size` bytes were dumped, often none. */
struct core_segment {
    uint64_t start, end;
    uint64_t offset, size;
    bool is_code, is_cut_short;
};

struct core_thread {
    pid_t tid;
    struct span registers; /* of NT_PRSTATUS */
};

/* The spans point into `notes`. A zeroed one is empty. */
struct core_file {
    int descriptor;
    bool is_cut_short;
    ARRAY(struct core_segment) segments; /* in order of address */
    struct buffer notes;

    ARRAY(struct core_thread) threads; /* the one that got the signal comes first */
    struct mappings files;             /* all that have a file; the inodes are zero */
    pid_t pid, ppid;
    struct span name, arguments;
    uint64_t entry, vdso;

    int signal; /* zero if the process was only stopped for the dump */
    bool has_fault;
    uint64_t fault_address;
};

/* How large the file says that it is, from its first bytes; zero if they do not reach so far. */
uint64_t core_file_stated_size(struct span head);

/* Borrows the descriptor. False if the file has no thread. */
bool core_file_read(struct core_file *core, int descriptor);
void core_file_free(struct core_file *core);

/* The segment that covers the address, or NULL. */
const struct core_segment *core_file_segment(const struct core_file *core, uint64_t address);

/* Copies what was dumped at the address, up to the end of its segment. Returns the count. */
size_t core_file_copy(const struct core_file *core, uint64_t address, void *bytes, size_t size);

#endif
