/*
 * Reading a file with the rights of whoever named it. A target or a profile can name any path,
 * and tprof often runs as root, so it must not read for them what they could not read themselves.
 */
#ifndef TPROF_BASE_OWNER_H
#define TPROF_BASE_OWNER_H

#include "base/span.h"

#include <sys/types.h>

/* Further groups are left out. */
enum { OWNER_MAX_GROUPS = 64 };

/* The user, and the group, that own nothing. */
enum { OWNER_NOBODY = 65534 };

/* In place of a descriptor for another root directory: tprof's own. */
enum { OWN_ROOT = -1 };

/* A zeroed owner is root. For root, and for tprof's own user, tprof's rights stay as they are. */
struct owner {
    uid_t uid;
    gid_t gid;
    int group_count;
    gid_t groups[OWNER_MAX_GROUPS];
};

/* From the text of /proc/PID/status. A text without the ids gives a user who owns nothing. */
struct owner owner_of_process(struct span status);

/* With the groups that the user database gives. */
struct owner owner_of_user(uid_t uid);

/* The user whose rights serve for a mix of what these two named. */
uid_t owner_common(uid_t first, uid_t second);

/*
 * Opens a regular file for reading, without ever waiting, or returns -1 with errno. `root` is
 * OWN_ROOT or a folder that the path and its symbolic links cannot leave. Where tprof may not take
 * another user's rights, the file's own mode must let that user read it.
 */
int owner_open(const struct owner *owner, int root, const char *path);

/*
 * Calls a function with the owner's rights, for a library that opens files by itself. Other
 * threads keep theirs. Where tprof may not take them, the function runs with tprof's own, and the
 * result is false.
 */
bool owner_call(const struct owner *owner, void (*function)(void *), void *argument);

#endif
