/* Making a profile, with the first row of each table, and freeing it. */
#include "model/profile.h"

#include "base/units.h"

struct profile *profile_new(void)
{
    struct profile *profile = memory_zeroed(1, sizeof *profile);

    string_pool_init(&profile->strings);
    trie_init(&profile->stacks);
    locks_init(&profile->locks);
    profile_module(profile, &(struct module){0});
    profile_process(profile, &(struct process_row){.pid = NO_TASK});
    profile_wait(profile, &(struct wait){0});
    profile_thread(profile, &(struct thread){.pid = NO_TASK, .tid = NO_TASK});
    profile_label(profile, &(struct label){0});
    profile_context(profile, &(struct context){0});
    profile->clock_hz = NS_PER_SECOND;
    profile->start = profile->end = NO_TIME;
    return profile;
}

void profile_free(struct profile *profile)
{
    if (!profile)
        return;
    for (metric_id metric = 0; metric < profile->metrics.count; metric++)
        ARRAY_FREE(&profile->metrics.items[metric].weights);
    string_pool_free(&profile->strings);
    trie_free(&profile->stacks);
    locks_free(&profile->locks);
    notes_clear(&profile->notes);
    ARRAY_FREE(&profile->functions);
    ARRAY_FREE(&profile->modules);
    ARRAY_FREE(&profile->frames);
    ARRAY_FREE(&profile->processes);
    ARRAY_FREE(&profile->threads);
    ARRAY_FREE(&profile->waits);
    ARRAY_FREE(&profile->readings);
    ARRAY_FREE(&profile->labels);
    ARRAY_FREE(&profile->contexts);
    ARRAY_FREE(&profile->samples);
    ARRAY_FREE(&profile->slices);
    ARRAY_FREE(&profile->metrics);
    ARRAY_FREE(&profile->function_of_name);
    hash_free(&profile->function_index);
    hash_free(&profile->process_index);
    hash_free(&profile->wait_index);
    hash_free(&profile->module_index);
    hash_free(&profile->frame_index);
    hash_free(&profile->thread_index);
    hash_free(&profile->label_index);
    hash_free(&profile->context_index);
    free(profile);
}
