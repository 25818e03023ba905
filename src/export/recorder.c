#include "export/recorder.h"

#include "base/i18n.h"
#include "base/interrupt.h"
#include "base/units.h"
#include "export/pprof_writer.h"
#include "model/coarsen.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

/* A flush is freshest right after a batch, so it waits for one in the last part of its second. */
enum { FLUSH_EVERY_MS = 1000, FLUSH_EARLIEST_MS = 700 };

struct recorder {
    struct feed *feed;
    char *name; /* NULL for standard output */
    FILE *out;
    pthread_t thread;
    int ended;
    int failure; /* the errno of the first failed write */
};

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
    if (ferror(recorder->out))
        recorder->failure = errno;
    profile_clear_samples(profile);
    notes_clear(&profile->notes);
    return recorder->failure == 0;
}

static void *record(void *argument)
{
    struct recorder *recorder = argument;
    struct profile *profile = profile_new();
    struct pprof_writer *writer = pprof_writer_new(recorder->out, profile);
    struct pollfd batch = {.fd = feed_descriptor(recorder->feed), .events = POLLIN};

    /* The first batch brings the metrics, with which the file begins. */
    poll(&batch, 1, -1);
    for (bool open = feed_take(recorder->feed, profile); flush(recorder, writer, profile) && open;)
        open = gather(recorder->feed, profile);
    pprof_writer_finish(writer);
    if (ferror(recorder->out) && recorder->failure == 0)
        recorder->failure = errno;
    if (fclose(recorder->out) != 0 && recorder->failure == 0)
        recorder->failure = errno;
    profile_free(profile);
    eventfd_write(recorder->ended, 1);
    return NULL;
}

/* Stacks tell much about a program, so a file is private before it is emptied and filled. */
static int create_private(const char *path, bool replace)
{
    const int descriptor =
        open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY | (replace ? 0 : O_EXCL), 0600);
    struct stat status;

    if (descriptor < 0 || (fstat(descriptor, &status) == 0 && !S_ISREG(status.st_mode)))
        return descriptor;
    if (fchmod(descriptor, 0600) == 0 && ftruncate(descriptor, 0) == 0)
        return descriptor;

    const int cause = errno;
    close(descriptor);
    errno = cause;
    return -1;
}

/* Returns an errno, or zero. */
static int begin(struct recorder *recorder, const char *path, bool replace)
{
    recorder->ended = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (recorder->ended < 0)
        return errno;

    const int descriptor =
        recorder->name ? create_private(path, replace) : fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    if (descriptor < 0)
        return errno;
    recorder->out = fdopen(descriptor, "w");

    /* Without signals, a closed pipe or a file's size limit is just an error. */
    const int cause =
        recorder->out ? interrupt_start_thread(&recorder->thread, record, recorder) : errno;
    if (cause != 0 && recorder->out)
        fclose(recorder->out);
    else if (cause != 0)
        close(descriptor);
    return cause;
}

/* Frees the recorder, and is false if there is a cause to report. */
static bool end(struct recorder *recorder, int cause, struct error *error)
{
    if (cause != 0 && recorder->name)
        error_format(error, _("cannot write %s: %s"), recorder->name, strerror(cause));
    else if (cause != 0)
        error_format(error, _("cannot write to standard output: %s"), strerror(cause));
    if (recorder->ended >= 0)
        close(recorder->ended);
    free(recorder->name);
    free(recorder);
    return cause == 0;
}

struct recorder *recorder_start(const char *path, bool replace, struct feed *feed,
                                struct error *error)
{
    struct recorder *recorder = memory_zeroed(1, sizeof *recorder);

    recorder->feed = feed;
    recorder->name = strcmp(path, "-") == 0 ? NULL : memory_string(path);

    const int cause = begin(recorder, path, replace);
    if (cause == 0)
        return recorder;
    end(recorder, cause, error);
    return NULL;
}

int recorder_descriptor(const struct recorder *recorder)
{
    return recorder->ended;
}

bool recorder_finish(struct recorder *recorder, struct error *error)
{
    pthread_join(recorder->thread, NULL);
    return end(recorder, recorder->failure, error);
}
