#include "import/perf_script/perf_deferred.h"

/* The multiplier spreads cookies far enough apart to leave room for any tid. */
static uint32_t *last_of(struct perf_deferred *deferred, int64_t tid, uint64_t cookie)
{
    return map_slot(&deferred->last_of_cookie, cookie * 0x9e3779b97f4a7c15U + (uint64_t)tid);
}

void perf_deferred_hold(struct perf_deferred *deferred, int64_t tid, uint64_t cookie,
                        const struct perf_sample *sample)
{
    uint32_t *last = last_of(deferred, tid, cookie);

    ARRAY_PUSH(&deferred->waiting, (struct perf_waiting){*sample, *last, false});
    *last = deferred->waiting.count - 1;
}

static void add_under(struct perf_deferred *deferred, struct profile *profile,
                      struct perf_waiting *waiting, stack_id stack)
{
    trie_path(&profile->stacks, waiting->held.sample.stack, &deferred->frames);
    for (uint32_t i = 0; i < deferred->frames.count; i++)
        stack = profile_stack(profile, stack, deferred->frames.items[i]);
    waiting->held.sample.stack = stack;
    waiting->done = true;
    perf_sample_add(profile, &waiting->held);
}

void perf_deferred_release(struct perf_deferred *deferred, struct profile *profile, int64_t tid,
                           uint64_t cookie, stack_id user)
{
    uint32_t *last = last_of(deferred, tid, cookie);

    for (; *last != NO_INDEX; *last = deferred->waiting.items[*last].previous)
        add_under(deferred, profile, &deferred->waiting.items[*last], user);
}

void perf_deferred_finish(struct perf_deferred *deferred, struct profile *profile)
{
    for (uint32_t i = 0; i < deferred->waiting.count; i++)
        if (!deferred->waiting.items[i].done)
            add_under(deferred, profile, &deferred->waiting.items[i],
                      profile_call(profile, EMPTY_STACK, span_of(NAME_TRUNCATED), FRAME_USER));
    ARRAY_FREE(&deferred->waiting);
    map_free(&deferred->last_of_cookie);
    ARRAY_FREE(&deferred->frames);
}
