#include "sampler/tasks/collection.h"

#include "arch/host.h"

#include <sched.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

enum { METRIC_WALL_ID, METRIC_CPU_ID, METRIC_OFFCPU_ID };

/* A crowd comes and goes. Its ways of sampling last this long, so that few settlements mix two. */
#define CROWD_SPELL (2 * NS_PER_SECOND)

#define LONGEST_UNCOLLECTED NS_PER_MS

enum { CROWD_TICKS = 3, LARGE_CROWD = 8 /* threads for each CPU */ };

void collection_init(struct collection *collection, unsigned rate, int descriptor_limit)
{
    static const char *const metrics[] = {[METRIC_WALL_ID] = METRIC_WALL,
                                          [METRIC_CPU_ID] = METRIC_CPU,
                                          [METRIC_OFFCPU_ID] = METRIC_OFFCPU};
    cpu_set_t cpus;

    *collection = (struct collection){
        .raw = profile_new(),
        .began = units_now(),
        .period = NS_PER_SECOND / rate,
        .cpus = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? (unsigned)CPU_COUNT(&cpus)
                                                              : (unsigned)CPU_SETSIZE,
        .descriptor_budget = descriptor_limit / 2,
    };
    collection->objects.profile = collection->raw;
    collection->stacks = stack_reader_new(collection->raw);
    memcpy(collection->random, &collection->began, sizeof collection->random);
    for (size_t i = 0; i < COUNT_OF(metrics); i++)
        profile_metric(collection->raw, span_of(metrics[i]), span_of(UNIT_NANOSECONDS));
    collection->raw->default_metric = METRIC_CPU_ID;
}

void collection_free(struct collection *collection)
{
    stack_reader_free(collection->stacks);
    profile_free(collection->raw);
    objects_free(&collection->objects);
    map_free(&collection->kernel_waits);
    map_free(&collection->owners);
    ARRAY_FREE(&collection->charges);
    buffer_free(&collection->bytes);
    buffer_free(&collection->text);
}

void collection_catch_up(struct collection *collection)
{
    if (collection->is_closing ||
        collection_now(collection) - collection->collected_at < LONGEST_UNCOLLECTED)
        return;
    collection->is_catching_up = true;
    collection->collect(collection);
    collection->is_catching_up = false;
}

int64_t collection_jitter(struct collection *collection, int64_t length)
{
    return length - length / 4 + nrand48(collection->random) % MAX(1, length / 2);
}

int collection_keep(const struct collection *collection, int descriptor)
{
    if (descriptor < collection->descriptor_budget)
        return descriptor;
    close(descriptor);
    return -1;
}

uint32_t collection_take_generation(struct collection *collection, pid_t tid)
{
    uint32_t *owners = map_slot(&collection->owners, (uint64_t)tid);

    return *owners = *owners == NO_INDEX ? 0 : *owners + 1;
}

void collection_follow_crowd(struct collection *collection)
{
    collection->crowded_ticks =
        collection_is_crowded(collection) ? collection->crowded_ticks + 1 : 0;
    if (collection->crowded_ticks >= CROWD_TICKS)
        collection->crowd_ends_at = collection->ticked_at + CROWD_SPELL;
}

/* A large one leaves tprof too little CPU to wait for more ticks. */
bool collection_has_crowd(const struct collection *collection)
{
    return collection->ticked_at < collection->crowd_ends_at ||
           collection->threads.running > LARGE_CROWD * collection->cpus;
}

enum pool_source collection_pool_source(const struct collection *collection, bool is_timed)
{
    if (!is_timed)
        return POOL_OF_STOPS;
    return collection->overflowed_at > collection->settled_at ? POOL_OF_SOME_SAMPLES
                                                              : POOL_OF_SAMPLES;
}

stack_id collection_stackless(struct collection *collection, const char *reason)
{
    return profile_call(collection->raw, EMPTY_STACK, span_of(reason), FRAME_USER);
}

stack_id collection_call_system(struct collection *collection, stack_id caller, int64_t number)
{
    const char *known = host_call_name(number);
    char name[64];

    if (known)
        snprintf(name, sizeof name, "sys_%s", known);
    else
        snprintf(name, sizeof name, "sys_%d", (int)number);
    return profile_call(collection->raw, caller, span_of(name), FRAME_KERNEL);
}

/* A thread that was preempted did not wait in the kernel functions that it was seen to work in. */
static stack_id stack_of(struct collection *collection, const struct charge *charge)
{
    const stack_id stack = charge->where.stack;

    if (stack == EMPTY_STACK)
        return collection_stackless(collection, charge->kind == TIME_KERNEL ? NAME_KERNEL_TIME
                                                                            : NAME_UNSAMPLED);
    if (charge->kind != TIME_RUNNABLE || charge->was_asleep)
        return stack;

    const stack_id outside = profile_outside_kernel(collection->raw, stack);
    return outside == EMPTY_STACK ? stack : outside;
}

static context_id context_of(struct profile *raw, const struct charge *charge, bool is_throttled)
{
    static const enum thread_state states[] = {[TIME_CPU] = STATE_RUNNING,
                                               [TIME_KERNEL] = STATE_RUNNING,
                                               [TIME_SLEEP] = STATE_SLEEPING,
                                               [TIME_RUNNABLE] = STATE_RUNNABLE};

    if (charge->kind == TIME_SLEEP && charge->where.context != NO_CONTEXT)
        return charge->where.context;
    return profile_context(
        raw, &(struct context){.state = states[charge->kind], .throttled = is_throttled});
}

static void add_sample(struct collection *collection, const struct charge *charge, thread_id thread,
                       int64_t amount, bool is_throttled)
{
    struct profile *raw = collection->raw;
    const bool is_on_cpu = charge->kind == TIME_CPU || charge->kind == TIME_KERNEL;

    if (amount <= 0)
        return;

    const struct sample sample = {
        .start = charge->where.start,
        .length = charge->where.length,
        .stack = stack_of(collection, charge),
        .thread = charge->where.thread != NO_THREAD ? charge->where.thread : thread,
        .context = context_of(raw, charge, is_throttled),
        .observations = charge->observations,
    };
    const sample_id id = profile_add_sample(raw, &sample);
    profile_add_weight(raw, id, METRIC_WALL_ID, amount);
    profile_add_weight(raw, id, is_on_cpu ? METRIC_CPU_ID : METRIC_OFFCPU_ID, amount);
}

void collection_add_charges(struct collection *collection, thread_id thread, int64_t throttled)
{
    struct charges *charges = &collection->charges;
    int64_t runnable = 0;

    for (uint32_t i = 0; i < charges->count; i++)
        runnable += charges->items[i].kind == TIME_RUNNABLE ? charges->items[i].amount : 0;
    for (uint32_t i = 0; i < charges->count; i++) {
        const struct charge *charge = &charges->items[i];
        const int64_t limited =
            charge->kind == TIME_RUNNABLE
                ? units_scale(charge->amount, MIN(throttled, runnable), runnable)
                : 0;

        add_sample(collection, charge, thread, charge->amount - limited, false);
        add_sample(collection, charge, thread, limited, true);
    }
    charges->count = 0;
}
