/*
 * The files of one flight recorder: their names, and the limits on their number and size. Only
 * files that this run wrote are ever removed, and never the newest.
 */
#ifndef TPROF_FLIGHT_FOLDER_H
#define TPROF_FLIGHT_FOLDER_H

#include "base/error.h"
#include "model/profile.h"

#include <sys/types.h>

struct folder_limits {
    uint32_t files;
    int64_t bytes;
};

struct folder_file {
    char *path;
    ino_t inode;
    int64_t bytes;
};

struct folder {
    char *prefix; /* of each path */
    struct folder_limits limits;
    ARRAY(struct folder_file) files; /* the oldest first */
};

/*
 * `path` is a folder, or a file whose name the new ones are to begin with, or NULL for the current
 * folder. Fails if nothing can be written there. Free it either way.
 */
bool folder_init(struct folder *folder, const char *path, struct folder_limits limits,
                 struct error *error);
void folder_free(struct folder *folder);

/*
 * Writes a recording whose name ends in `reason`, and then removes old ones down to the limits and
 * counts them. Returns its path, which lasts until the next call; or NULL.
 */
const char *folder_write(struct folder *folder, const struct profile *profile, struct span reason,
                         unsigned *removed, struct error *error);

#endif
