#include "sampler/tasks/discovery.h"

#include "sampler/proc/cgroup.h"

#include <fcntl.h>
#include <regex.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#define SCAN_INTERVAL NS_PER_SECOND
#define EAGER_SCAN_INTERVAL (100 * NS_PER_MS)

/* A process that joins the selection at a greater age counts from then, not from its birth. */
#define NEWBORN_AGE NS_PER_SECOND
#define LONGEST_RECHECK (5 * NS_PER_SECOND)

enum {
    NO_ID = -2,
    MOST_PROBES = 256, /* in one tick */
    FIRST_PROBES = 8,  /* after a pause */
    SCAN_DELAY = 200,  /* times a scan's cost, before the next */
    NAME_LENGTH = 15,  /* of the kernel's name for a process */
};

/* A process that was examined and left out. */
struct outsider {
    struct procfs_entry entry;
    int64_t found_at, examined_at;
};

struct outsiders {
    struct outsider *items; /* by pid */
    uint32_t count, capacity;
};

struct name_pattern {
    regex_t regex;
    bool is_valid;
};

struct discovery {
    const struct process_selection *selection;
    pid_t self, helper;
    ARRAY(struct name_pattern) patterns;
    char *cgroup;
    struct map in_cgroup; /* the pids that the last scan found there */

    int last_id_file;
    pid_t last_id;
    bool has_begun, has_skipped;
    int64_t began; /* by CLOCK_BOOTTIME, less the step in which /proc tells starts */
    int64_t scanned_at, scan_cost;
    struct outsiders outsiders;
};

static pid_t read_last_id(const struct discovery *discovery)
{
    char room[128];
    const ssize_t count = pread(discovery->last_id_file, room, sizeof room, 0);
    struct span text = {room, count > 0 ? (size_t)count : 0};
    uint64_t id = 0;

    while (span_trim(text).length)
        id = procfs_take_number(&text);
    return (pid_t)id;
}

struct discovery *discovery_new(const struct process_selection *selection, pid_t helper,
                                struct error *error)
{
    char *cgroup = selection->cgroup ? cgroup_find(selection->cgroup, error) : NULL;

    if (selection->cgroup && !cgroup)
        return NULL;

    struct discovery *discovery = memory_zeroed(1, sizeof *discovery);
    *discovery = (struct discovery){selection, getpid(), helper, .cgroup = cgroup};
    ARRAY_EXTEND(&discovery->patterns, selection->names.count);
    for (uint32_t i = 0; i < selection->names.count; i++) {
        struct name_pattern *pattern = &discovery->patterns.items[i];
        char *whole = memory_format("^(%s)$", selection->names.items[i]);

        pattern->is_valid = regcomp(&pattern->regex, whole, REG_EXTENDED | REG_NOSUB) == 0;
        free(whole);
    }
    /* Both end in the last id, but a container may have another's loadavg mounted over its own. */
    discovery->last_id_file = open("/proc/sys/kernel/ns_last_pid", O_RDONLY | O_CLOEXEC);
    if (discovery->last_id_file < 0)
        discovery->last_id_file = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
    return discovery;
}

void discovery_free(struct discovery *discovery)
{
    if (!discovery)
        return;
    for (uint32_t i = 0; i < discovery->patterns.count; i++)
        if (discovery->patterns.items[i].is_valid)
            regfree(&discovery->patterns.items[i].regex);
    ARRAY_FREE(&discovery->patterns);
    ARRAY_FREE(&discovery->outsiders);
    map_free(&discovery->in_cgroup);
    close(discovery->last_id_file);
    free(discovery->cgroup);
    free(discovery);
}

/* Who is selected */

bool discovery_name_matches(const struct discovery *discovery, uint32_t index, const char *name)
{
    const struct name_pattern *pattern = &discovery->patterns.items[index];

    return span_is(span_head(span_of(discovery->selection->names.items[index]), NAME_LENGTH),
                   name) ||
           (pattern->is_valid && regexec(&pattern->regex, name, 0, NULL, 0) == 0);
}

