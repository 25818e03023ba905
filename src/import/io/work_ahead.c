#include "import/io/work_ahead.h"

#include "base/array.h"
#include "base/interrupt.h"

#include <sched.h>

/* The lock guards what follows it. */
struct work_ahead {
    void (*prepare)(void *context, uint32_t item);
    void *context;
    pthread_t thread;
    bool has_thread;

    pthread_mutex_t lock;
    pthread_cond_t finished;
    uint32_t claimed, count;
    uint32_t with_thread; /* the item that the thread is preparing, or NO_INDEX */
};

unsigned work_ahead_spare_processors(void)
{
    cpu_set_t allowed;

    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (unsigned)CPU_COUNT(&allowed) - 1
                                                               : 0;
}

static void *help(void *context)
{
    struct work_ahead *work = context;

    pthread_mutex_lock(&work->lock);
    while (work->claimed < work->count) {
        const uint32_t item = work->with_thread = work->claimed++;

        pthread_mutex_unlock(&work->lock);
        work->prepare(work->context, item);
        pthread_mutex_lock(&work->lock);
        work->with_thread = NO_INDEX;
        pthread_cond_signal(&work->finished);
    }
    pthread_mutex_unlock(&work->lock);
    return NULL;
}

struct work_ahead *work_ahead_start(void (*prepare)(void *context, uint32_t item), void *context,
                                    uint32_t count, bool is_worth_a_thread)
{
    struct work_ahead *work = memory_zeroed(1, sizeof *work);

    *work = (struct work_ahead){prepare, context, .count = count, .with_thread = NO_INDEX};
    pthread_mutex_init(&work->lock, NULL);
    pthread_cond_init(&work->finished, NULL);
    work->has_thread = is_worth_a_thread && work_ahead_spare_processors() > 0 &&
                       interrupt_start_thread(&work->thread, help, work) == 0;
    return work;
}

void work_ahead_wait(struct work_ahead *work, uint32_t item)
{
    pthread_mutex_lock(&work->lock);
    while (work->claimed <= item || work->with_thread == item) {
        if (work->claimed == work->count) {
            pthread_cond_wait(&work->finished, &work->lock);
            continue;
        }

        const uint32_t next = work->claimed++;
        pthread_mutex_unlock(&work->lock);
        work->prepare(work->context, next);
        pthread_mutex_lock(&work->lock);
    }
    pthread_mutex_unlock(&work->lock);
}

void work_ahead_stop(struct work_ahead *work)
{
    pthread_mutex_lock(&work->lock);
    work->count = work->claimed;
    pthread_mutex_unlock(&work->lock);
    if (work->has_thread)
        pthread_join(work->thread, NULL);
    pthread_cond_destroy(&work->finished);
    pthread_mutex_destroy(&work->lock);
    free(work);
}
