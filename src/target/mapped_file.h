/* Getting at the file behind a mapping, also when it is deleted or in another mount namespace. */
#ifndef TPROF_TARGET_MAPPED_FILE_H
#define TPROF_TARGET_MAPPED_FILE_H

#include "base/span.h"
#include "target/mappings.h"
#include "target/remote.h"

/* The path without the kernel's " (deleted)". */
struct span mapped_file_path(const struct mapping *mapping);

/* Changes *root (see symbols/root.h) to the thread's, unless the thread is gone. */
void mapped_file_update_root(int *root, pid_t tid);

/* A descriptor for the very file that is mapped, or -1. The tid is zero if none is alive. */
int mapped_file_open(const struct mapping *mapping, pid_t tid, int root);

/* A descriptor for an ELF file put together from what is in memory, or -1. */
int mapped_file_rebuild(const struct mapping *mapping, const struct remote *remote);

#endif
