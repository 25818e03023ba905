#include "sampler/ptrace/helper.h"

#include "base/i18n.h"
#include "sampler/proc/priority.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { REQUESTS, REPORTS, GATE, CHANNEL_COUNT };
enum { HELPER_END, TPROF_END };
enum { READ_SIZE = 256 << 10, END_WAIT_MS = 200 };

#define HELPER_NAME "ptrace-helper"

struct channels {
    int ends[CHANNEL_COUNT][2];
};

static void close_ends(const struct channels *channels, int side)
{
    for (int channel = 0; channel < CHANNEL_COUNT; channel++)
        if (channels->ends[channel][side] >= 0)
            close(channels->ends[channel][side]);
}

static bool open_channels(struct channels *channels)
{
    static const int types[CHANNEL_COUNT] = {
        [REQUESTS] = SOCK_SEQPACKET, [REPORTS] = SOCK_STREAM, [GATE] = SOCK_STREAM};

    memset(channels, -1, sizeof *channels);
    for (int channel = 0; channel < CHANNEL_COUNT; channel++)
        if (socketpair(AF_UNIX, types[channel] | SOCK_CLOEXEC, 0, channels->ends[channel]) != 0)
            return false;
    return true;
}

/* The helper must not keep open the terminal, or a pipe whose reader waits for its end. */
static void close_all_but(int requests, int reports)
{
    struct index_list descriptors = {0};

    procfs_list_descriptors(procfs_self(), UINT32_MAX, &descriptors);
    for (uint32_t i = 0; i < descriptors.count; i++) {
        const int descriptor = (int)descriptors.items[i];
        if (descriptor != requests && descriptor != reports)
            close(descriptor);
    }
    ARRAY_FREE(&descriptors);
}

/* `pkill tprof` goes by the name, and `pkill -f tprof` by the memory of the arguments. */
static void take_own_name(void)
{
    struct buffer arguments = {0};

    prctl(PR_SET_NAME, HELPER_NAME);
    if (procfs_load(procfs_self(), "cmdline", &arguments) && arguments.length > 0) {
        memset(program_invocation_name, 0, arguments.length);
        snprintf(program_invocation_name, arguments.length, "%s", HELPER_NAME);
    }
    buffer_free(&arguments);
}

static _Noreturn void become_helper(const struct channels *channels, helper_launcher launch,
                                    const void *context)
{
    const int requests = channels->ends[REQUESTS][HELPER_END];
    const int reports = channels->ends[REPORTS][HELPER_END];
    struct tracer_report report = {.news = TRACER_LAUNCHED};
    pid_t command = 0;

    close_ends(channels, TPROF_END);
    signal(SIGCHLD, SIG_DFL);
    if (launch) {
        prctl(PR_SET_CHILD_SUBREAPER, 1);
        command = launch(context, channels->ends[GATE][HELPER_END]);
        report.value = command < 0 ? -errno : command;
    }
    setsid();
    take_own_name();
    close_all_but(requests, reports);
    priority_raise_descriptor_limit();
    priority_ask_for_prompt_wakeups();
    if (send(reports, &report, sizeof report, 0) == sizeof report)
        tracer_serve(requests, reports, command);
    _exit(EXIT_SUCCESS);
}

static pid_t fork_helper(const struct channels *channels, helper_launcher launch,
                         const void *context)
{
    sigset_t all, blocked;

    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &blocked);
    const pid_t pid = fork();
    if (pid == 0)
        become_helper(channels, launch, context);
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    return pid;
}

/* Why the helper or the command could not be forked, or zero. */
static int await_launch(struct helper *helper)
{
    struct tracer_report report;

    if (TEMP_FAILURE_RETRY(recv(helper->reports, &report, sizeof report, MSG_WAITALL)) !=
        sizeof report)
        return ECHILD;
    helper->command = report.value;
    return report.value < 0 ? -report.value : 0;
}

bool helper_start(struct helper *helper, helper_launcher launch, const void *context,
                  struct error *error)
{
    struct channels channels;
    const pid_t pid = open_channels(&channels) ? fork_helper(&channels, launch, context) : -1;
    int cause = errno;

    close_ends(&channels, HELPER_END);
    *helper = (struct helper){
        .pid = pid,
        .command_status = -1,
        .requests = channels.ends[REQUESTS][TPROF_END],
        .reports = channels.ends[REPORTS][TPROF_END],
        .gate = channels.ends[GATE][TPROF_END],
    };
    if (pid > 0 && (cause = await_launch(helper)) == 0)
        return true;
    helper_end(helper);
    return FAIL(error, _("cannot start a process: %s"), strerror(cause));
}

/* A helper that is finishing a blocked transfer is left to it. */
void helper_end(struct helper *helper)
{
    struct pollfd end = {.fd = helper->reports, .events = POLLRDHUP};

    close(helper->gate);
    close(helper->requests);
    if (helper->pid > 0 && poll(&end, 1, END_WAIT_MS) > 0)
        TEMP_FAILURE_RETRY(waitpid(helper->pid, NULL, 0));
    close(helper->reports);
    buffer_free(&helper->inbox);
}

bool helper_ask(const struct helper *helper, const struct tracer_request *request)
{
    return send(helper->requests, request, sizeof *request, MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
}

static bool take_from_inbox(struct helper *helper, struct tracer_report *report,
                            struct span *capture)
{
    const struct span rest = span_skip(buffer_span(&helper->inbox), helper->taken);

    if (rest.length < sizeof *report)
        return false;
    memcpy(report, rest.data, sizeof *report);
    *capture = span_head(span_skip(rest, sizeof *report), report->capture_size);
    if (capture->length < report->capture_size)
        return false;
    helper->taken += sizeof *report + capture->length;
    return true;
}

static bool fill_inbox(struct helper *helper)
{
    struct buffer *inbox = &helper->inbox;

    if (helper->taken) {
        memmove(inbox->data, inbox->data + helper->taken, inbox->length - helper->taken);
        buffer_resize(inbox, inbox->length - helper->taken);
        helper->taken = 0;
    }
    const ssize_t count =
        recv(helper->reports, buffer_reserve(inbox, READ_SIZE), READ_SIZE, MSG_DONTWAIT);
    if (count > 0)
        buffer_resize(inbox, inbox->length + (size_t)count);
    else if (count == 0 || errno != EAGAIN)
        helper->lost = true;
    return count > 0;
}

bool helper_take(struct helper *helper, struct tracer_report *report, struct span *capture)
{
    for (;;) {
        if (!take_from_inbox(helper, report, capture)) {
            if (!fill_inbox(helper))
                return false;
        } else if (report->news == TRACER_EXITED) {
            helper->command_status = report->value;
            helper->reaped = report->reaped;
        } else {
            return true;
        }
    }
}

bool helper_await_command(struct helper *helper, int interruption)
{
    struct pollfd waits[] = {{.fd = helper->reports, .events = POLLIN},
                             {.fd = interruption, .events = POLLIN}};
    struct tracer_report report;
    struct span capture;

    while (helper->command && helper->command_status == -1 && !helper->lost) {
        if (poll(waits, COUNT_OF(waits), -1) > 0 && waits[1].revents)
            return false;
        while (helper_take(helper, &report, &capture))
            continue;
    }
    return true;
}
