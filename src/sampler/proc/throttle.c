#include "sampler/proc/throttle.h"

#include "base/units.h"
#include "sampler/proc/cgroup.h"

#include <sys/param.h>

/* The two versions of cgroups keep the same facts in different places. */
struct hierarchy {
    const char *controller, *mount, *limit_file, *time_key;
    int64_t time_unit;
};

static const struct hierarchy hierarchies[] = {
    {"cpu", CGROUP_MOUNT "/cpu", "cpu.cfs_quota_us", "throttled_time ", 1},
    {"", CGROUP_MOUNT, "cpu.max", "throttled_usec ", NS_PER_US},
};

struct throttle {
    const struct hierarchy *hierarchy;
    char *folder;
    int64_t total, read_at;
    int64_t lately, elapsed; /* between the last two readings */
};

static bool load(const char *folder, const char *name, struct buffer *text)
{
    char *path = memory_format("%s/%s", folder, name);
    const bool loaded = buffer_load(text, path);

    free(path);
    return loaded;
}

static int64_t read_total(const struct throttle *throttle)
{
    const char *key = throttle->hierarchy->time_key;
    struct buffer text = {0};

    load(throttle->folder, "cpu.stat", &text);

    const char *found = strstr(buffer_text(&text), key);
    struct span value = span_of(found ? found + strlen(key) : "");
    const int64_t total = (int64_t)procfs_take_number(&value) * throttle->hierarchy->time_unit;
    buffer_free(&text);
    return total;
}

/* From lines of "ID:CONTROLLER,CONTROLLER:PATH". */
static bool find_path(struct span lines, const char *controller, struct span *path)
{
    for (struct span id, names; span_take_until(&lines, '\n', path);) {
        if (!span_take_until(path, ':', &id) || !span_take_until(path, ':', &names))
            continue;
        for (struct span name; span_take_until(&names, ',', &name);)
            if (span_is(name, controller))
                return true;
        if (span_is(names, controller))
            return true;
    }
    return false;
}

/* Shortens the folder to the nearest with a limit. A container may see its own at the mount. */
static bool find_limit(const struct hierarchy *hierarchy, char *folder)
{
    struct buffer limit = {0};
    bool found;

    while (!(found =
                 load(folder, hierarchy->limit_file, &limit) && is_digit(buffer_text(&limit)[0])) &&
           strlen(folder) > strlen(hierarchy->mount))
        *strrchr(folder, '/') = '\0';
    buffer_free(&limit);
    return found;
}

static struct throttle *intern(struct throttles *throttles, const struct hierarchy *hierarchy,
                               const char *folder, int64_t now)
{
    for (uint32_t i = 0; i < throttles->known.count; i++)
        if (strcmp(throttles->known.items[i]->folder, folder) == 0)
            return throttles->known.items[i];

    struct throttle *throttle = memory_zeroed(1, sizeof *throttle);
    *throttle = (struct throttle){hierarchy, memory_string(folder), .read_at = now};
    throttle->total = read_total(throttle);
    ARRAY_PUSH(&throttles->known, throttle);
    return throttle;
}

struct throttle *throttles_find(struct throttles *throttles, struct task_id id, int64_t now)
{
    struct buffer lines = {0};
    struct throttle *throttle = NULL;
    struct span path;

    procfs_load(id, "cgroup", &lines);
    for (size_t i = 0; i < COUNT_OF(hierarchies) && !throttle; i++) {
        if (!find_path(buffer_span(&lines), hierarchies[i].controller, &path))
            continue;

        char *folder = memory_format("%s%.*s", hierarchies[i].mount, SPAN_ARGS(path));
        if (find_limit(&hierarchies[i], folder))
            throttle = intern(throttles, &hierarchies[i], folder, now);
        free(folder);
    }
    buffer_free(&lines);
    return throttle;
}

void throttles_update(struct throttles *throttles, int64_t now)
{
    for (uint32_t i = 0; i < throttles->known.count; i++) {
        struct throttle *throttle = throttles->known.items[i];
        const int64_t total = read_total(throttle);

        throttle->lately = MAX(0, total - throttle->total);
        throttle->elapsed = now - throttle->read_at;
        throttle->total = total;
        throttle->read_at = now;
    }
}

int64_t throttle_share(const struct throttle *throttle, int64_t length)
{
    return throttle && throttle->elapsed > 0
               ? units_scale(length, throttle->lately, throttle->elapsed)
               : 0;
}

void throttles_free(struct throttles *throttles)
{
    for (uint32_t i = 0; i < throttles->known.count; i++) {
        free(throttles->known.items[i]->folder);
        free(throttles->known.items[i]);
    }
    ARRAY_FREE(&throttles->known);
}
