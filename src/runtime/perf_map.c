/*
 * Any JIT compiler may name its code in /tmp/perf-PID.map. It may write a line some time after
 * the code has run, so a frame is named by the map as it is when the stack is named.
 */
#include "runtime/runtime.h"

#include "base/units.h"
#include "symbols/perf_map.h"
#include "symbols/root.h"
#include "target/identity.h"

#include <sys/stat.h>
#include <unistd.h>

#define UPDATE_PERIOD (2 * NS_PER_MS)

enum { CLOCK_SLACK_SECONDS = 2 };

struct jit {
    /* Set when the process is first seen in generated code. */
    char *path;
    int root;
    struct identity identity;

    /* Only the naming thread uses the rest. */
    int descriptor; /* -1 until the file appears */
    int64_t updated_at;
    struct perf_map map;
};

static enum runtime_probe probe(struct target *target, void **state, struct error *error)
{
    struct jit *jit = memory_zeroed(1, sizeof *jit);

    (void)target;
    (void)error;
    jit->root = OWN_ROOT;
    jit->descriptor = -1;
    *state = jit;
    return RUNTIME_FOUND;
}

static void free_jit(void *state)
{
    struct jit *jit = state;

    if (jit->descriptor >= 0)
        close(jit->descriptor);
    root_close(jit->root);
    perf_map_free(&jit->map);
    free(jit->path);
    free(jit);
}

static void merge_frames(void *state, struct merge *merge)
{
    struct jit *jit = state;

    for (uint32_t i = 0; i < merge->frames.count; i++) {
        struct merged_frame *frame = &merge->frames.items[i];

        if (frame->type != MERGED_NATIVE || frame->native.location != GENERATED_LOCATION)
            continue;
        if (!jit->path) {
            identity_read(merge->target->pid, &jit->identity);
            jit->path = memory_format("/tmp/perf-%d.map", jit->identity.inner_id);
            jit->root = root_copy(merge->target->root);
        }
        frame->type = MERGED_DEFERRED;
        frame->key = frame->native.pc - !frame->native.is_interrupted;
    }
}

/* The file may be a stranger's, or left by an earlier process with the same id. */
static bool is_its_own(const struct jit *jit, int descriptor)
{
    struct stat status;

    return fstat(descriptor, &status) == 0 &&
           (status.st_uid == jit->identity.user || status.st_uid == 0) &&
           status.st_mtime + CLOCK_SLACK_SECONDS >= jit->identity.started_at;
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

static stack_id name_frame(void *state, struct profile *profile, stack_id caller, uint64_t address,
                           uint64_t unused)
{
    struct jit *jit = state;
    struct frame_info frame = {.name = span_of(NAME_UNKNOWN)};

    (void)unused;
    if (units_now() - jit->updated_at >= UPDATE_PERIOD)
        update(jit);

    const char *name = perf_map_find(&jit->map, address);
    if (name) {
        frame.name = span_of(name);
        frame.kind = FRAME_JIT;
        frame.module = profile_module_named(profile, span_of(jit->path));
    }
    return profile_stack(profile, caller, profile_frame(profile, &frame));
}

const struct runtime perf_map_runtime = {
    .title = "perf map",
    .probe = probe,
    .free = free_jit,
    .merge = merge_frames,
    .name = name_frame,
};
