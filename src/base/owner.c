#include "base/owner.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <sys/fsuid.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef HAVE_LINUX_OPENAT2_H
#include <linux/openat2.h>
#endif

enum { PASSWD_BYTES = 4096 };

enum { OPEN_FLAGS = O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK };

/* The numbers on the line of /proc/PID/status that follows `key`. Returns how many were taken. */
static int take_ids(struct span status, const char *key, unsigned *ids, int most)
{
    const char *found = span_find(status, key);
    struct span line, word;
    uint64_t id;
    int count = 0;

    if (!found)
        return 0;
    status = span_between(found + strlen(key), span_end(status));
    if (!span_take_until(&status, '\n', &line))
        return 0;
    while (count < most && span_take_word(&line, &word) && span_take_unsigned(&word, 10, &id))
        ids[count++] = (unsigned)id;
    return count;
}

struct owner owner_of_process(struct span status)
{
    enum { REAL, EFFECTIVE, ID_COUNT };
    struct owner owner = {.uid = OWNER_NOBODY, .gid = OWNER_NOBODY};
    unsigned uids[ID_COUNT], gids[ID_COUNT];

    if (take_ids(status, "\nUid:", uids, ID_COUNT) < ID_COUNT ||
        take_ids(status, "\nGid:", gids, ID_COUNT) < ID_COUNT)
        return owner;
    owner.uid = uids[EFFECTIVE];
    owner.gid = gids[EFFECTIVE];
    owner.group_count = take_ids(status, "\nGroups:", owner.groups, OWNER_MAX_GROUPS);
    return owner;
}

static bool is_trusted(uid_t uid)
{
    return uid == 0 || uid == geteuid();
}

struct owner owner_of_user(uid_t uid)
{
    struct owner owner = {.uid = uid, .gid = OWNER_NOBODY};
    struct passwd entry, *found;
    char strings[PASSWD_BYTES];
    int count = OWNER_MAX_GROUPS;

    if (is_trusted(uid) || getpwuid_r(uid, &entry, strings, sizeof strings, &found) != 0 || !found)
        return owner;
    owner.gid = entry.pw_gid;
    getgrouplist(entry.pw_name, entry.pw_gid, owner.groups, &count);
    owner.group_count = MIN(count, OWNER_MAX_GROUPS);
    return owner;
}

uid_t owner_common(uid_t first, uid_t second)
{
    if (is_trusted(first))
        return second;
    return is_trusted(second) || second == first ? first : OWNER_NOBODY;
}

/* glibc's setgroups would change every thread. Its setfsuid and setfsgid change only this one. */
static bool set_thread_groups(int count, const gid_t *groups)
{
    return syscall(SYS_setgroups, count, groups) == 0;
}

/* Neither call reports a failure, but each returns the id from before. */
static bool set_thread_ids(uid_t uid, gid_t gid)
{
    setfsgid(gid);
    setfsuid(uid);
    return (gid_t)setfsgid(gid) == gid && (uid_t)setfsuid(uid) == uid;
}

bool owner_call(const struct owner *owner, void (*function)(void *), void *argument)
{
    if (is_trusted(owner->uid)) {
        function(argument);
        return true;
    }

    struct __user_cap_header_struct thread = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct held[_LINUX_CAPABILITY_U32S_3] = {0}, dropped[COUNT_OF(held)];
    const int group_count = getgroups(0, NULL);
    gid_t *groups = memory_zeroed((size_t)group_count, sizeof *groups);

    getgroups(group_count, groups);
    syscall(SYS_capget, &thread, held);
    for (size_t i = 0; i < COUNT_OF(held); i++) {
        dropped[i] = held[i];
        dropped[i].effective = 0;
    }

    const bool regrouped = set_thread_groups(owner->group_count, owner->groups);
    const bool taken = regrouped && set_thread_ids(owner->uid, owner->gid);
    syscall(SYS_capset, &thread, dropped);
    function(argument);

    const int cause = errno;
    set_thread_ids(geteuid(), getegid());
    syscall(SYS_capset, &thread, held);
    if (regrouped)
        set_thread_groups(group_count, groups);
    free(groups);
    errno = cause;
    return taken;
}

struct opening {
    int root;
    const char *path;
    int descriptor;
};

static int open_inside(int root, const char *path)
{
#ifdef HAVE_LINUX_OPENAT2_H
    const struct open_how how = {.flags = OPEN_FLAGS, .resolve = RESOLVE_IN_ROOT};
    const int descriptor = (int)syscall(SYS_openat2, root, path, &how, sizeof how);

    if (descriptor >= 0 || errno != ENOSYS) /* before Linux 5.6 */
        return descriptor;
#endif
    return openat(root, path + strspn(path, "/"), OPEN_FLAGS);
}

static void open_file(void *argument)
{
    struct opening *opening = argument;

    opening->descriptor = opening->root == OWN_ROOT ? open(opening->path, OPEN_FLAGS)
                                                    : open_inside(opening->root, opening->path);
}

static bool mode_lets_read(const struct owner *owner, const struct stat *file)
{
    bool in_group = file->st_gid == owner->gid;

    for (int i = 0; i < owner->group_count; i++)
        in_group |= file->st_gid == owner->groups[i];
    return file->st_mode & (file->st_uid == owner->uid ? S_IRUSR : in_group ? S_IRGRP : S_IROTH);
}

int owner_open(const struct owner *owner, int root, const char *path)
{
    struct opening opening = {root, path, -1};
    const bool checked = owner_call(owner, open_file, &opening);
    struct stat file;

    if (opening.descriptor < 0)
        return -1;

    const bool regular = fstat(opening.descriptor, &file) == 0 && S_ISREG(file.st_mode);
    if (regular && (checked || mode_lets_read(owner, &file)))
        return opening.descriptor;
    close(opening.descriptor);
    errno = regular ? EACCES : EINVAL;
    return -1;
}
