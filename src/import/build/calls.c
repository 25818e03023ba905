#include "import/build/calls.h"

#include "base/map.h"

#include <sys/param.h>

/* A stack of one thread. */
struct path {
    int64_t weight; /* not yet in the profile */
    stack_id stack;
    uint32_t strand;
};

struct open_call {
    int64_t start;
    uint32_t path;
    frame_id frame;
};

struct strand {
    ARRAY(struct open_call) open;
    thread_id thread;
    uint32_t root;    /* the path of its empty stack */
    uint32_t tallied; /* how many of the open calls are in `times_open` */
    int64_t first, now, last_given;
    bool just_entered;
};

struct calls {
    struct import *import;
    metric_id metric;
    bool is_time, totals_only;
    ARRAY(struct strand) strands;
    struct trie trie;         /* keys are a strand, and then frames */
    ARRAY(struct path) paths; /* by node */
    struct map times_open;    /* by strand and function */
    bool too_deep;
};

struct calls *calls_new(struct import *import, metric_id metric, bool is_time)
{
    struct calls *calls = memory_zeroed(1, sizeof *calls);

    calls->import = import;
    calls->metric = metric;
    calls->is_time = is_time;
    calls->totals_only = !is_time || import->options->totals_only;
    trie_init(&calls->trie);
    ARRAY_EXTEND(&calls->paths, 1);
    return calls;
}

void calls_free(struct calls *calls)
{
    if (!calls)
        return;
    for (uint32_t number = 0; number < calls->strands.count; number++)
        ARRAY_FREE(&calls->strands.items[number].open);
    ARRAY_FREE(&calls->strands);
    trie_free(&calls->trie);
    ARRAY_FREE(&calls->paths);
    map_free(&calls->times_open);
    free(calls);
}

uint32_t calls_add_thread(struct calls *calls, thread_id thread)
{
    const uint32_t number = calls->strands.count;
    const uint32_t root = trie_child(&calls->trie, TRIE_ROOT, number);

    ARRAY_PUSH(&calls->paths, (struct path){.strand = number});
    ARRAY_PUSH(&calls->strands,
               (struct strand){.thread = thread, .root = root, .first = INT64_MAX});
    return number;
}

static void add_sample(const struct calls *calls, const struct path *path, int64_t start,
                       int64_t length, int64_t weight)
{
    struct profile *profile = calls->import->profile;
    const struct sample sample = {.start = start,
                                  .length = length,
                                  .stack = path->stack,
                                  .thread = calls->strands.items[path->strand].thread};

    profile_add_weight(profile, profile_add_sample(profile, &sample), calls->metric, weight);
}

/* The thread's strand, with the time until now given to its stack. */
static inline struct strand *advance(struct calls *calls, uint32_t number, int64_t time)
{
    struct strand *strand = &calls->strands.items[number];
    const int64_t passed = time - strand->now;

    if (time < strand->last_given)
        notes_count(&calls->import->profile->notes, NOTE_TIME_BACKWARDS, 1);
    if (passed > 0 && strand->open.count > 0) {
        struct path *path = &calls->paths.items[ARRAY_LAST(&strand->open).path];
        if (calls->totals_only)
            path->weight += passed;
        else
            add_sample(calls, path, strand->now, passed, passed);
    }
    strand->last_given = time;
    strand->first = MIN(strand->first, time);
    strand->now = MAX(strand->now, time);
    return strand;
}

void calls_enter(struct calls *calls, uint32_t number, int64_t time, frame_id frame)
{
    struct strand *strand = advance(calls, number, time);
    const uint32_t caller = strand->open.count ? ARRAY_LAST(&strand->open).path : strand->root;

    calls->too_deep |= strand->open.count == LIMIT_STACK_DEPTH;
    if (calls->too_deep)
        return;

    const uint32_t path = trie_child(&calls->trie, caller, frame);
    if (path == calls->paths.count) {
        const stack_id stack =
            profile_stack(calls->import->profile, calls->paths.items[caller].stack, frame);
        ARRAY_PUSH(&calls->paths, (struct path){.stack = stack, .strand = number});
    }
    ARRAY_PUSH(&strand->open, (struct open_call){strand->now, path, frame});
    strand->just_entered = true;
}

static function_id function_of(const struct calls *calls, frame_id frame)
{
    return calls->import->profile->frames.items[frame].function;
}

static uint32_t *times_open(struct calls *calls, uint32_t number, frame_id frame)
{
    uint32_t *count = map_slot(&calls->times_open, hash_pair(number, function_of(calls, frame)));

    if (*count == NO_INDEX)
        *count = 0;
    return count;
}

/* A sound log never asks, so the open calls are tallied only now, and each only once. */
static bool is_open(struct calls *calls, uint32_t number, frame_id frame)
{
    struct strand *strand = &calls->strands.items[number];

    for (; strand->tallied < strand->open.count; strand->tallied++)
        ++*times_open(calls, number, strand->open.items[strand->tallied].frame);
    return *times_open(calls, number, frame) > 0;
}

static inline void close_call(struct calls *calls, uint32_t number, struct strand *strand)
{
    const struct open_call *call = &strand->open.items[--strand->open.count];
    const struct slice slice = {
        .start = call->start,
        .length = strand->now - call->start,
        .stack = calls->paths.items[call->path].stack,
        .thread = strand->thread,
        .depth = strand->open.count,
        .terminal = strand->just_entered,
    };

    if (strand->tallied > strand->open.count) {
        strand->tallied--;
        --*times_open(calls, number, call->frame);
    }
    strand->just_entered = false;
    if (calls->is_time)
        profile_add_slice(calls->import->profile, &slice);
}

/* Closes the calls above the innermost of the frame's function. False if it is not open. */
static bool unwind_to(struct calls *calls, uint32_t number, frame_id frame)
{
    struct strand *strand = &calls->strands.items[number];
    struct notes *notes = &calls->import->profile->notes;

    if (!is_open(calls, number, frame)) {
        notes_count(notes, NOTE_REPAIRED_CALLS, 1);
        return false;
    }
    while (function_of(calls, ARRAY_LAST(&strand->open).frame) != function_of(calls, frame)) {
        notes_count(notes, NOTE_REPAIRED_CALLS, 1);
        close_call(calls, number, strand);
    }
    return true;
}

void calls_exit(struct calls *calls, uint32_t number, int64_t time, frame_id frame)
{
    struct strand *strand = advance(calls, number, time);

    if ((strand->open.count > 0 && ARRAY_LAST(&strand->open).frame == frame) ||
        unwind_to(calls, number, frame))
        close_call(calls, number, strand);
}

void calls_extend(struct calls *calls, uint32_t number, int64_t time)
{
    if (time > calls->strands.items[number].now)
        advance(calls, number, time);
}

bool calls_finish(struct calls *calls)
{
    for (uint32_t number = 0; number < calls->strands.count; number++)
        notes_count(&calls->import->profile->notes, NOTE_REPAIRED_CALLS,
                    calls->strands.items[number].open.count);
    for (uint32_t i = 0; i < calls->paths.count; i++) {
        const struct path *path = &calls->paths.items[i];
        if (path->weight == 0)
            continue;
        const struct strand *strand = &calls->strands.items[path->strand];
        add_sample(calls, path, calls->is_time ? strand->first : NO_TIME,
                   strand->now - strand->first, path->weight);
    }
    return !calls->too_deep || import_check_depth(calls->import, LIMIT_STACK_DEPTH + 1);
}
