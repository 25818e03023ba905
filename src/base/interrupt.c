#include "base/interrupt.h"

#include "base/i18n.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 1 };

static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};

static int wake[2] = {-1, -1};
static atomic_int first_signal, last_signal, typed;

/* A write stands still if one is under way and neither count has moved since the last look. */
static atomic_uint writes_begun, writes_ended, steps_seen;

/* Whether a write has stood still since the last call. */
static bool write_stands_still(void)
{
    const unsigned ended = writes_ended, begun = writes_begun;

    return atomic_exchange(&steps_seen, begun + ended) == begun + ended && begun != ended;
}

static void check_writes(int number)
{
    (void)number;
    if (write_stands_still()) {
        signal(last_signal, SIG_DFL);
        raise(last_signal);
        _exit(128 + last_signal); /* the first process of a pid namespace survives that */
    }
    alarm(PATIENCE_SECONDS);
}

static void note_signal(int number, siginfo_t *origin, void *context)
{
    const struct sigaction checking = {.sa_handler = check_writes, .sa_flags = SA_RESTART};
    const int saved = errno;

    (void)context;
    if (!first_signal) {
        typed = origin->si_code == SI_KERNEL && number != SIGHUP;
        first_signal = last_signal = number;
        (void)!write(wake[1], "", 1);
        write_stands_still();
        sigaction(SIGALRM, &checking, NULL);
        alarm(PATIENCE_SECONDS);
    }
    errno = saved;
}

static void handle(const struct sigaction *handling)
{
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction present;
        sigaction(numbers[i], NULL, &present);
        if (numbers[i] != SIGHUP || present.sa_handler != SIG_IGN)
            sigaction(numbers[i], handling, NULL);
    }
}

bool interrupt_catch(struct error *error)
{
    if (wake[0] < 0 && pipe2(wake, O_CLOEXEC | O_NONBLOCK) != 0)
        return FAIL(error, _("cannot make a pipe: %s"), strerror(errno));
    handle(&(struct sigaction){.sa_sigaction = note_signal, .sa_flags = SA_SIGINFO | SA_RESTART});
    return true;
}

void interrupt_release(void)
{
    handle(&(struct sigaction){.sa_handler = SIG_DFL});
}

int interrupt_descriptor(void)
{
    return wake[0];
}

int interrupt_signal(void)
{
    return first_signal;
}

bool interrupt_was_typed(void)
{
    return typed;
}

void interrupt_forget(void)
{
    char byte;

    if (first_signal && read(wake[0], &byte, 1) == 1)
        first_signal = 0;
}

void interrupt_begin_write(void)
{
    writes_begun++;
}

void interrupt_end_write(void)
{
    writes_ended++;
}

void interrupt_allow_waiting(void)
{
    alarm(0);
}

int interrupt_start_thread(pthread_t *thread, void *(*run)(void *), void *argument)
{
    sigset_t all, before;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int cause = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return cause;
}