static bool is_named(const struct discovery *discovery, pid_t pid, const char *name)
{
    const struct process_selection *selection = discovery->selection;

    for (uint32_t i = 0; i < selection->pids.count && !discovery->has_begun; i++)
        if (selection->pids.items[i] == pid)
            return true;
    for (uint32_t i = 0; i < selection->names.count; i++)
        if (discovery_name_matches(discovery, i, name))
            return true;
    return false;
}

/* Only root can see into the kernel's own threads. */
static bool is_selected(const struct discovery *discovery, const struct process_set *set, pid_t pid,
                        const struct task_stat *stat)
{
    if (pid == discovery->self || pid == discovery->helper ||
        (stat->is_kernel_thread && geteuid() != 0))
        return false;
    return discovery->selection->all || is_named(discovery, pid, stat->name) ||
           map_get(&discovery->in_cgroup, (uint64_t)pid) != NO_INDEX ||
           (set->follows_children &&
            ((set->reaper && stat->parent == set->reaper) || process_set_find(set, stat->parent)));
}

static bool admit(const struct discovery *discovery, struct collection *collection,
                  struct process_set *set, pid_t pid, bool is_born)
{
    struct process *process = process_set_admit(collection, set, pid, is_born);

    if (process && !is_born && discovery->has_begun)
        process_begin(collection, process);
    return process;
}

/* New ids */

/* News of a fork may have come first. The process that had the last new thread is likely to have
 * this. */
static bool is_known(const struct process_set *set, pid_t id)
{
    return process_set_find(set, id) ||
           process_set_find_task(set, (struct task_id){set->last_spawner, id});
}

static void probe(const struct discovery *discovery, struct collection *collection,
                  struct process_set *set, pid_t id)
{
    const struct task_id guess = {id, id};
    struct task_stat stat;

    if (is_known(set, id) || !procfs_load(guess, "status", &collection->text))
        return;

    const pid_t pid = (pid_t)procfs_number(buffer_span(&collection->text), "Tgid");
    struct process *process = process_set_find(set, pid);
    if (process)
        process_find_task(collection, process, id);
    else if (pid == id && procfs_stat(guess, -1, &stat) && is_selected(discovery, set, pid, &stat))
        admit(discovery, collection, set, pid, true);
}

static void probe_new_ids(struct discovery *discovery, struct collection *collection,
                          struct process_set *set)
{
    const pid_t last = read_last_id(discovery);
    const pid_t after = discovery->last_id == NO_ID ? MAX(0, last - FIRST_PROBES)
                        : last < discovery->last_id ? 0
                                                    : discovery->last_id;
    const pid_t first = MAX(after, last - MOST_PROBES) + 1;

    discovery->has_skipped |= first != discovery->last_id + 1;
    discovery->last_id = last;
    for (pid_t id = first; id <= last; id++)
        probe(discovery, collection, set, id);
}

/* Scans */

/* A process can take a name, or be moved, at any time, but mostly soon after its birth. */
static bool is_due_again(const struct discovery *discovery, const struct outsider *outsider,
                         int64_t now)
{
    const int64_t age = outsider->examined_at - outsider->found_at;

    return map_get(&discovery->in_cgroup, (uint64_t)outsider->entry.id) != NO_INDEX ||
           (discovery->patterns.count && now - outsider->examined_at >= MIN(age, LONGEST_RECHECK));
}

/* Replaces the outsiders with all present processes that are no members, and lists those to
 * examine. */
static void list_outsiders(struct discovery *discovery, const struct process_set *set, int64_t now,
                           struct index_list *due)
{
    struct outsiders before = discovery->outsiders, *outsiders = &discovery->outsiders;
    struct procfs_entries entries = {0};
    uint32_t old = 0;

