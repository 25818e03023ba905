#include "import/perf_data/perf_tool.h"

#include "base/i18n.h"
#include "import/perf_script/perf_script.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

struct perf {
    int recording; /* its standard input */
    int messages;  /* its standard error */
    bool is_stream;
    const char *content;
    pid_t pid;
};

/* Zero, or the number of the error. */
static int start_perf(struct perf *perf, const char *sysroot, int output)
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
        sysroot ? "--symfs" : NULL,
        (char *)sysroot,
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
    posix_spawn_file_actions_adddup2(&actions, perf->messages, STDERR_FILENO);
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
    bool whole = perf_script_read(&text);
    if (input_failed(text.input)) {
        *import->error = *input_error(text.input);
        whole = false;
    }
    input_free(text.input);
    return whole;
}

/* The start of what perf said, on one line. */
static void read_messages(const struct perf *perf, struct buffer *out)
{
    char text[300];
    const ssize_t length = pread(perf->messages, text, sizeof text, 0);
    struct span rest = {text, length > 0 ? (size_t)length : 0};

    for (struct span word; span_take_word(&rest, &word);)
        buffer_printf(out, "%s%.*s", out->length ? " " : "", SPAN_ARGS(word));
}

/* What perf printed before it failed is kept, as from a file that is cut short. */
static bool check_outcome(struct import *import, const struct perf *perf, int status)
{
    const char *name = input_name(import->input);
    const bool failed = status != 0, printed = import->profile->metrics.count > 0;
    struct buffer said = {0};

    read_messages(perf, &said);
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

static bool refuse_start(struct import *import, const struct perf *perf, int failure)
{
    return FAIL(import->error,
                _("%s has %s, which only perf can read, and perf cannot be run: %s; install it "
                  "(Debian package linux-perf), or open the output of 'perf script'"),
                input_name(import->input), perf->content, strerror(failure));
}

static bool run_perf(struct import *import, struct perf *perf)
{
    int text[2], status = 0;

    if (pipe2(text, O_CLOEXEC) != 0)
        return refuse_start(import, perf, errno);
    const int failure = start_perf(perf, import->options->sysroot, text[1]);
    close(text[1]);
    const bool whole = failure ? refuse_start(import, perf, failure) : read_text(import, text[0]);
    close(text[0]);
    if (failure)
        return false;
    if (!whole)
        kill(perf->pid, SIGKILL);
    while (waitpid(perf->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    return whole && check_outcome(import, perf, status);
}

bool perf_tool_read(struct import *import, int recording, bool is_stream, const char *content)
{
    struct perf perf = {recording, memfd_create("perf", MFD_CLOEXEC), is_stream,
                        .content = content};

    if (perf.messages < 0)
        return refuse_start(import, &perf, errno);

    const bool whole = run_perf(import, &perf);
    close(perf.messages);
    return whole;
}
