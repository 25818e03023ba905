#include "base/interrupt.h"

#include "base/i18n.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

static int wake[2] = {-1, -1};
static volatile sig_atomic_t first_signal, typed;

static void note_signal(int number, siginfo_t *origin, void *context)
{
    const int saved = errno;

    (void)context;
    if (!first_signal) {
        typed = origin->si_code == SI_KERNEL && number != SIGHUP;
        first_signal = number;
        (void)!write(wake[1], "", 1);
    }
    errno = saved;
}

bool interrupt_catch(struct error *error)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    const struct sigaction catching = {.sa_sigaction = note_signal,
                                       .sa_flags = SA_SIGINFO | SA_RESTART};

    if (wake[0] >= 0)
        return true;
    if (pipe2(wake, O_CLOEXEC | O_NONBLOCK) != 0)
        return FAIL(error, _("cannot make a pipe: %s"), strerror(errno));
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction present;
        sigaction(numbers[i], NULL, &present);
        if (numbers[i] != SIGHUP || present.sa_handler != SIG_IGN)
            sigaction(numbers[i], &catching, NULL);
    }
    return true;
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

int interrupt_start_thread(pthread_t *thread, void *(*run)(void *), void *argument)
{
    sigset_t all, before;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int cause = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return cause;
}
