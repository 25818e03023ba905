#include "base/output.h"

#include "base/i18n.h"
#include "base/span.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

/* For the signal handler; one file is written at a time. */
static const char *volatile unfinished;

static const int ending_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};

static void remove_unfinished(int number)
{
    if (unfinished)
        unlink(unfinished);
    raise(number);
}

/* Signals that have a handler let the write finish; the others must not leave it behind. */
static void guard(const char *temporary)
{
    const struct sigaction removal = {.sa_handler = remove_unfinished,
                                      .sa_flags = (int)SA_RESETHAND};

    unfinished = temporary;
    for (size_t i = 0; i < COUNT_OF(ending_signals); i++) {
        struct sigaction present;
        if (sigaction(ending_signals[i], NULL, &present) == 0 && present.sa_handler == SIG_DFL)
            sigaction(ending_signals[i], &removal, NULL);
    }
}

static bool fail_to_write(const struct output *output, struct error *error)
{
    if (output->stream == stdout)
        return FAIL(error, _("cannot write to standard output: %s"), strerror(errno));
    return FAIL(error, _("cannot write %s: %s"), output->path, strerror(errno));
}

static mode_t mode_of_new_files(void)
{
    const mode_t mask = umask(0077);

    umask(mask);
    return 0666 & ~mask;
}

static FILE *open_temporary(struct output *output, mode_t mode)
{
    output->target = realpath(output->path, NULL);
    if (!output->target)
        output->target = memory_string(output->path);

    const struct span whole = span_of(output->target);
    const struct span folder = span_head(whole, whole.length - span_basename(whole).length);
    output->temporary = memory_format("%.*s.tprof-XXXXXX", SPAN_ARGS(folder));

    const int descriptor = mkostemp(output->temporary, O_CLOEXEC);
    if (descriptor < 0)
        return NULL;
    guard(output->temporary);
    fchmod(descriptor, mode);

    FILE *stream = fdopen(descriptor, "w");
    if (!stream)
        memory_exhausted();
    return stream;
}

static void release(struct output *output)
{
    unfinished = NULL;
    free(output->target);
    free(output->temporary);
    *output = (struct output){0};
}

bool output_open(struct output *output, const char *path, struct error *error)
{
    struct stat old;

    *output = (struct output){.path = path};
    if (strcmp(path, "-") == 0)
        output->stream = stdout;
    else if (stat(path, &old) != 0)
        output->stream = open_temporary(output, mode_of_new_files());
    else if (!S_ISREG(old.st_mode))
        output->stream = fopen(path, "we");
    else if (access(path, W_OK) == 0)
        output->stream = open_temporary(output, old.st_mode & 0777);
    if (output->stream)
        return true;
    fail_to_write(output, error);
    release(output);
    return false;
}

bool output_close(struct output *output, bool whole, struct error *error)
{
    if (whole && (fflush(output->stream) != 0 || ferror(output->stream)))
        whole = fail_to_write(output, error);
    if (output->stream != stdout) {
        const bool closed = fclose(output->stream) == 0;
        output->stream = NULL;
        if (whole && !closed)
            whole = fail_to_write(output, error);
    }
    if (output->temporary && whole && rename(output->temporary, output->target) != 0)
        whole = fail_to_write(output, error);
    if (output->temporary && !whole)
        unlink(output->temporary);
    release(output);
    return whole;
}
