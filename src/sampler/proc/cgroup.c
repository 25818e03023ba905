#include "sampler/proc/cgroup.h"

#include "base/i18n.h"
#include "sampler/proc/procfs.h"

#include <dirent.h>
#include <unistd.h>

struct folders {
    char **items;
    uint32_t count, capacity;
};

/* The folder and all below it, the shallowest first. */
static void list_folders(const char *top, struct folders *folders)
{
    ARRAY_PUSH(folders, memory_string(top));
    for (uint32_t i = 0; i < folders->count; i++) {
        const char *path = folders->items[i];
        DIR *folder = opendir(path);

        for (const struct dirent *entry; folder && (entry = readdir(folder));)
            if (entry->d_type == DT_DIR && entry->d_name[0] != '.')
                ARRAY_PUSH(folders, memory_format("%s/%s", path, entry->d_name));
        if (folder)
            closedir(folder);
    }
}

static void free_folders(struct folders *folders)
{
    for (uint32_t i = 0; i < folders->count; i++)
        free(folders->items[i]);
    ARRAY_FREE(folders);
}

static bool is_cgroup(const char *folder)
{
    char *path = memory_format("%s/cgroup.procs", folder);
    const bool exists = access(path, F_OK) == 0;

    free(path);
    return exists;
}

/* Version 1 has a hierarchy for each controller, in which one unit has several folders. */
static struct span path_in_hierarchy(const char *folder, bool is_unified)
{
    const char *path = folder + strlen(CGROUP_MOUNT);

    return span_of(is_unified || !path[0] ? path : strchrnul(path + 1, '/'));
}

static bool has_processes(const char *folder)
{
    struct map pids = {0};

    cgroup_list_processes(folder, &pids);

    const bool found = pids.entries.count > 0;
    map_free(&pids);
    return found;
}

/* A name that starts with a slash is a whole path; any other is the end of one. */
static char *search(struct span name, struct error *error)
{
    const bool is_unified = is_cgroup(CGROUP_MOUNT), is_whole = span_starts_with(name, "/");
    struct folders folders = {0};
    const char *found = NULL;

    span_take_suffix(&name, "/");
    char *ending = memory_format("%s%.*s", is_whole ? "" : "/", SPAN_ARGS(name));
    list_folders(CGROUP_MOUNT, &folders);
    for (uint32_t i = 0; i < folders.count && !error_is_set(error); i++) {
        const char *folder = folders.items[i];
        const struct span path = path_in_hierarchy(folder, is_unified);

        if (!(is_whole ? span_is(path, ending) : span_ends_with(path, ending)) ||
            !is_cgroup(folder))
            continue;
        if (found && !span_equal(path, path_in_hierarchy(found, is_unified)))
            error_format(error, _("several cgroups are called %.*s; give one of %s and %s"),
                         SPAN_ARGS(name), found, folder);
        else if (!found || !has_processes(found))
            found = folder;
    }

    char *result = found && !error_is_set(error) ? memory_string(found) : NULL;
    free_folders(&folders);
    free(ending);
    return result;
}

char *cgroup_find(const char *name, struct error *error)
{
    char *folder = is_cgroup(name) ? memory_string(name) : search(span_of(name), error);

    if (!folder && !error_is_set(error))
        error_format(
            error, _("no such cgroup: %s; /proc/PID/cgroup tells which one a process is in"), name);
    return folder;
}

void cgroup_list_processes(const char *folder, struct map *pids)
{
    struct folders folders = {0};
    struct buffer text = {0};

    list_folders(folder, &folders);
    for (uint32_t i = 0; i < folders.count; i++) {
        char *path = memory_format("%s/cgroup.procs", folders.items[i]);

        buffer_load(&text, path);
        /* A process of another pid namespace is listed as zero. */
        for (struct span rest = buffer_span(&text); span_trim(rest).length;) {
            const uint64_t pid = procfs_take_number(&rest);
            if (pid != 0)
                *map_slot(pids, pid) = 0;
        }
        free(path);
    }
    buffer_free(&text);
    free_folders(&folders);
}
