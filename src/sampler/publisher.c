#include "sampler/publisher.h"

#include "model/merge.h"
#include "sampler/namer.h"
#include "sampler/survey.h"

#include <poll.h>

/* How long a batch waits for debug information. The last one has no later chance. */
#define NAMING_WAIT (500 * NS_PER_MS)
#define LAST_NAMING_WAIT (3 * NS_PER_SECOND)

struct naming {
    struct namer *namer;
    struct merger merger; /* from the raw profile into the named one */
    struct index_list unnamed;
    int64_t deadline;
};

static stack_id add_call(struct naming *naming, stack_id caller, frame_id raw)
{
    struct merger *merger = &naming->merger;
    const struct frame *frame = &merger->from->frames.items[raw];

    if (frame->address == 0)
        return profile_stack(merger->into, caller, merger_frame(merger, raw));
    if (frame->kind == FRAME_KERNEL)
        return namer_call_kernel(naming->namer, caller, frame->address);
    return namer_call(naming->namer, caller, survey_site_of(frame), naming->deadline);
}

/* Tells the merger what a raw stack becomes, so that it copies no site. */
static void name_stack(struct naming *naming, stack_id stack)
{
    struct merger *merger = &naming->merger;
    const struct trie_node *nodes = merger->from->stacks.nodes.items;

    for (; merger->stacks.items[stack] == 0; stack = nodes[stack].parent)
        ARRAY_PUSH(&naming->unnamed, stack);

    stack_id named = merger->stacks.items[stack] - 1;
    while (naming->unnamed.count) {

        stack = naming->unnamed.items[--naming->unnamed.count];
        named = add_call(naming, named, nodes[stack].key);
        merger->stacks.items[stack] = named + 1;
    }
}

/* Each batch is named afresh, as a JIT's names and late debug information change the answer. */
static void name_batch(struct naming *naming, int64_t wait)
{
    const struct profile *raw = naming->merger.from;
    struct index_list *copies = &naming->merger.stacks;

    naming->deadline = units_now() + wait;
    copies->count = 0;
    ARRAY_EXTEND(copies, raw->stacks.nodes.count);
    copies->items[EMPTY_STACK] = EMPTY_STACK + 1;
    for (sample_id id = 0; id < raw->samples.count; id++) {
        const struct sample *sample = &raw->samples.items[id];
        name_stack(naming, sample->stack);
        name_stack(naming, raw->contexts.items[sample->context].holder_stack);
    }
    for (uint32_t link = 0; link < raw->locks.deadlocks.count; link++)
        name_stack(naming, raw->locks.deadlocks.items[link].stack);
    merger_copy_all(&naming->merger);
}

static void publish(const struct publisher *publisher, struct profile *named)
{
    for (size_t i = 0; i < publisher->feed_count; i++)
        feed_put(publisher->feeds[i], named);
}

static void forget_batch(struct profile *profile)
{
    profile_clear_samples(profile);
    notes_clear(&profile->notes);
}

void *publisher_run(void *argument)
{
    const struct publisher *publisher = argument;
    struct profile *raw = profile_new(), *named = profile_new();
    struct naming naming = {.namer = namer_new(publisher->images, named),
                            .merger = {.into = named, .from = raw}};

    for (bool open = true; open;) {
        poll(&(struct pollfd){.fd = feed_descriptor(publisher->batches), .events = POLLIN}, 1, -1);
        open = feed_take(publisher->batches, raw);
        name_batch(&naming, open ? NAMING_WAIT : LAST_NAMING_WAIT);
        publish(publisher, named);
        forget_batch(raw);
        forget_batch(named);
    }
    for (size_t i = 0; i < publisher->feed_count; i++)
        feed_close(publisher->feeds[i]);
    merger_free(&naming.merger);
    namer_free(naming.namer);
    ARRAY_FREE(&naming.unnamed);
    profile_free(named);
    profile_free(raw);
    return NULL;
}
