/*
 * The names of the kernel that a recording was made on. Its symbols are taken from a copy that is
 * known by its build id, or from the running kernel if that is the same one, and are moved to
 * where the kernel lay at the time.
 */
#ifndef TPROF_IMPORT_PERF_DATA_KERNEL_H
#define TPROF_IMPORT_PERF_DATA_KERNEL_H

#include "import/perf_data/header.h"
#include "model/profile.h"
#include "unwind/recorded_files.h"

struct kernel;

struct kernel *kernel_new(struct profile *profile, const struct data_header *header,
                          const struct recorded_files *files);
void kernel_free(struct kernel *kernel);

/* The kernel itself or a module. The former's offset is the address of the symbol in its path. */
void kernel_map(struct kernel *kernel, const struct mapping *mapping, const char *build_id);

/* Code that was made at run time, such as a BPF program. */
void kernel_add_symbol(struct kernel *kernel, uint64_t start, uint64_t size, struct span name);

/* Starts to read, in the background, the symbols that these addresses will need. */
void kernel_prepare(struct kernel *kernel, const uint64_t *chain, uint32_t count);

/* `caller` with a frame for the address. */
stack_id kernel_call(struct kernel *kernel, stack_id caller, uint64_t address);

#endif
