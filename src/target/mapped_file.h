/* Getting at the file behind a mapping, also when it is deleted or in another mount namespace. */
#ifndef TPROF_TARGET_MAPPED_FILE_H
#define TPROF_TARGET_MAPPED_FILE_H

#include "symbols/root.h"
#include "target/mappings.h"
#include "target/remote.h"

/* The path without the kernel's " (deleted)". */
struct span mapped_file_path(const struct mapping *mapping);

/* A descriptor for the very file that is mapped, or -1 with errno. The tid may be zero. */
int mapped_file_open(const struct mapping *mapping, pid_t tid, struct root *root);

/* Where the ELF header of the mapping's file is in memory, or zero. */
uint64_t mapped_file_header(const struct mapping *mapping, const struct remote *remote);

/* A descriptor for an ELF file put together from the memory at that header, or -1 with errno. */
int mapped_file_rebuild(const struct remote *remote, uint64_t header);

/* The same for a vdso, which is mapped whole. tprof's own serves for every process here. */
int mapped_file_vdso(const struct remote *remote, uint64_t header);
int mapped_file_own_vdso(void);

#endif
