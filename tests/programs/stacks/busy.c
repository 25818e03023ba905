/* busy [MODE]: stays on the CPU below main, outer and inner. */
#include "ready.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

enum { DEPTH = 5000, STACK_SIZE = 1 << 17 };

static FRAME void leaf(void)
{
    spin();
}

static FRAME void ask_time(void)
{
    struct timespec now;

    say_ready();
    while (clock_gettime(CLOCK_MONOTONIC, &now) == 0)
        continue;
}

static FRAME void tiny(void)
{
#ifdef __aarch64__
    __asm__ volatile("" ::: "x19");
#else
    __asm__ volatile("" ::: "rbx");
#endif
}

/* Samples fall on every instruction of a prologue, an epilogue and a stub. */
static FRAME void make_calls(void)
{
    say_ready();
    while (pthread_getspecific(0) == NULL)
        tiny();
}

static FRAME void handler(int number)
{
    (void)number;
    leaf();
}

static FRAME void interrupt(int flags)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
    raise(SIGUSR1);
}

static FRAME void recurse(int depth) /* NOLINT(misc-no-recursion): what is to be unwound */
{
    if (depth > 1)
        recurse(depth - 1);
    else
        leaf();
}

/* gcc describes such a frame with DWARF expressions. */
static FRAME void realign(size_t size)
{
    _Alignas(64) char aligned[64];
    char *grown = __builtin_alloca(size);

    __asm__ volatile("" : : "r"(aligned), "r"(grown) : "memory");
    leaf();
}

static FRAME void *worker(void *unused)
{
    leaf();
    return unused;
}

static FRAME void coroutine(void)
{
    leaf();
}

static FRAME void inner(const char *mode)
{
    static char stack[STACK_SIZE];
    pthread_t thread;
    ucontext_t context;

    if (strcmp(mode, "time") == 0) {
        ask_time();
    } else if (strcmp(mode, "calls") == 0) {
        make_calls();
    } else if (strcmp(mode, "signal") == 0) {
        interrupt(0);
    } else if (strcmp(mode, "sigaltstack") == 0) {
        sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
        interrupt(SA_ONSTACK);
    } else if (strcmp(mode, "recursion") == 0) {
        recurse(DEPTH);
    } else if (strcmp(mode, "realign") == 0) {
        realign(strlen(mode));
    } else if (strcmp(mode, "thread") == 0) {
        pthread_create(&thread, NULL, worker, NULL);
        syscall(SYS_exit, 0); /* leaves the leader a zombie */
    } else if (strcmp(mode, "coroutine") == 0) {
        getcontext(&context);
        context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
        makecontext(&context, coroutine, 0);
        setcontext(&context);
    }
    leaf();
}

static FRAME void outer(const char *mode)
{
    inner(mode);
}

int main(int argc, char **argv)
{
    outer(argc > 1 ? argv[1] : "");
    return 0;
}
