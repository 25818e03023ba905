/*
 * The ELF files that processes have mapped, and the roots that they are found in. A file that
 * many processes map is read once, and costs no descriptor.
 */
#ifndef TPROF_TARGET_FILE_CACHE_H
#define TPROF_TARGET_FILE_CACHE_H

#include "symbols/binary.h"
#include "target/mappings.h"
#include "target/remote.h"

struct file_cache;

struct file_cache *file_cache_new(void);
void file_cache_free(struct file_cache *cache);

/* For processes of the past, whose files no inode vouches for. */
struct file_finder {
    /* The file of a mapping that has an inode, or of the vdso; or NULL. It is asked once. */
    struct image *(*find)(void *context, const struct mapping *mapping);
    void *context;
};

void file_cache_use_finder(struct file_cache *cache, struct file_finder finder);

/*
 * Sets the mapping's `binary` and `file`, if an ELF file is behind it; binaries last with the
 * cache. *root may be changed to the one that the process has now. False if tprof has run out of
 * descriptors or memory, so that the question is still open.
 */
bool file_cache_resolve(struct file_cache *cache, struct mapping *mapping,
                        const struct remote *remote, struct root **root);

/* The errno of the latest such shortage since the last call, or zero. */
int file_cache_take_shortage(struct file_cache *cache);

/* Counts a shortage, if errno tells of one. */
bool file_cache_is_short(struct file_cache *cache);

/* Roots are shared, and a few stay open after their last target, to name what that has left. */

/* Changes *root to the thread's, unless the thread is gone. */
void file_cache_update_root(struct file_cache *cache, struct root **root, pid_t tid);
struct root *file_cache_enter_root(struct file_cache *cache, struct root *root);
void file_cache_leave_root(struct file_cache *cache, struct root *root);

#endif
