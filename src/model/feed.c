#include "model/feed.h"

#include "base/i18n.h"
#include "model/coarsen.h"
#include "model/merge.h"

#include <errno.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { QUEUE_BUDGET = 50000, QUEUE_STACKS = 16000 };

struct feed {
    pthread_mutex_t mutex;
    struct profile *queue;
    struct merger in, out;
    struct coarsener coarsener;
    int ready;
    bool closed;
};

struct feed *feed_new(struct error *error)
{
    const int ready = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

    if (ready < 0) {
        error_format(error, _("cannot make an event descriptor: %s"), strerror(errno));
        return NULL;
    }
    struct feed *feed = memory_zeroed(1, sizeof *feed);
    pthread_mutex_init(&feed->mutex, NULL);
    feed->queue = profile_new();
    feed->in.into = feed->queue;
    feed->out.from = feed->queue;
    feed->coarsener.budget = QUEUE_BUDGET;
    feed->ready = ready;
    return feed;
}

void feed_free(struct feed *feed)
{
    if (!feed)
        return;
    merger_free(&feed->in);
    merger_free(&feed->out);
    profile_free(feed->queue);
    pthread_mutex_destroy(&feed->mutex);
    close(feed->ready);
    free(feed);
}

void feed_put(struct feed *feed, const struct profile *batch)
{
    pthread_mutex_lock(&feed->mutex);
    feed->in.from = batch;
    merger_copy_all(&feed->in);
    coarsen(&feed->coarsener, feed->queue);
    eventfd_write(feed->ready, 1);
    pthread_mutex_unlock(&feed->mutex);
}

void feed_close(struct feed *feed)
{
    pthread_mutex_lock(&feed->mutex);
    feed->closed = true;
    eventfd_write(feed->ready, 1);
    pthread_mutex_unlock(&feed->mutex);
}

int feed_descriptor(const struct feed *feed)
{
    return feed->ready;
}

/* An empty queue needs none of the stacks that have passed through it, nor what refers to them. */
static void forget_stacks(struct feed *feed)
{
    struct profile *queue = feed->queue;

    trie_free(&queue->stacks);
    trie_init(&queue->stacks);
    queue->contexts.count = queue->locks.deadlocks.count = 0;
    hash_free(&queue->context_index);
    hash_free(&queue->locks.deadlock_index);
    profile_context(queue, &(struct context){0});
    ARRAY_FREE(&feed->in.stacks);
    ARRAY_FREE(&feed->in.contexts);
    ARRAY_FREE(&feed->out.stacks);
    ARRAY_FREE(&feed->out.contexts);
}

bool feed_take(struct feed *feed, struct profile *profile)
{
    eventfd_t puts;

    pthread_mutex_lock(&feed->mutex);
    const bool open = !feed->closed;
    if (open)
        eventfd_read(feed->ready, &puts);
    if (feed->queue->start != NO_TIME && feed->queue->start < profile->restarted_at)
        profile_forget_before(feed->queue, profile->restarted_at);
    feed->out.into = profile;
    merger_copy_all(&feed->out);
    profile_clear_samples(feed->queue);
    notes_clear(&feed->queue->notes);
    if (feed->queue->stacks.nodes.count > QUEUE_STACKS)
        forget_stacks(feed);
    feed->coarsener.left = feed->coarsener.readings_left = 0;
    pthread_mutex_unlock(&feed->mutex);
    return open;
}
