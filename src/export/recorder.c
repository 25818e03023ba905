#include "export/recorder.h"

#include "base/interrupt.h"
#include "base/units.h"
#include "export/pprof_writer.h"
#include "model/coarsen.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* A flush is freshest right after a batch, so it waits for one in the last part of its second. */
enum { FLUSH_EVERY_MS = 1000, FLUSH_EARLIEST_MS = 700 };

struct recorder {
    struct feed *feed;
    struct output output;
    pthread_t thread;
    int ended;
    struct error failure;
};

char *recorder_new_name(const char *prefix, const char *suffix)
{
    const time_t now = time(NULL);
    struct tm local;
    char stamp[32];

    strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S", localtime_r(&now, &local));
    return memory_format("%s-%s-%d%s" RECORDING_EXTENSION, prefix, stamp, (int)getpid(), suffix);
}

/* Takes batches until the next flush is due. False once the feed has closed. */
static bool gather(struct feed *feed, struct profile *profile)
{
    struct pollfd batch = {.fd = feed_descriptor(feed), .events = POLLIN};
    const int64_t began = units_now();

    for (int passed = 0; passed < FLUSH_EARLIEST_MS;
         passed = (int)((units_now() - began) / NS_PER_MS)) {
        poll(&batch, 1, FLUSH_EVERY_MS - passed);
        if (!feed_take(feed, profile))
            return false;
    }
    return true;
}

static bool flush(struct recorder *recorder, struct pprof_writer *writer, struct profile *profile)
{
    coarsen_join_waits(profile);
    pprof_writer_flush(writer);
    const bool written = !ferror(recorder->output.stream) ||
                         output_fail(&recorder->output, errno, &recorder->failure);
    profile_clear_samples(profile);
    notes_clear(&profile->notes);
    return written;
}

static void *record(void *argument)
{
    struct recorder *recorder = argument;
    struct profile *profile = profile_new();
    struct pprof_writer *writer = pprof_writer_new(recorder->output.stream, profile);
    struct pollfd batch = {.fd = feed_descriptor(recorder->feed), .events = POLLIN};

    /* The first batch brings the metrics, with which the file begins. */
    poll(&batch, 1, -1);
    for (bool open = feed_take(recorder->feed, profile); flush(recorder, writer, profile) && open;)
        open = gather(recorder->feed, profile);
    pprof_writer_finish(writer);
    output_close(&recorder->output, !error_is_set(&recorder->failure), &recorder->failure);
    profile_free(profile);
    eventfd_write(recorder->ended, 1);
    return NULL;
}

static void recorder_free(struct recorder *recorder)
{
    if (recorder->ended >= 0)
        close(recorder->ended);
    free(recorder);
}

struct recorder *recorder_new(const struct output *output, struct feed *feed, struct error *error)
{
    struct recorder *recorder = memory_zeroed(1, sizeof *recorder);

    recorder->feed = feed;
    recorder->output = *output;
    recorder->ended = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

    /* Without signals, a closed pipe or a file's size limit is just an error. */
    const int cause =
        recorder->ended < 0 ? errno : interrupt_start_thread(&recorder->thread, record, recorder);
    if (cause == 0)
        return recorder;
    output_close(&recorder->output, output_fail(output, cause, error), error);
    recorder_free(recorder);
    return NULL;
}

int recorder_descriptor(const struct recorder *recorder)
{
    return recorder->ended;
}

bool recorder_finish(struct recorder *recorder, struct error *error)
{
    pthread_join(recorder->thread, NULL);

    const bool written = !error_is_set(&recorder->failure);
    if (!written)
        *error = recorder->failure;
    recorder_free(recorder);
    return written;
}
