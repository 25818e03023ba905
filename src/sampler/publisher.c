#include "sampler/publisher.h"

#include "base/units.h"
#include "unwind/namer.h"

#include <poll.h>

/* How long a batch waits for debug information. The last one has no later chance. */
#define NAMING_WAIT (500 * NS_PER_MS)
#define LAST_NAMING_WAIT (3 * NS_PER_SECOND)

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
    struct namer *namer = namer_new(publisher->raw_frames, raw, named);

    for (bool open = true; open;) {
        poll(&(struct pollfd){.fd = feed_descriptor(publisher->batches), .events = POLLIN}, 1, -1);
        open = feed_take(publisher->batches, raw);
        namer_copy_all(namer, units_now() + (open ? NAMING_WAIT : LAST_NAMING_WAIT));
        publish(publisher, named);
        forget_batch(raw);
        forget_batch(named);
    }
    for (size_t i = 0; i < publisher->feed_count; i++)
        feed_close(publisher->feeds[i]);
    namer_free(namer);
    profile_free(named);
    profile_free(raw);
    return NULL;
}
