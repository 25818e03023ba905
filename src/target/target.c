#include "target/target.h"

#include "base/units.h"
#include "symbols/ranges.h"
#include "symbols/root.h"
#include "target/mapped_file.h"

#include <stdio.h>
#include <sys/stat.h>
#include <time.h>

/* One library may take the place of another, so a mapping in use is looked at this often. */
#define CHECK_PERIOD (10 * NS_PER_MS)

/* Samples are unwound a little after they are taken, so code that is gone is kept this long. */
#define GRACE_PERIOD NS_PER_SECOND

/* Addresses that are in no code may cost one part in REFRESH_SHARE of the time, and a burst. */
#define REFRESH_BURST (100 * NS_PER_MS)
enum { REFRESH_SHARE = 50 };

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
            mapping->is_resolved = before->is_resolved;
            mapping->binary = before->binary;
            mapping->file = before->file;
            mapping->bias = before->bias;
            count++;
        }
    }
    return count;
}

static uint64_t program_inode(pid_t tid)
{
    char path[32];
    struct stat status;

    snprintf(path, sizeof path, "/proc/%d/exe", tid);
    return stat(path, &status) == 0 ? status.st_ino : 0;
}

void target_refresh(struct target *target, pid_t tid)
{
    struct mappings fresh = {0};

    if (!target->is_live)
        return;
    target_visit(target, tid);
    mappings_read(&fresh, tid);
    if (fresh.count == 0)
        return;

    const uint32_t kept = carry_over(&target->mappings, &fresh, target->now);
    if (kept < fresh.count) {
        mapped_file_update_root(&target->root, tid);
        target->program_inode = program_inode(tid);
        target->files_mapped++;
    }
    if (kept < target->mappings.count) {
        mappings_free(&target->former);
        target->former = target->mappings;
        target->former_until = target->now + GRACE_PERIOD;
    } else {
        mappings_free(&target->mappings);
    }
    target->mappings = fresh;
}

struct target *target_new(struct file_cache *files, const struct arch *arch, pid_t pid,
                          struct remote remote, int root)
{
    struct target *target = memory_zeroed(1, sizeof *target);

    *target = (struct target){arch, pid, remote, root, .files = files, .is_fed = true};
    return target;
}

struct target *target_open(struct file_cache *files, pid_t pid)
{
    struct target *target = target_new(files, arch_host(), pid, (struct remote){0}, OWN_ROOT);

    target->is_live = true;
    target->is_fed = false;
    target_refresh(target, pid);
    return target;
}

struct target *target_fork(const struct target *parent, pid_t pid)
{
    struct target *target =
        target_new(parent->files, parent->arch, pid, (struct remote){0}, root_copy(parent->root));

    target->is_live = parent->is_live || parent->has_ended;
    target->is_fed = parent->is_fed;
    target->program_inode = parent->program_inode;
    target->files_mapped = parent->files_mapped;
    for (uint32_t i = 0; i < parent->mappings.count; i++)
        mappings_insert(&target->mappings, &parent->mappings.items[i]);
    target_visit(target, pid);
    return target;
}

void target_free(struct target *target)
{
    if (!target)
        return;
    mappings_free(&target->mappings);
    mappings_free(&target->former);
    root_close(target->root);
    free(target);
}

void target_follow_events(struct target *target)
{
    target->is_fed = true;
}

/* A container's first process changes its root and then runs its program. */
void target_exec(struct target *target)
{
    mappings_free(&target->former);
    if (target->is_fed)
        mappings_free(&target->mappings);
    target->program_inode = 0;
    target_visit(target, target->pid);
    if (!target->is_fed)
        target_refresh(target, target->pid);
    else if (target->is_live)
        mapped_file_update_root(&target->root, target->pid);
}

/* The kernel maps the program first. */
void target_map(struct target *target, const struct mapping *mapping)
{
    mappings_insert(&target->mappings,
                    &(struct mapping){mapping->start, mapping->end, mapping->offset,
                                      mapping->device, mapping->inode, mapping->header,
                                      .path = mapping->path});
    target->files_mapped += mapping->inode != 0;
    if (target->program_inode == 0)
        target->program_inode = mapping->inode;
}

void target_end(struct target *target)
{
    target->has_ended = target->has_ended || target->is_live;
    target->is_live = false;
    target->remote = (struct remote){0};
}

void target_visit(struct target *target, pid_t tid)
{
    if (!target->is_live)
        return;
    target->remote.tid = tid;
    target->now = units_now();
}

static int64_t own_cpu_time(void)
{
    struct timespec time = {0};

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

static void refresh_within_budget(struct target *target)
{
    if (!target->is_live || target->refreshes_paid_until > target->now + REFRESH_BURST)
        return;
    if (target->refreshes_paid_until < target->now)
        target->refreshes_paid_until = target->now;

    const int64_t before = own_cpu_time();
    target_refresh(target, target->remote.tid);
    target->refreshes_paid_until += (own_cpu_time() - before) * REFRESH_SHARE;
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

struct binary *target_resolve(struct target *target, struct mapping *mapping)
{
    if (mapping->is_resolved)
        return mapping->binary;
    mapping->is_resolved = true;
    file_cache_resolve(target->files, mapping, &target->remote, target->root);
    if (mapping->binary && !find_bias(mapping, binary_image(mapping->binary)))
        mapping->binary = NULL;
    return mapping->binary;
}

static bool is_stale(const struct target *target, struct mapping *mapping)
{
    if (target->is_fed || !target->is_live || mapping->inode == 0 ||
        target->now - mapping->checked_at < CHECK_PERIOD)
        return false;
    mapping->checked_at = target->now;
    return mappings_has_changed(mapping, target->remote.tid);
}

const struct mapping *target_find(struct target *target, uint64_t address, bool is_expected)
{
    struct mapping *mapping = mappings_find(&target->mappings, address);

    if (mapping ? is_stale(target, mapping) : is_expected) {
        refresh_within_budget(target);
        mapping = mappings_find(&target->mappings, address);
    }
    if (!mapping && is_expected && target->now < target->former_until)
        mapping = mappings_find(&target->former, address);
    if (mapping)
        target_resolve(target, mapping);
    return mapping;
}

const struct mapping *target_program(struct target *target)
{
    for (uint32_t i = 0; i < target->mappings.count; i++) {
        struct mapping *mapping = &target->mappings.items[i];

        if (mapping->inode != 0 && (uint32_t)mapping->inode == (uint32_t)target->program_inode &&
            target_resolve(target, mapping))
            return mapping;
    }
    return NULL;
}

const struct mapping *target_library(struct target *target, const char *prefix)
{
    for (uint32_t i = 0; i < target->mappings.count; i++) {
        struct mapping *mapping = &target->mappings.items[i];

        if (span_starts_with(span_basename(span_of(mapping->path)), prefix) &&
            target_resolve(target, mapping))
            return mapping;
    }
    return NULL;
}

uint64_t target_export(const struct mapping *mapping, const char *name)
{
    const uint64_t address =
        mapping && mapping->binary ? symtab_find_export(binary_image(mapping->binary), name) : 0;

    return address != 0 ? address + mapping->bias : 0;
}

/* A file's variables come after its code. */
bool target_name_data(struct target *target, uint64_t address, struct buffer *name)
{
    const uint32_t count = RANGES_UP_TO(&target->mappings, address);

    if (count == 0)
        return false;

    struct mapping *mapping = &target->mappings.items[count - 1];
    struct binary *binary = target_resolve(target, mapping);

    return binary && image_covers(binary_image(binary), address - mapping->bias) &&
           symtab_name_variable(binary_symbols(binary), address - mapping->bias, name);
}