    *outsiders = (struct outsiders){0};
    procfs_list_processes(&entries);
    for (uint32_t i = 0; i < entries.count; i++) {
        const struct procfs_entry entry = entries.items[i];
        struct outsider outsider = {entry, discovery->has_begun ? now : -LONGEST_RECHECK, now};

        while (old < before.count && before.items[old].entry.id < entry.id)
            old++;
        if (process_set_find(set, entry.id))
            continue;

        const bool is_same = old < before.count && before.items[old].entry.id == entry.id &&
                             before.items[old].entry.inode == entry.inode;
        if (is_same)
            outsider = before.items[old];
        if (!is_same || is_due_again(discovery, &outsider, now)) {
            outsider.examined_at = now;
            ARRAY_PUSH(due, outsiders->count);
        }
        ARRAY_PUSH(outsiders, outsider);
    }
    ARRAY_FREE(&entries);
    ARRAY_FREE(&before);
}

/* Ids wrap around, so a child may be listed before its parent, and takes another round. */
static void scan(struct discovery *discovery, struct collection *collection,
                 struct process_set *set)
{
    const int64_t now = collection_now(collection);
    const int64_t began = units_clock(CLOCK_THREAD_CPUTIME_ID);
    const int64_t newborn =
        units_clock(CLOCK_BOOTTIME) - NEWBORN_AGE - (now - discovery->scanned_at);
    struct index_list due = {0};
    ARRAY(struct task_stat) stats = {0};

    map_free(&discovery->in_cgroup);
    if (discovery->cgroup)
        cgroup_list_processes(discovery->cgroup, &discovery->in_cgroup);
    list_outsiders(discovery, set, now, &due);
    discovery->scan_cost = units_clock(CLOCK_THREAD_CPUTIME_ID) - began;
    ARRAY_EXTEND(&stats, due.count);
    for (bool is_first = true, has_grown = true; has_grown; is_first = false) {
        has_grown = false;
        for (uint32_t i = 0; i < due.count; i++) {
            const pid_t pid = discovery->outsiders.items[due.items[i]].entry.id;
            struct task_stat *stat = &stats.items[i];

            if (is_first)
                procfs_stat((struct task_id){pid, pid}, -1, stat);
            if (stat->state == '\0' || !is_selected(discovery, set, pid, stat))
                continue;
            stat->state = '\0';
            has_grown |=
                admit(discovery, collection, set, pid,
                      discovery->has_begun && stat->started >= MAX(newborn, discovery->began));
        }
    }
    discovery->scanned_at = now;
    discovery->has_skipped = false;
    ARRAY_FREE(&stats);
    ARRAY_FREE(&due);
}

void discovery_begin(struct discovery *discovery, struct collection *collection,
                     struct process_set *set)
{
    discovery->last_id = read_last_id(discovery);
    discovery->began = units_clock(CLOCK_BOOTTIME) - NS_PER_SECOND / sysconf(_SC_CLK_TCK);
    scan(discovery, collection, set);
    discovery->scanned_at = 0;
    discovery->has_begun = true;
}

/*
 * While every member sleeps, none can have started anything. Only a scan finds a process whose id
 * was chosen for it, as that of one which has just ended may be.
 */
void discovery_update(struct discovery *discovery, struct collection *collection,
                      struct process_set *set, bool thorough)
{
    const bool is_open = selection_is_open(discovery->selection);
    const bool is_eager = is_open || discovery->has_skipped ||
                          discovery->scanned_at < set->departed_at + EAGER_SCAN_INTERVAL;
    const int64_t delay =
        MAX(is_eager ? EAGER_SCAN_INTERVAL : SCAN_INTERVAL, SCAN_DELAY * discovery->scan_cost);

    if (!is_eager && collection->ticked_at - collection->moved_at > EAGER_SCAN_INTERVAL) {
        discovery->last_id = NO_ID;
        return;
    }
    probe_new_ids(discovery, collection, set);
    if ((is_open || set->follows_children) &&
        (thorough || collection->ticked_at - discovery->scanned_at >= delay))
        scan(discovery, collection, set);
}
