#include "target/target.h"

#include "base/units.h"
#include "symbols/ranges.h"

#include <errno.h>
#include <stdio.h>
#include <time.h>

/* One library may take the place of another, so a polling target checks what it uses this often. */
#define CHECK_PERIOD (10 * NS_PER_MS)

/* Reading all mappings may cost one part in REFRESH_SHARE of the time, and a burst. */
#define REFRESH_BURST (100 * NS_PER_MS)
enum { REFRESH_SHARE = 50 };

/* The longest that the news of a fork is taken to be on its way. */
#define EVENT_DELAY NS_PER_SECOND

enum { COMPARED_CODE = 256, KNOWN_STALE = -1 /* as the time of a check */ };

struct target *target_new(struct file_cache *files, const struct arch *arch, pid_t pid,
                          struct remote remote, struct root *root)
{
    struct target *target = memory_zeroed(1, sizeof *target);

    *target = (struct target){arch,
                              pid,
                              remote,
                              file_cache_enter_root(files, root),
                              .identity = identity_unknown(pid),
                              .files = files,
                              .follows_events = true};
    return target;
}

struct target *target_open(struct file_cache *files, pid_t pid)
{
    struct target *target = target_new(files, arch_host(), pid, (struct remote){0}, NULL);

    target->is_live = true;
    target->follows_events = false;
    target_refresh(target, pid);
    return target;
}

struct target *target_fork(const struct target *parent, pid_t pid)
{
    struct target *target =
        target_new(parent->files, parent->arch, pid, (struct remote){0}, parent->root);

    target->is_live = parent->is_live;
    target->follows_events = parent->follows_events;
    if (target->is_live)
        target->identity.started_at = time(NULL) * NS_PER_SECOND - EVENT_DELAY;
    target->program_inode = parent->program_inode;
    target->files_mapped = parent->files_mapped;
    mappings_insert_all(&target->mappings, &parent->mappings);
    mappings_insert_all(&target->covered, &parent->covered);
    target_visit(target, pid);
    return target;
}

void target_free(struct target *target)
{
    if (!target)
        return;
    mappings_free(&target->mappings);
    mappings_free(&target->covered);
    ARRAY_FREE(&target->unchecked);
    file_cache_leave_root(target->files, target->root);
    free(target);
}

void target_follow_events(struct target *target)
{
    target->follows_events = true;
}

/* A container's first process changes its root and then runs its program. */
void target_exec(struct target *target)
{
    mappings_free(&target->mappings);
    mappings_free(&target->covered);
    target->program_inode = 0;
    target_visit(target, target->pid);
    if (!target->follows_events)
        target_refresh(target, target->pid);
    else if (target->is_live)
        file_cache_update_root(target->files, &target->root, target->pid);
}

/* The kernel maps the program first. */
void target_map(struct target *target, const struct mapping *mapping)
{
    const struct mapping *old = mappings_find(&target->mappings, mapping->start);

    if (old && mapping_is_file(old) && !mapping_is_file(mapping))
        mappings_insert(&target->covered, old);
    mappings_insert(&target->mappings,
                    &(struct mapping){mapping->start, mapping->end, mapping->offset,
                                      mapping->device, mapping->inode, mapping->path,
                                      .checked_at = target->now});
    target->files_mapped += mapping->inode != 0;
    if (target->program_inode == 0)
        target->program_inode = mapping->inode;
}

void target_visit(struct target *target, pid_t tid)
{
    if (!target->is_live)
        return;
    target->remote.tid = tid;
    target->now = units_now();
}

void target_identify(struct target *target)
{
    if (!target->is_live)
        return;
    identity_read(target->pid, &target->identity);
    file_cache_update_root(target->files, &target->root, target->remote.tid);
}

/* Following the mappings of a running process */

static bool is_same(const struct mapping *a, const struct mapping *b)
{
    return b && a->start == b->start && a->end == b->end && a->offset == b->offset &&
           a->inode == b->inode && a->device == b->device;
}

