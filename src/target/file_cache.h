/* The ELF files that processes have mapped. One that many of them map is read once. */
#ifndef TPROF_TARGET_FILE_CACHE_H
#define TPROF_TARGET_FILE_CACHE_H

#include "symbols/binary.h"
#include "target/mappings.h"
#include "target/remote.h"

struct file_cache;

struct file_cache *file_cache_new(void);
void file_cache_free(struct file_cache *cache);

/*
 * Sets the mapping's `binary` and `file`, if an ELF file is behind it. The file is looked for in
 * `root` (see symbols/root.h), and else put together from memory. Binaries last with the cache.
 */
void file_cache_resolve(struct file_cache *cache, struct mapping *mapping,
                        const struct remote *remote, int root);

#endif
