// xray_calls MODE OPTIONS ROUNDS: two threads make known calls under XRay.
#include <xray/xray_interface.h>
#include <xray/xray_log_interface.h>

#include <cstdlib>
#include <pthread.h>

#define TRACED [[clang::xray_always_instrument]] __attribute__((noinline))

static volatile long sink;
static int rounds;

TRACED void leaf(int steps)
{
    for (int i = 0; i < steps; i++)
        sink = sink + i;
}

TRACED void tail_caller(int steps)
{
    sink = sink + 1;
    [[clang::musttail]] return leaf(steps);
}

TRACED void thrower()
{
    leaf(100);
    throw 1;
}

TRACED void catcher()
{
    try {
        thrower();
    } catch (int) {
        sink = sink + 1;
    }
}

[[clang::xray_log_args(1)]] TRACED void with_argument(long argument)
{
    leaf(200);
    sink = argument;
}

TRACED void request(int number)
{
    tail_caller(300);
    catcher();
    with_argument(number);
    sink = number;
}

TRACED void work()
{
    for (int i = 0; i < rounds; i++)
        request(i);
    __xray_customevent("done \xff'", 7);
    sink = 0;
}

[[clang::xray_never_instrument]] static void *start(void *)
{
    work();
    return nullptr;
}

[[clang::xray_never_instrument]] int main(int argc, char **argv)
{
    pthread_t threads[2];

    if (argc != 4 || __xray_log_select_mode(argv[1]) != XRAY_REGISTRATION_OK ||
        __xray_log_init_mode(argv[1], argv[2]) != XRAY_LOG_INITIALIZED || __xray_patch() != SUCCESS)
        return 1;
    rounds = std::atoi(argv[3]);
    for (pthread_t &thread : threads)
        pthread_create(&thread, nullptr, start, nullptr);
    for (pthread_t thread : threads)
        pthread_join(thread, nullptr);
    __xray_log_finalize();
    __xray_log_flushLog();
    return 0;
}
