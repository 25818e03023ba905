/*
 * Runs until SIGTERM. Then it prints for how many milliseconds a hypervisor kept the CPUs from this
 * machine, and how many have passed. The kernel counts some of that as stolen. The rest shows only
 * as a sleep that ends late although nothing else had the CPU.
 */
#include "../programs/target.h"

#include <inttypes.h>
#include <sched.h>
#include <signal.h>

#define SLEEP (50 * MS)
#define LEAST_STALL (20 * MS)

static _Atomic int64_t stalled;

static int64_t time_stolen(void)
{
    FILE *file = fopen("/proc/stat", "re");
    char line[256], *rest = line + strlen("cpu");
    int64_t ticks = 0;

    require(file && fgets(line, sizeof line, file), "/proc/stat");
    fclose(file);
    for (int column = 0; column < 8; column++)
        ticks = strtoll(rest, &rest, 10);
    return ticks * (SECOND / sysconf(_SC_CLK_TCK));
}

static void *watch_cpu(void *cpus)
{
    sched_setaffinity(0, sizeof(cpu_set_t), cpus);
    for (int64_t before = read_clock(CLOCK_MONOTONIC) - time_queued(), now;; before = now) {
        doze(SLEEP);
        now = read_clock(CLOCK_MONOTONIC) - time_queued();
        if (now - before > SLEEP + LEAST_STALL)
            stalled += now - before - SLEEP;
    }
    return NULL;
}

int main(void)
{
    static cpu_set_t allowed, each[CPU_SETSIZE];
    const int64_t began = read_clock(CLOCK_MONOTONIC), stolen_before = time_stolen();
    sigset_t end;

    sigemptyset(&end);
    sigaddset(&end, SIGTERM);
    sigprocmask(SIG_BLOCK, &end, NULL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    require(sched_getaffinity(0, sizeof allowed, &allowed) == 0, "sched_getaffinity");
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        CPU_SET(cpu, &each[cpu]);
        if (CPU_ISSET(cpu, &allowed))
            start_thread(watch_cpu, &each[cpu]);
    }
    while (sigwaitinfo(&end, NULL) < 0)
        continue;

    const int64_t stolen = time_stolen() - stolen_before;
    printf("%" PRId64 " %" PRId64 "\n", (stolen > stalled ? stolen : stalled) / MS,
           (read_clock(CLOCK_MONOTONIC) - began) / MS);
    return EXIT_SUCCESS;
}
