/* perf.data, which an installed `perf script` turns into text. */
#include "base/i18n.h"
#include "import/io/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

extern const struct format perf_script_format;

/* The magic number and the header's size. A stream from `perf record -o -` has no more header. */
enum { STREAM_HEADER_BYTES = 16 };

struct perf {
    int recording;  /* its standard input */
    int complaints; /* its standard error */
    bool is_stream;
    pid_t pid;
};

static bool copy_input(struct import *import, int copy)
{
    for (struct span bytes; (bytes = input_peek(import->input, 1)).length > 0;) {
        const ssize_t written = write(copy, bytes.data, bytes.length);
        if (written < 0)
            return false;
        input_consume(import->input, (size_t)written);
    }
    return lseek(copy, 0, SEEK_SET) == 0;
}

/* perf needs a file that it can seek in. This one has no name, so nothing is left behind. */
static int spool(struct import *import)
{
    const char *chosen = getenv("TMPDIR");
    const char *folder = chosen && chosen[0] ? chosen : "/tmp";
    char *path = memory_format("%s/tprof-XXXXXX", folder);
    int copy = mkostemp(path, O_CLOEXEC);

    if (copy < 0 || unlink(path) != 0 || !copy_input(import, copy)) {
        error_format(import->error, _("cannot copy %s into %s for perf to read: %s"),
                     input_name(import->input), folder, strerror(errno));
        if (copy >= 0)
            close(copy);
        copy = -1;
    }
    free(path);
    return copy;
}

/* Zero, or the number of the error. */
static int start_perf(struct perf *perf, int output)
{
    char *const arguments[] = {
        "perf",
        "script",
        "--force",
        "--ns",
        "--show-lost-events",
        "--show-switch-events",
        "-F",
        "+pid,+period,+ip,+sym,+dso", /* with -F, tracepoints have no frames unless asked */
        "-i",
        perf->is_stream ? "-" : "/dev/stdin",
        NULL,
    };
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;

    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, perf->recording, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, perf->complaints, STDERR_FILENO);
    const int failure = posix_spawnp(&perf->pid, "perf", &actions, &attributes, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return failure;
}

static bool read_text(struct import *import, int descriptor)
{
    struct import text = *import;

    text.input = input_new(descriptor, span_of(""), input_name(import->input), import->options,
                           &import->profile->notes);
    bool whole = perf_script_format.read(&text);
    if (input_failed(text.input)) {
        *import->error = *input_error(text.input);
        whole = false;
    }
    input_free(text.input);
    return whole;
}

/* The start of what perf said, on one line. */
static void gather_complaints(const struct perf *perf, struct buffer *out)
{
    char text[300];
    const ssize_t length = pread(perf->complaints, text, sizeof text, 0);
    struct span rest = {text, length > 0 ? (size_t)length : 0};

    for (struct span word; span_take_word(&rest, &word);)
        buffer_printf(out, "%s%.*s", out->length ? " " : "", SPAN_ARGS(word));
}

/* What perf printed before it failed is kept, as from a file that is cut short. */
static bool judge(struct import *import, const struct perf *perf, int status)
{
    const char *name = input_name(import->input);
    const bool failed = status != 0, printed = import->profile->metrics.count > 0;
    struct buffer said = {0};

    gather_complaints(perf, &said);
    if (failed && said.length == 0)
        buffer_add_text(&said, WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : _("no message"));
    if (failed && !printed)
        error_format(import->error, _("perf script cannot read %s: %s"), name, buffer_text(&said));
    else if (said.length > 0)
        notes_add(&import->profile->notes, failed ? NOTE_CUT_SHORT : NOTE_REMARK,
                  _("%s: perf script says: %s"), name, buffer_text(&said));
    buffer_free(&said);
    return !failed || printed;
}

static bool refuse_start(struct import *import, int failure)
{
    return FAIL(import->error,
                _("%s is a perf recording, and perf cannot be run: %s; install it (Debian package "
                  "linux-perf), or open the output of 'perf script'"),
                input_name(import->input), strerror(failure));
}

static bool run_perf(struct import *import, struct perf *perf)
{
    int text[2], status = 0;

    if (pipe2(text, O_CLOEXEC) != 0)
        return refuse_start(import, errno);
    const int failure = start_perf(perf, text[1]);
    close(text[1]);
    const bool whole = failure ? refuse_start(import, failure) : read_text(import, text[0]);
    close(text[0]);
    if (failure)
        return false;
    if (!whole)
        kill(perf->pid, SIGKILL);
    while (waitpid(perf->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    return whole && judge(import, perf, status);
}

static bool read_perf_data(struct import *import)
{
    const struct span head = input_peek(import->input, STREAM_HEADER_BYTES);
    struct perf perf = {
        .is_stream = head.length >= STREAM_HEADER_BYTES &&
                     head.data[8] + head.data[15] == STREAM_HEADER_BYTES,
    };
    const bool in_place = input_is_plain_file(import->input) && !perf.is_stream;

    perf.recording = in_place ? input_descriptor(import->input) : spool(import);
    if (perf.recording < 0)
        return false;
    perf.complaints = memfd_create("perf", MFD_CLOEXEC);
    const bool whole = perf.complaints < 0
                           ? refuse_start(import, errno)
                           : !input_failed(import->input) && run_perf(import, &perf);
    if (perf.complaints >= 0)
        close(perf.complaints);
    if (!in_place)
        close(perf.recording);
    return whole;
}

static enum likeness detect_perf_data(struct span head)
{
    return span_starts_with(head, "PERFILE2") || span_starts_with(head, "2ELIFREP") ||
                   span_starts_with(head, "PERFFILE")
               ? LIKENESS_CERTAIN
               : LIKENESS_NONE;
}

const struct format perf_data_format = {
    .name = "perf-data",
    .description = N_("perf.data, through an installed perf"),
    .detect = detect_perf_data,
    .read = read_perf_data,
};
