#include "import/build/call_stream.h"

#include "import/build/open_calls.h"

#include <sys/param.h>

/* A stack of one thread. */
struct path {
    int64_t weight; /* not yet in the profile */
    stack_id stack;
    uint32_t thread;
};

struct call_thread {
    struct open_calls open; /* tagged with their paths */
    thread_id id;
    uint32_t root; /* the path of its empty stack */
    int64_t first, now, last_given;
    bool just_entered;
};

struct call_stream {
    struct import *import;
    metric_id metric;
    enum call_stream_output output;
    bool totals_only;
    ARRAY(struct call_thread) threads;
    struct trie trie;         /* keys are a thread, and then frames */
    ARRAY(struct path) paths; /* by node */
    bool too_deep;
};

struct call_stream *call_stream_new(struct import *import, metric_id metric,
                                    enum call_stream_output output)
{
    struct call_stream *calls = memory_zeroed(1, sizeof *calls);

    calls->import = import;
    calls->metric = metric;
    calls->output = output;
    calls->totals_only = output == CALLS_WEIGHTS || import->options->totals_only;
    trie_init(&calls->trie);
    ARRAY_EXTEND(&calls->paths, 1);
    return calls;
}

void call_stream_free(struct call_stream *calls)
{
    if (!calls)
        return;
    for (uint32_t number = 0; number < calls->threads.count; number++)
        open_calls_free(&calls->threads.items[number].open);
    ARRAY_FREE(&calls->threads);
    trie_free(&calls->trie);
    ARRAY_FREE(&calls->paths);
    free(calls);
}

uint32_t call_stream_add_thread(struct call_stream *calls, thread_id id)
{
    const uint32_t number = calls->threads.count;
    const uint32_t root = trie_child(&calls->trie, TRIE_ROOT, number);

    ARRAY_PUSH(&calls->paths, (struct path){.thread = number});
    ARRAY_PUSH(&calls->threads, (struct call_thread){.id = id, .root = root, .first = INT64_MAX});
    return number;
}

static void add_sample(const struct call_stream *calls, const struct path *path, int64_t start,
                       int64_t length, int64_t weight)
{
    struct profile *profile = calls->import->profile;
    const struct sample sample = {.start = start,
                                  .length = length,
                                  .stack = path->stack,
                                  .thread = calls->threads.items[path->thread].id};

    profile_add_weight(profile, profile_add_sample(profile, &sample), calls->metric, weight);
}

/* The thread, with the time until now given to its stack. */
static inline struct call_thread *advance(struct call_stream *calls, uint32_t number, int64_t time)
{
    struct call_thread *thread = &calls->threads.items[number];
    const int64_t passed = time - thread->now;

    if (time < thread->last_given)
        notes_count(&calls->import->profile->notes, NOTE_TIME_BACKWARDS, 1);
    if (passed > 0 && thread->open.count > 0) {
        struct path *path = &calls->paths.items[ARRAY_LAST(&thread->open).tag];
        if (calls->totals_only)
            path->weight += passed;
        else
            add_sample(calls, path, thread->now, passed, passed);
    }
    thread->last_given = time;
    thread->first = MIN(thread->first, time);
    thread->now = MAX(thread->now, time);
    return thread;
}

void call_stream_enter(struct call_stream *calls, uint32_t number, int64_t time, frame_id frame)
{
    struct call_thread *thread = advance(calls, number, time);
    const uint32_t caller = thread->open.count ? ARRAY_LAST(&thread->open).tag : thread->root;

    calls->too_deep |= thread->open.count == LIMIT_STACK_DEPTH;
    if (calls->too_deep)
        return;

    const uint32_t path = trie_child(&calls->trie, caller, frame);
    if (path == calls->paths.count) {
        const stack_id stack =
            profile_stack(calls->import->profile, calls->paths.items[caller].stack, frame);
        ARRAY_PUSH(&calls->paths, (struct path){.stack = stack, .thread = number});
    }
    ARRAY_PUSH(&thread->open, (struct open_call){thread->now, frame, path});
    thread->just_entered = true;
}

void call_stream_exit(struct call_stream *calls, uint32_t number, int64_t time, frame_id frame)
{
    struct profile *profile = calls->import->profile;
    struct call_thread *thread = advance(calls, number, time);

    for (uint32_t ended = open_calls_ended_by(&thread->open, profile, frame); ended > 0; ended--) {
        const struct open_call call = open_calls_pop(&thread->open, profile);
        const struct slice slice = {
            .start = call.start,
            .length = thread->now - call.start,
            .stack = calls->paths.items[call.tag].stack,
            .thread = thread->id,
            .depth = thread->open.count,
            .terminal = thread->just_entered,
        };

        thread->just_entered = false;
        if (calls->output == CALLS_SLICES)
            profile_add_slice(profile, &slice);
    }
}

void call_stream_extend(struct call_stream *calls, uint32_t number, int64_t time)
{
    if (time > calls->threads.items[number].now)
        advance(calls, number, time);
}

bool call_stream_finish(struct call_stream *calls)
{
    for (uint32_t number = 0; number < calls->threads.count; number++)
        open_calls_note_unfinished(&calls->threads.items[number].open, calls->import->profile);
    for (uint32_t i = 0; i < calls->paths.count; i++) {
        const struct path *path = &calls->paths.items[i];
        if (path->weight == 0)
            continue;
        const struct call_thread *thread = &calls->threads.items[path->thread];
        add_sample(calls, path, calls->output == CALLS_WEIGHTS ? NO_TIME : thread->first,
                   thread->now - thread->first, path->weight);
    }
    return !calls->too_deep || reader_check_depth(calls->import, LIMIT_STACK_DEPTH + 1);
}
