#include "sampler/waits/peers.h"

#include "target/identity.h"

#include <stdio.h>
#include <unistd.h>

enum { MOST_DESCRIPTORS = 1024 };

static bool holds(pid_t pid, const char *link, mode_t access, int64_t *allowance)
{
    const struct task_id id = {pid, pid};
    struct index_list descriptors = {0};
    bool found = false;

    procfs_list_descriptors(id, MOST_DESCRIPTORS, &descriptors);
    for (uint32_t i = 0; i < descriptors.count && !found; i++) {
        const struct procfs_path path = procfs_descriptor_path(id, "fd", (int)descriptors.items[i]);
        char target[256];
        const ssize_t length = readlink(path.text, target, sizeof target);
        struct stat status;

        found = length > 0 && span_is((struct span){target, (size_t)length}, link) &&
                lstat(path.text, &status) == 0 && (status.st_mode & access);
    }
    *allowance -= 1 + (int64_t)descriptors.count;
    ARRAY_FREE(&descriptors);
    return found;
}

static int compare_distances(const void *a, const void *b, void *context)
{
    const pid_t waiter = *(const pid_t *)context;

    return COMPARE(abs(((const struct procfs_entry *)a)->id - waiter),
                   abs(((const struct procfs_entry *)b)->id - waiter));
}

/* The ends of a pipe are mostly with processes that started at about the same time. */
pid_t peers_find_holder(pid_t waiter, const char *link, mode_t access, int64_t allowance)
{
    struct procfs_entries processes = {0};
    pid_t found = 0;

    procfs_list_processes(&processes);
    ARRAY_SORT(&processes, compare_distances, &waiter);
    for (uint32_t i = 0; i < processes.count && !found && allowance > 0; i++) {
        const pid_t pid = processes.items[i].id;

        if (pid != waiter && pid != getpid() && holds(pid, link, access, &allowance))
            found = pid;
    }
    ARRAY_FREE(&processes);
    return found ? found : holds(waiter, link, access, &allowance) ? waiter : 0;
}

/*
 * Lines of "N: KIND MODE ACCESS PID DEVICE:INODE START END". Each waiter follows its holder, with
 * the same N and an arrow.
 */
pid_t peers_find_locker(struct task_id id, int descriptor)
{
    struct buffer text = {0};
    char name[32], inode[32];
    pid_t holder = 0, found = 0;

    snprintf(name, sizeof name, "fdinfo/%d", descriptor);
    procfs_load(id, name, &text);
    snprintf(inode, sizeof inode, ":%.*s", SPAN_ARGS(procfs_field(buffer_span(&text), "ino")));
    buffer_load(&text, "/proc/locks");
    for (struct span rest = buffer_span(&text), line, word;
         !found && span_take_until(&rest, '\n', &line);) {
        const bool is_waiter = span_find(line, "->");

        for (int i = 0; i < 4 + is_waiter; i++)
            span_take_word(&line, &word);

        const pid_t pid = (pid_t)procfs_take_number(&line);
        if (!is_waiter)
            holder = pid;
        else if (span_take_word(&line, &word) &&
                 (inode[1] ? span_ends_with(word, inode) && (pid == id.pid || pid == 0)
                           : pid == id.pid))
            found = holder;
    }
    buffer_free(&text);
    return found;
}

pid_t peers_find_only_child(struct task_id id)
{
    struct buffer text = {0};

    procfs_load(id, "children", &text);

    struct span rest = buffer_span(&text);
    const pid_t first = (pid_t)procfs_take_number(&rest);
    const bool is_alone = procfs_take_number(&rest) == 0;
    buffer_free(&text);
    return is_alone ? first : 0;
}

pid_t peers_find_child(struct task_id id, pid_t named)
{
    struct buffer text = {0};
    struct task_stat stat;
    struct identity identity;
    pid_t child;

    if (procfs_stat((struct task_id){named, named}, -1, &stat) && stat.parent == id.pid)
        return named;
    procfs_load(id, "children", &text);

    struct span rest = buffer_span(&text);
    do
        child = (pid_t)procfs_take_number(&rest);
    while (child != 0 && !(identity_read(child, &identity) && identity.inner_id == named));
    buffer_free(&text);
    return child;
}
