#include "import/build/call_stream.h"

#include "import/build/open_calls.h"
#include "import/build/sample_cache.h"

#include <sys/param.h>

struct call_thread {
    struct open_calls open; /* tagged with their stacks */
    thread_id id;
    int64_t now, last_given;
    bool just_entered;
};

struct call_stream {
    struct import *import;
    metric_id metric;
    enum call_stream_output output;
    bool totals_only;
    ARRAY(struct call_thread) threads;
    struct sample_cache totals;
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
    return calls;
}

void call_stream_free(struct call_stream *calls)
{
    if (!calls)
        return;
    for (uint32_t number = 0; number < calls->threads.count; number++)
        open_calls_free(&calls->threads.items[number].open);
    ARRAY_FREE(&calls->threads);
    sample_cache_free(&calls->totals);
    free(calls);
}

uint32_t call_stream_add_thread(struct call_stream *calls, thread_id id)
{
    ARRAY_PUSH(&calls->threads, (struct call_thread){.id = id});
    return calls->threads.count - 1;
}

/* Asynchronous tracks share a thread and overlap, so merged samples can outlast the trace. */
static void add_sample(const struct call_stream *calls, struct sample *sample)
{
    struct profile *profile = calls->import->profile;
    const int64_t weight = sample->length;

    if (calls->totals_only && sample->start != NO_TIME)
        sample->length = MIN(weight, profile->end - sample->start);
    profile_add_weight(profile, profile_add_sample(profile, sample), calls->metric, weight);
}

/* For totals, a call gives all its own time at once, as it ends. */
static void add_own_time(struct call_stream *calls, const struct call_thread *thread,
                         const struct open_call *call)
{
    struct profile *profile = calls->import->profile;
    struct sample sample = {.start = calls->output == CALLS_WEIGHTS ? NO_TIME : call->start,
                            .length = call->own_time,
                            .stack = call->tag,
                            .thread = thread->id};

    if (sample.length == 0 ||
        (sample.start != NO_TIME &&
         !profile_cover(profile, thread->id, call->start, thread->now - call->start)))
        return;
    if (sample_cache_swap(&calls->totals, &sample))
        add_sample(calls, &sample);
}

/* The thread, with the time until now given to its stack. */
static inline struct call_thread *advance(struct call_stream *calls, uint32_t number, int64_t time)
{
    struct call_thread *thread = &calls->threads.items[number];
    const int64_t passed = time - thread->now;

    if (time < thread->last_given)
        notes_count(&calls->import->profile->notes, NOTE_TIME_BACKWARDS, 1);
    if (passed > 0 && thread->open.count > 0) {
        struct open_call *call = &ARRAY_LAST(&thread->open);
        if (calls->totals_only)
            call->own_time += passed;
        else
            add_sample(calls,
                       &(struct sample){thread->now, passed, call->tag, .thread = thread->id});
    }
    thread->last_given = time;
    thread->now = MAX(thread->now, time);
    return thread;
}

void call_stream_enter(struct call_stream *calls, uint32_t number, int64_t time, frame_id frame)
{
    struct call_thread *thread = advance(calls, number, time);
    const stack_id caller = thread->open.count ? ARRAY_LAST(&thread->open).tag : EMPTY_STACK;

    calls->too_deep |= thread->open.count == LIMIT_STACK_DEPTH;
    if (calls->too_deep)
        return;

    const stack_id stack = profile_stack(calls->import->profile, caller, frame);
    sample_cache_prefetch(&calls->totals, &(struct sample){.stack = stack, .thread = thread->id});
    ARRAY_PUSH(&thread->open, (struct open_call){thread->now, frame, .tag = stack});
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
            .stack = call.tag,
            .thread = thread->id,
            .depth = thread->open.count,
            .terminal = thread->just_entered,
        };

        thread->just_entered = false;
        add_own_time(calls, thread, &call);
        if (calls->output == CALLS_SLICES)
            reader_add_slice(calls->import, &slice);
    }
}

void call_stream_extend(struct call_stream *calls, uint32_t number, int64_t time)
{
    if (time > calls->threads.items[number].now)
        advance(calls, number, time);
}

bool call_stream_finish(struct call_stream *calls)
{
    for (uint32_t number = 0; number < calls->threads.count; number++) {
        const struct call_thread *thread = &calls->threads.items[number];

        open_calls_note_unfinished(&thread->open, calls->import->profile);
        for (uint32_t i = 0; i < thread->open.count; i++)
            add_own_time(calls, thread, &thread->open.items[i]);
    }
    for (struct sample sample; sample_cache_drain(&calls->totals, &sample);)
        add_sample(calls, &sample);
    return !calls->too_deep || reader_check_depth(calls->import, LIMIT_STACK_DEPTH + 1);
}
