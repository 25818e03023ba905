/*
 * The programs and libraries that a perf recording or a core file names. They may have changed
 * since, or be another machine's, so a file is believed only by its build id; where the recording
 * has none, by its age and its inode, or by being under a sysroot that the user has given.
 */
#ifndef TPROF_UNWIND_RECORDED_FILES_H
#define TPROF_UNWIND_RECORDED_FILES_H

#include "base/hash.h"
#include "model/notes.h"
#include "target/target.h"

struct recorded_file {
    char *path, *build_id;
    uint64_t inode;
};

struct recorded_files {
    struct root *root; /* the sysroot, or NULL */
    struct owner owner;
    struct timespec recorded_at;
    bool has_own_vdso;   /* the kernel's release is that of this machine */
    struct remote dump;  /* a core file's memory, which holds the vdso */
    struct notes *notes; /* of each file that is needed but not found */

    ARRAY(struct recorded_file) rows;
    struct hash_index index;
};

/* Makes the cache find its files here. `sysroot` may be NULL. */
void recorded_files_init(struct recorded_files *files, struct file_cache *cache,
                         const char *sysroot, const struct stat *recording, struct notes *notes);
void recorded_files_free(struct recorded_files *files);

/* Whether a mapping's path is that of a real file, not the kernel's name for memory. */
bool recorded_files_is_file(const char *path);

/* Gives the mapping an inode that stands for its file. What is unknown is empty or zero. */
void recorded_files_add(struct recorded_files *files, struct mapping *mapping, const char *build_id,
                        uint64_t inode);

/* Says whose rights serve for the files that a recorded process has left, such as its perf map. */
void recorded_files_identify(const struct recorded_files *files, struct target *target);

/* The file with this build id, at the path or wherever such are kept; or NULL. */
struct image *recorded_files_find(const struct recorded_files *files, const char *path,
                                  const char *build_id);

/* A file of this name that perf has kept for the build id in ~/.debug, or -1. */
int recorded_files_open_cached(const char *build_id, const char *name);

#endif
