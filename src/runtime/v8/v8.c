/* JavaScript on Node: finding V8, in the program or in libnode. */
#include "runtime/v8/frames.h"

#include "base/i18n.h"
#include "base/units.h"

#include <elf.h>
#include <sys/param.h>

/* Node makes its perf map as it starts, so that is looked for often at first. */
#define PERF_MAP_FIRST_PERIOD (2 * NS_PER_MS)
#define PERF_MAP_PERIOD NS_PER_SECOND

enum { MAX_CACHED_BYTES = 64 << 20, MAX_FAILURES = 32 };

struct v8 {
    struct js_code_cache cache;
    uint32_t failures; /* stacks in a row in which no function could be named */
    bool has_perf_map;
    int64_t perf_map_due, perf_map_period;
};

static bool read_layout(const struct target *target, const struct mapping *library,
                        struct v8_layout *layout, struct error *error)
{
    if (target->arch->machine != EM_X86_64)
        return FAIL(error, _("JavaScript functions are not shown: tprof reads V8 only on x86-64. "
                             "Start Node with --perf-basic-prof."));
    return v8_layout_read(layout, library, error);
}

static enum runtime_probe probe(struct target *target, void **state, struct error *error)
{
    const struct mapping *library = target_library(target, "libnode.so");
    struct v8_layout layout;

    if (!library)
        library = target_program(target);
    if (target_export(library, "v8dbg_HeapObjectTag") == 0)
        return RUNTIME_ABSENT;
    if (!read_layout(target, library, &layout, error))
        return perf_map_is_present(target) ? RUNTIME_ABSENT : RUNTIME_UNREADABLE;

    struct v8 *v8 = memory_zeroed(1, sizeof *v8);
    v8->cache.functions.heap.layout = layout;
    v8->cache.library = library->binary;
    *state = v8;
    return RUNTIME_FOUND;
}

static void free_v8(void *state)
{
    js_code_clear(&((struct v8 *)state)->cache);
    free(state);
}

static void merge_frames(void *state, struct merge *merge)
{
    struct v8 *v8 = state;
    struct js_code_cache *cache = &v8->cache;

    if (!v8->has_perf_map && merge->target->now >= v8->perf_map_due) {
        v8->has_perf_map = perf_map_is_present(merge->target);
        v8->perf_map_period = MIN(v8->perf_map_period + PERF_MAP_FIRST_PERIOD, PERF_MAP_PERIOD);
        v8->perf_map_due = merge->target->now + v8->perf_map_period;
    }
    cache->functions.heap.remote = &merge->target->remote;
    cache->functions.profile = merge->raw;
    if (v8_merge_frames(cache, merge, v8->has_perf_map))
        v8->failures = 0;
    else if (merge_has_memory(merge) && ++v8->failures == MAX_FAILURES)
        notes_add(&merge->raw->notes, NOTE_REMARK, "%s",
                  _("JavaScript functions are not shown: Node's memory is not laid out as tprof "
                    "expects. Start it with --perf-basic-prof."));
    if (cache->functions.bytes > MAX_CACHED_BYTES)
        js_code_clear(cache);
}

const struct runtime v8_runtime = {
    .probe = probe,
    .free = free_v8,
    .merge = merge_frames,
};
