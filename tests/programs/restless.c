/*
 * Signals itself, forks, execs and starts threads without end, and computes in between.
 * It writes a line for each signal that is lost and each child that fails. It answers SIGUSR1 with
 * the line "alive" once every one of its threads has got on.
 */
#include "target.h"

#include <signal.h>
#include <sys/wait.h>

enum { SIGNALLER, FORKER, BREEDER, WORKER_COUNT };

static _Atomic unsigned long progress[WORKER_COUNT];
static volatile sig_atomic_t handled;

static void handle(int signal)
{
    (void)signal;
    handled = 1;
}

/* A signal to oneself is handled before the call returns. */
static void *signal_self(void *unused)
{
    for (;; progress[SIGNALLER]++) {
        handled = 0;
        raise(SIGUSR2);
        if (!handled)
            dprintf(STDOUT_FILENO, "lost a signal\n");
        spin(50000);
    }
    return unused;
}

static void *fork_and_exec(void *unused)
{
    for (;; progress[FORKER]++) {
        const pid_t child = fork();
        int status;
        if (child == 0) {
            execl("/proc/self/exe", "restless", "child", NULL);
            _exit(EXIT_FAILURE);
        }
        if (waitpid(child, &status, 0) != child || status != 0)
            dprintf(STDOUT_FILENO, "a child failed\n");
        spin(3000000);
        doze(2 * MS);
    }
    return unused;
}

static void *live_briefly(void *unused)
{
    burn(progress[BREEDER] % 4 ? MS / 10 : 15 * MS);
    return unused;
}

static void *breed(void *unused)
{
    for (;; progress[BREEDER]++) {
        pthread_join(start_thread(live_briefly, NULL), NULL);
        doze(2 * MS);
    }
    return unused;
}

static void await_progress(void)
{
    for (int worker = 0; worker < WORKER_COUNT; worker++)
        for (const unsigned long before = progress[worker]; progress[worker] == before;)
            doze(MS);
}

int main(int argc, char **argv)
{
    sigset_t question;

    (void)argv;
    if (argc > 1)
        return EXIT_SUCCESS;
    allow_tracing();
    sigemptyset(&question);
    sigaddset(&question, SIGUSR1);
    sigprocmask(SIG_BLOCK, &question, NULL);
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = handle}, NULL);
    start_thread(signal_self, NULL);
    start_thread(fork_and_exec, NULL);
    start_thread(breed, NULL);
    say_ready();
    for (;;) {
        if (sigwaitinfo(&question, NULL) < 0)
            continue;
        await_progress();
        dprintf(STDERR_FILENO, "alive\n");
    }
}