static uint64_t program_inode(pid_t tid)
{
    char path[32];
    struct stat status;

    snprintf(path, sizeof path, "/proc/%d/exe", tid);
    return stat(path, &status) == 0 ? status.st_ino : 0;
}

/*
 * What is no longer mapped stays until other code takes its place, since samples are unwound a
 * little after they are taken.
 */
void target_refresh(struct target *target, pid_t tid)
{
    struct mappings fresh = {0};

    if (!target->is_live)
        return;
    target_visit(target, tid);
    if (!mappings_read(&fresh, &target->covered, tid))
        file_cache_is_short(target->files);
    for (uint32_t i = 0; i < fresh.count; i++)
        if (!is_same(&fresh.items[i], mappings_find(&target->mappings, fresh.items[i].start)))
            target_map(target, &fresh.items[i]);
    if (fresh.count > 0) {
        target->program_inode = program_inode(tid);
        file_cache_update_root(target->files, &target->root, tid);
    }
    mappings_free(&fresh);
}

static bool refresh_within_budget(struct target *target)
{
    if (target->refreshes_paid_until > target->now + REFRESH_BURST)
        return false;
    if (target->refreshes_paid_until < target->now)
        target->refreshes_paid_until = target->now;

    const int64_t before = units_clock(CLOCK_THREAD_CPUTIME_ID);
    target_refresh(target, target->remote.tid);
    target->refreshes_paid_until += (units_clock(CLOCK_THREAD_CPUTIME_ID) - before) * REFRESH_SHARE;
    return true;
}

/* A file that was written over in place keeps its inode. */
static bool is_rebuilt(const struct mapping *known, const char *build_id)
{
    return known->binary && build_id[0] &&
           strcmp(binary_image(known->binary)->build_id, build_id) != 0;
}

/*
 * Brings the mapping at the address up to date. Without the kernel's query that takes all the
 * mappings; until those can be afforded, a library that has gone is not believed.
 */
static bool check(struct target *target, uint64_t address, const struct mapping *known)
{
    struct mapping_query query;

    switch (mappings_query(&query, target->remote.tid, address)) {
    case QUERY_FOUND:
        if (!is_same(&query.mapping, known) || is_rebuilt(known, query.build_id))
            target_map(target, &query.mapping);
        return true;
    case QUERY_NO_CODE:
        return true;
    case QUERY_FAILED:
        file_cache_is_short(target->files);
        return true;
    case QUERY_UNSUPPORTED:
        break;
    }
    if (target->follows_events || (known && !mappings_has_changed(known, target->remote.tid)))
        return true;
    return refresh_within_budget(target);
}

void target_set_behind(struct target *target, bool is_behind)
{
    target->is_behind = is_behind;
}

void target_catch_up(struct target *target)
{
    for (uint32_t i = 0; i < target->unchecked.count; i++) {
        const uint64_t address = target->unchecked.items[i];
        struct mapping *known = mappings_find(&target->mappings, address);

        if (known && !check(target, address, known))
            known->checked_at = KNOWN_STALE;
    }
    target->unchecked.count = 0;
}

/* Files */

/* The executable segment that the mapping shows a part of, or NULL. */
static const GElf_Phdr *find_bias(struct mapping *mapping, const struct image *image)
{
    for (uint32_t i = 0; i < image->segments.count; i++) {
        const GElf_Phdr *segment = &image->segments.items[i];

        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) &&
            segment->p_offset < mapping->offset + (mapping->end - mapping->start) &&
            mapping->offset < segment->p_offset + segment->p_filesz) {
            mapping->bias = mapping->start - mapping->offset + segment->p_offset - segment->p_vaddr;
            return segment;
        }
    }
    return NULL;
}

static void open_file(struct target *target, struct mapping *mapping)
{
    if (mapping->is_resolved)
        return;
    mapping->is_resolved =
        file_cache_resolve(target->files, mapping, &target->remote, &target->root);
    if (mapping->binary && !find_bias(mapping, binary_image(mapping->binary)))
        mapping->binary = NULL;
}

