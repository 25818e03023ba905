/* Uses a CPU for ever, or for as many milliseconds of CPU time as its argument gives. */
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

static int64_t used_ms(void)
{
    struct timespec used;

    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return used.tv_sec * 1000 + used.tv_nsec / 1000000;
}

__attribute__((noinline)) static void spin_in_place(void)
{
    for (volatile int round = 0; round < 1000000; round++)
        continue;
}

int main(int argc, char **argv)
{
    const int64_t wanted = argc > 1 ? used_ms() + strtol(argv[1], NULL, 10) : INT64_MAX;

    while (used_ms() < wanted)
        spin_in_place();
    return EXIT_SUCCESS;
}
