#include "cli/sampling_end.h"

#include "base/i18n.h"
#include "base/interrupt.h"
#include "cli/message.h"
#include "sampler/launch.h"
#include "sampler/sampler.h"

#include <poll.h>
#include <signal.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SIGNAL_STATUS_BASE = 128, GRACE_SECONDS = 3 };

void sampling_end_drain(struct sampler *sampler, const struct feed *feed,
                        bool (*take)(void *context), void *context)
{
    sampler_stop(sampler);
    do
        poll(&(struct pollfd){feed_descriptor(feed), POLLIN, 0}, 1, -1);
    while (take(context));
}

/* Once sampling is over, Ctrl-C is a new wish; the screen needs the old one gone. */
static void settle_interrupt(struct run_state *run)
{
    if (run->options->verb == VERB_VIEW && interrupt_signal() && interrupt_signal() != SIGINT)
        run->quit = true;
    interrupt_forget();
}

/*
 * A signal sent to tprof alone is meant for the command too, which gets a moment to act on it. As
 * the first process of a container tprof must wait for good, since its end would kill the command.
 */
static bool pass_signal_on(struct sampler *sampler)
{
    const int timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);

    sampler_signal_command(sampler, interrupt_signal());
    timerfd_settime(timer, 0, &(struct itimerspec){.it_value.tv_sec = GRACE_SECONDS}, NULL);

    const bool ended = sampler_await_command(sampler, timer);
    close(timer);
    return ended || getpid() == 1;
}

void sampling_end_await_command(struct run_state *run, struct sampler *sampler)
{
    const struct sampler_options *wanted = &run->options->sampling;

    if (!interrupt_signal() && wanted->duration && run->profile->end >= wanted->duration &&
        isatty(STDERR_FILENO))
        message(_("sampling is done; waiting for %s to end"), wanted->command[0]);
    while (!sampler_await_command(sampler, interrupt_descriptor())) {
        if (!interrupt_was_typed() && !pass_signal_on(sampler)) {
            message(_("%s got the signal but has not ended; it is left running"),
                    wanted->command[0]);
            if (run->options->verb == VERB_RECORD)
                run->status = SIGNAL_STATUS_BASE + interrupt_signal();
            return;
        }
        settle_interrupt(run);
    }
}

static void tell_outcome(struct run_state *run, const struct sampler_outcome *outcome)
{
    const int status = outcome->command_status;

    if (run->options->verb == VERB_RECORD && status > 0)
        run->status =
            WIFSIGNALED(status) ? SIGNAL_STATUS_BASE + WTERMSIG(status) : WEXITSTATUS(status);
    else if (run->options->has_gate && status > 0) /* it may be faster only because it failed */
        run->status = EXIT_FAILURE;
    if (status != -1 && !outcome->target_ended)
        launch_note_end(&run->profile->notes, run->options->sampling.command[0], status, 0);
    if (run->tui) {
        tui_set_status(run->tui, outcome->target_ended ? TUI_ENDED : TUI_STOPPED);
        if (outcome->target_ended && !error_is_set(&run->error))
            tui_tell(run->tui, "%s", _("The process has exited; its profile stays."));
    }
    if (error_is_set(&outcome->failure)) {
        notes_add(&run->profile->notes, NOTE_REMARK, "%s", outcome->failure.message);
        run->status = EXIT_FAILURE;
    }
}

void sampling_end_close(struct run_state *run, struct sampler *sampler)
{
    const bool views = run->options->verb == VERB_VIEW;
    struct sampler_outcome outcome = {.command_status = -1};

    if (sampler)
        sampler_close(sampler, &outcome);
    tell_outcome(run, &outcome);
    settle_interrupt(run);
    /* Ctrl-C only ends sampling: the result may then wait for a pager, or on the screen. */
    if (!run->quit && (views || interrupt_was_typed()))
        interrupt_allow_waiting();
    if (!views)
        interrupt_release();
}