/*
 * Programs that want huge pages copy their code and map the copy in its place. But a JIT's code
 * may also lie where a library once was, so the bytes must agree. Where they cannot be read, only
 * the program is believed, as that is never unloaded.
 */
static bool is_copy_of(const struct target *target, const struct mapping *mapping,
                       const struct mapping *original)
{
    char in_file[COMPARED_CODE], in_memory[COMPARED_CODE];
    const size_t size = image_read(binary_image(original->binary), mapping->start - original->bias,
                                   in_file, sizeof in_file);

    if (size == 0)
        return false;
    if (!remote_read(&target->remote, mapping->start, in_memory, size))
        return (uint32_t)original->inode == (uint32_t)target->program_inode;
    return memcmp(in_file, in_memory, size) == 0;
}

static void adopt_covered_file(struct target *target, struct mapping *mapping)
{
    struct mapping *original = mappings_find(&target->covered, mapping->start);

    if (!original)
        return;
    open_file(target, original);
    if (original->binary && is_copy_of(target, mapping, original)) {
        mapping->binary = original->binary;
        mapping->file = original->file;
        mapping->bias = original->bias;
    }
}

struct binary *target_resolve(struct target *target, struct mapping *mapping)
{
    if (mapping->is_resolved)
        return mapping->binary;
    open_file(target, mapping);
    if (mapping->is_resolved && !mapping->binary)
        adopt_covered_file(target, mapping);
    return mapping->binary;
}

const struct mapping *target_find(struct target *target, uint64_t address, bool is_expected)
{
    struct mapping *mapping = mappings_find(&target->mappings, address);
    const bool is_due =
        mapping ? !target->follows_events && target->now - mapping->checked_at >= CHECK_PERIOD
                : is_expected;

    if (is_due && mapping && target->is_behind && mapping->checked_at != KNOWN_STALE) {
        ARRAY_PUSH(&target->unchecked, address);
        mapping->checked_at = target->now;
    } else if (is_due && target->is_live) {
        if (!check(target, address, mapping))
            return NULL;
        mapping = mappings_find(&target->mappings, address);
        if (mapping)
            mapping->checked_at = target->now;
    }
    if (mapping && !mapping->is_resolved)
        target_resolve(target, mapping);
    return mapping && mapping->is_resolved ? mapping : NULL;
}

static const struct mapping *find_program(struct target *target, struct mappings *list)
{
    for (uint32_t i = 0; i < list->count; i++) {
        struct mapping *mapping = &list->items[i];

        if (mapping->inode != 0 && (uint32_t)mapping->inode == (uint32_t)target->program_inode &&
            target_resolve(target, mapping))
            return mapping;
    }
    return NULL;
}

const struct mapping *target_program(struct target *target)
{
    const struct mapping *mapping = find_program(target, &target->mappings);

    return mapping ? mapping : find_program(target, &target->covered);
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
    const uint64_t address = mapping && mapping->binary ? binary_export(mapping->binary, name) : 0;

    return address != 0 ? address + mapping->bias : 0;
}

/* A file's variables come after its code, and after what a core file has passed off as code. */
bool target_name_data(struct target *target, uint64_t address, struct buffer *name)
{
    struct mapping *items = target->mappings.items;
    uint32_t count = RANGES_UP_TO(&target->mappings, address);

    if (count == 0)
        return false;
    while (count > 1 && !target_resolve(target, &items[count - 1]) && items[count - 1].inode != 0 &&
           items[count - 2].inode == items[count - 1].inode)
        count--;

    struct mapping *mapping = &items[count - 1];
    struct binary *binary = target_resolve(target, mapping);

    return binary && image_covers(binary_image(binary), address - mapping->bias) &&
           symtab_name_variable(binary_symbols(binary), address - mapping->bias, name);
}
