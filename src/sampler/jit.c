#include "sampler/jit.h"

#include "base/units.h"
#include "sampler/procfs.h"
#include "symbols/perf_map.h"
#include "symbols/root.h"

#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define UPDATE_PERIOD (2 * NS_PER_MS)

enum { START_TIME_FIELD = 22, CLOCK_SLACK_SECONDS = 2 };

struct jit {
    int root;
    char *path;
    uid_t owner;
    time_t started_at;
    int descriptor; /* -1 until the file appears */
    int64_t updated_at;
    struct perf_map map;
};

/* The number in the word at this position, counted from 1, or in the last word before it. */
static uint64_t number_in(struct span text, unsigned position, uint64_t otherwise)
{
    struct span word = {0};
    uint64_t number;

    for (struct span next; position > 0 && span_take_word(&text, &next); position--)
        word = next;
    return span_take_unsigned(&word, 10, &number) ? number : otherwise;
}

static time_t start_time(struct span stat)
{
    const char *name_end = span_find_last(stat, ')'); /* of the second field */
    struct timespec uptime;

    if (!name_end || clock_gettime(CLOCK_BOOTTIME, &uptime) != 0)
        return 0;

    const uint64_t ticks = number_in(span_of(name_end + 1), START_TIME_FIELD - 2, 0);
    return time(NULL) - uptime.tv_sec + (time_t)ticks / sysconf(_SC_CLK_TCK);
}

struct jit *jit_new(pid_t pid, int root)
{
    struct jit *jit = memory_zeroed(1, sizeof *jit);
    const struct task_id leader = {pid, pid};
    struct buffer text = {0};

    jit->root = root_copy(root);
    jit->descriptor = -1;
    procfs_load(leader, "status", &text);

    const struct span ids = procfs_field(buffer_span(&text), "NSpid"); /* its own view is last */
    jit->path = memory_format("/tmp/perf-%d.map", (pid_t)number_in(ids, UINT32_MAX, (uint64_t)pid));
    jit->owner = (uid_t)number_in(procfs_field(buffer_span(&text), "Uid"), 2, geteuid());
    procfs_load(leader, "stat", &text);
    jit->started_at = start_time(buffer_span(&text));
    buffer_free(&text);
    return jit;
}

void jit_free(struct jit *jit)
{
    if (!jit)
        return;
    if (jit->descriptor >= 0)
        close(jit->descriptor);
    root_close(jit->root);
    perf_map_free(&jit->map);
    free(jit->path);
    free(jit);
}

const char *jit_path(const struct jit *jit)
{
    return jit->path;
}

/* The file may be a stranger's, or left by an earlier process with the same id. */
static bool is_its_own(const struct jit *jit, int descriptor)
{
    struct stat status;

    return fstat(descriptor, &status) == 0 && (status.st_uid == jit->owner || status.st_uid == 0) &&
           status.st_mtime + CLOCK_SLACK_SECONDS >= jit->started_at;
}

/* A map that was deleted is still read, through the descriptor of the time before. */
static void update(struct jit *jit)
{
    int descriptor = root_open(jit->root, jit->path);

    if (descriptor >= 0 && is_its_own(jit, descriptor)) {
        const int older = jit->descriptor;

        jit->descriptor = descriptor;
        descriptor = older;
    }
    if (descriptor >= 0)
        close(descriptor);
    if (jit->descriptor >= 0)
        perf_map_update(&jit->map, jit->descriptor);
    jit->updated_at = units_now();
}

const char *jit_name(struct jit *jit, uint64_t address)
{
    if (units_now() - jit->updated_at >= UPDATE_PERIOD)
        update(jit);
    return perf_map_find(&jit->map, address);
}
