#include "sampler/space.h"

#include "base/units.h"
#include "sampler/image_cache.h"
#include "sampler/mapped_file.h"
#include "symbols/ranges.h"
#include "symbols/root.h"

#include <time.h>

/* One library may take the place of another, so a mapping in use is looked at this often. */
#define CHECK_PERIOD (10 * NS_PER_MS)

/* Samples are unwound a little after they are taken, so code that is gone is kept this long. */
#define GRACE_PERIOD NS_PER_SECOND

/* Addresses that are in no code may cost one part in REFRESH_SHARE of the time, and a burst. */
#define REFRESH_BURST (100 * NS_PER_MS)
enum { REFRESH_SHARE = 50 };

struct space {
    struct image_cache *cache;
    pid_t pid, tid;
    int root;
    struct code *jit;
    struct mappings mappings;
    struct mappings former; /* those of the time before something was last unmapped */
    int64_t now, former_until, refreshes_paid_until;
};

static bool is_same(const struct mapping *a, const struct mapping *b)
{
    return b && a->start == b->start && a->end == b->end && a->offset == b->offset &&
           a->inode == b->inode && a->device == b->device;
}

/* Copies what is known of the mappings that are still there, and counts them. */
static uint32_t carry_over(const struct mappings *old, struct mappings *fresh, int64_t now)
{
    uint32_t count = 0;

    for (uint32_t i = 0; i < fresh->count; i++) {
        struct mapping *mapping = &fresh->items[i];
        const struct mapping *before = mappings_find(old, mapping->start);

        mapping->checked_at = now;
        if (is_same(mapping, before)) {
            mapping->code = before->code;
            mapping->bias = before->bias;
            count++;
        }
    }
    return count;
}

void space_refresh(struct space *space, pid_t tid)
{
    struct mappings fresh = {0};

    space_visit(space, tid);
    mappings_read(&fresh, tid);
    if (fresh.count == 0)
        return;

    const uint32_t kept = carry_over(&space->mappings, &fresh, space->now);
    if (kept < fresh.count)
        mapped_file_update_root(&space->root, tid);
    if (kept < space->mappings.count) {
        mappings_free(&space->former);
        space->former = space->mappings;
        space->former_until = space->now + GRACE_PERIOD;
    } else {
        mappings_free(&space->mappings);
    }
    space->mappings = fresh;
}

struct space *space_open(struct image_cache *cache, pid_t pid)
{
    struct space *space = memory_zeroed(1, sizeof *space);

    *space = (struct space){.cache = cache, .pid = pid, .root = OWN_ROOT};
    space_refresh(space, pid);
    return space;
}

void space_close(struct space *space)
{
    if (!space)
        return;
    mappings_free(&space->mappings);
    mappings_free(&space->former);
    root_close(space->root);
    free(space);
}

struct image_cache *space_cache(const struct space *space)
{
    return space->cache;
}

void space_visit(struct space *space, pid_t tid)
{
    space->tid = tid;
    space->now = units_now();
}

static int64_t own_cpu_time(void)
{
    struct timespec time = {0};

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

static void refresh_within_budget(struct space *space)
{
    if (space->refreshes_paid_until > space->now + REFRESH_BURST)
        return;
    if (space->refreshes_paid_until < space->now)
        space->refreshes_paid_until = space->now;

    const int64_t before = own_cpu_time();
    space_refresh(space, space->tid);
    space->refreshes_paid_until += (own_cpu_time() - before) * REFRESH_SHARE;
}

static bool find_bias(struct mapping *mapping, const struct image *image)
{
    for (uint32_t i = 0; i < image->segments.count; i++) {
        const GElf_Phdr *segment = &image->segments.items[i];

        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) &&
            segment->p_offset < mapping->offset + (mapping->end - mapping->start) &&
            mapping->offset < segment->p_offset + segment->p_filesz) {
            mapping->bias = mapping->start - mapping->offset + segment->p_offset - segment->p_vaddr;
            return true;
        }
    }
    return false;
}

static void open_code(struct space *space, struct mapping *mapping)
{
    mapping->code = image_cache_file(space->cache, mapping, space->tid, space->root);
    if (mapping->code && find_bias(mapping, binary_image(mapping->code->binary)))
        return;
    if (!space->jit)
        space->jit = image_cache_jit(space->cache, space->pid, space->root);
    mapping->code = space->jit;
}

static bool is_stale(const struct space *space, struct mapping *mapping)
{
    if (mapping->inode == 0 || space->now - mapping->checked_at < CHECK_PERIOD)
        return false;
    mapping->checked_at = space->now;
    return mappings_has_changed(mapping, space->tid);
}

const struct mapping *space_find(struct space *space, uint64_t address, bool is_expected)
{
    struct mapping *mapping = mappings_find(&space->mappings, address);

    if (mapping ? is_stale(space, mapping) : is_expected) {
        refresh_within_budget(space);
        mapping = mappings_find(&space->mappings, address);
    }
    if (!mapping && is_expected && space->now < space->former_until)
        mapping = mappings_find(&space->former, address);
    if (mapping && !mapping->code)
        open_code(space, mapping);
    return mapping;
}

/* A file's variables come after its code. */
bool space_name_data(struct space *space, uint64_t address, struct buffer *name)
{
    const uint32_t count = RANGES_UP_TO(&space->mappings, address);

    if (count == 0)
        return false;

    struct mapping *mapping = &space->mappings.items[count - 1];
    if (!mapping->code)
        open_code(space, mapping);

    struct binary *binary = mapping->code->binary;
    return binary && image_covers(binary_image(binary), address - mapping->bias) &&
           symtab_name_variable(binary_symbols(binary), address - mapping->bias, name);
}
