/*
 * measure COMMAND...: runs it with its output thrown away. If it succeeds, prints the seconds that
 * passed, its seconds on a CPU and its peak memory in bytes.
 */
#include "base/units.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

int main(int argc, char **argv)
{
    struct rusage usage;
    int status;

    if (argc < 2) {
        fputs("usage: measure COMMAND...\n", stderr);
        return 2;
    }

    const int64_t began = units_now();
    const pid_t child = fork();
    if (child == 0) {
        if (freopen("/dev/null", "w", stdout))
            execvp(argv[1], argv + 1);
        perror(argv[1]);
        return EXIT_FAILURE;
    }
    if (child < 0 || wait4(child, &status, 0, &usage) != child || status != 0)
        return EXIT_FAILURE;
    printf("%.4f %.4f %ld\n", (double)(units_now() - began) / NS_PER_SECOND,
           seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime), usage.ru_maxrss * 1024);
    return EXIT_SUCCESS;
}
