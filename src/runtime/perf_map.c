/*
 * Any JIT compiler may name its code in /tmp/perf-PID.map. It may use an address again, so a frame
 * is named at once if it can be. But it may also write a line long after the code has run, and a
 * large map is slow to read, so the other frames are left for the naming thread.
 */
#include "runtime/runtime.h"

#include "base/units.h"
#include "runtime/symbol_name.h"
#include "symbols/perf_map.h"

#include <pthread.h>
#include <unistd.h>

#define UPDATE_PERIOD (2 * NS_PER_MS)

/* Files get their times from a clock that lags by a tick. */
#define CLOCK_SLACK (20 * NS_PER_MS)

enum { QUICK_TO_READ = 1 << 20 };

struct jit {
    /* Set when the process is first seen in generated code. */
    char *path;
    struct root *root;
    struct identity identity;

    pthread_mutex_t lock; /* for the rest */
    int64_t updated_at;
    bool is_behind; /* more was added than can be read quickly */
    struct perf_map map;
};

static enum runtime_probe probe(struct target *target, void **state, struct error *error)
{
    struct jit *jit = memory_zeroed(1, sizeof *jit);

    (void)target;
    (void)error;
    pthread_mutex_init(&jit->lock, NULL);
    *state = jit;
    return RUNTIME_FOUND;
}

static void free_jit(void *state)
{
    struct jit *jit = state;

    pthread_mutex_destroy(&jit->lock);
    root_release(jit->root);
    perf_map_free(&jit->map);
    free(jit->path);
    free(jit);
}

static bool is_trusted(const struct jit *jit, uid_t user)
{
    return user == jit->identity.owner.uid || user == 0 || user == geteuid();
}

/*
 * Anyone may write to /tmp, so the file may be a stranger's, or one that a stranger has linked to.
 * It may also be left by an earlier process with the same id.
 */
static bool is_its_own(const struct jit *jit, const struct stat *file)
{
    struct stat link;

    return root_lstat(jit->root, jit->path, &link) &&
           (S_ISLNK(link.st_mode) ? is_trusted(jit, link.st_uid)
                                  : (link.st_ino == file->st_ino && link.st_nlink == 1)) &&
           (jit->identity.is_any_user || is_trusted(jit, file->st_uid)) &&
           file->st_mtim.tv_sec * NS_PER_SECOND + file->st_mtim.tv_nsec + CLOCK_SLACK >=
               jit->identity.started_at;
}

static void update(struct jit *jit, bool may_take_long)
{
    if (units_now() - jit->updated_at < UPDATE_PERIOD && !(may_take_long && jit->is_behind))
        return;

    const int descriptor = root_open(jit->root, &jit->identity.owner, jit->path);
    struct stat file;

    jit->is_behind = false;
    if (descriptor >= 0 && fstat(descriptor, &file) == 0 && is_its_own(jit, &file)) {
        const bool is_continued = file.st_ino == jit->map.inode && file.st_size >= jit->map.offset;

        jit->is_behind =
            !may_take_long && file.st_size - (is_continued ? jit->map.offset : 0) > QUICK_TO_READ;
        if (!jit->is_behind)
            perf_map_update(&jit->map, descriptor);
    }
    if (descriptor >= 0)
        close(descriptor);
    jit->updated_at = units_now();
}

/* The frame of the code at the address, or NO_INDEX. */
static frame_id find_frame(const struct jit *jit, struct profile *profile, uint64_t address)
{
    const char *name = jit->is_behind ? NULL : perf_map_find(&jit->map, address);

    if (!name)
        return NO_INDEX;
    return symbol_frame(profile, (struct frame_info){
                                     .name = span_of(name),
                                     .kind = FRAME_JIT,
                                     .module = profile_module_named(profile, span_of(jit->path)),
                                 });
}

static void locate_map(struct jit *jit, struct target *target)
{
    target_identify(target);
    jit->identity = target->identity;
    jit->root = root_retain(target->root);
    jit->path = memory_format("/tmp/perf-%d.map", jit->identity.inner_id);
    if (target_is_recorded(target))
        update(jit, true);
}

bool perf_map_is_present(struct target *target)
{
    struct jit jit = {0};
    struct stat file;

    locate_map(&jit, target);

    const int descriptor = root_open(jit.root, &jit.identity.owner, jit.path);
    const bool is_present =
        descriptor >= 0 && fstat(descriptor, &file) == 0 && is_its_own(&jit, &file);

    if (descriptor >= 0)
        close(descriptor);
    root_release(jit.root);
    free(jit.path);
    return is_present;
}

static void merge_frames(void *state, struct merge *merge)
{
    struct jit *jit = state;

    for (uint32_t i = 0; i < merge->frames.count; i++) {
        struct merged_frame *frame = &merge->frames.items[i];

        if (frame->type != MERGED_NATIVE || frame->native.location != GENERATED_LOCATION)
            continue;
        if (!jit->path)
            locate_map(jit, merge->target);
        frame->key = frame->native.pc - !frame->native.is_interrupted;
        if (target_is_recorded(merge->target)) {
            frame->frame = find_frame(jit, merge->raw, frame->key);
            frame->type = frame->frame == NO_INDEX ? MERGED_NATIVE : MERGED_NAMED;
            continue;
        }
        frame->frame = NO_INDEX;
        if (pthread_mutex_trylock(&jit->lock) == 0) {
            update(jit, false);
            frame->frame = find_frame(jit, merge->raw, frame->key);
            pthread_mutex_unlock(&jit->lock);
        }
        frame->type = frame->frame == NO_INDEX ? MERGED_DEFERRED : MERGED_NAMED;
    }
}

static stack_id name_frame(void *state, struct profile *profile, stack_id caller, uint64_t address,
                           uint64_t unused)
{
    struct jit *jit = state;

    (void)unused;
    pthread_mutex_lock(&jit->lock);
    update(jit, true);

    const frame_id frame = find_frame(jit, profile, address);
    pthread_mutex_unlock(&jit->lock);
    if (frame == NO_INDEX)
        return profile_call(profile, caller, span_of(NAME_UNKNOWN), FRAME_USER);
    return profile_stack(profile, caller, frame);
}

const struct runtime perf_map_runtime = {
    .probe = probe,
    .free = free_jit,
    .merge = merge_frames,
    .name = name_frame,
};
