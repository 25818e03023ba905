/*
 * Grows in known ways: leaker MODE [ROUNDS]. It writes what it knows of itself to standard error,
 * as "NAME NUMBER", and then waits a moment, so that its last state is seen.
 */
#include "target.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>

enum { KB = 1 << 10, MB = 1 << 20, HUGE_PAGE = 2 * MB };

/* Whole pages, be they of 4, 16 or 64 KiB. */
enum { MUCH = 384 * KB, LITTLE = 128 * KB, BRIEF = 1984 * KB };

static int rounds = 400; /* of a leak */

static void tell(const char *name, int64_t number)
{
    fprintf(stderr, "%s %" PRId64 "\n", name, number);
}

INLINE char *map(size_t size)
{
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    require(memory != MAP_FAILED, "mmap");
    return memory;
}

INLINE char *touch(char *memory, size_t size)
{
    for (size_t offset = 0; offset < size; offset += 4 * KB)
        ((volatile char *)memory)[offset] = 1;
    return memory;
}

FRAME void leak_much(void)
{
    touch(map(MUCH), MUCH);
}

FRAME void leak_little(void)
{
    touch(map(LITTLE), LITTLE);
}

FRAME void give_back(size_t size)
{
    munmap(touch(map(size), size), size);
}

FRAME void leaks(void)
{
    for (int round = 0; round < rounds; round++) {
        leak_much();
        give_back(BRIEF);
        leak_little();
        doze(MS);
    }
    tell("leaked", (int64_t)rounds * (MUCH + LITTLE));
}

FRAME char *hold_for_a_while(void)
{
    return touch(map(64 * MB), 64 * MB);
}

static void frees(void)
{
    char *held = hold_for_a_while();

    doze(500 * MS);
    for (int round = 0; round < 40; round++, doze(2 * MS))
        leak_much();
    tell("leaked", 40 * MUCH);
    munmap(held, 64 * MB);
    doze(1000 * MS); /* a large count puts off the next */
}

FRAME void leak_huge(char *memory)
{
    touch(memory, HUGE_PAGE);
}

/*
 * After the burst at a program's start, each CPU's event passes over many faults at a time. The
 * kernel learns the true rate only at ticks that find the thread running.
 */
static void fault_slowly(void)
{
    cpu_set_t one;

    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    require(sched_setaffinity(0, sizeof one, &one) == 0, "sched_setaffinity");
    for (int i = 0; i < 150; i++) {
        give_back(4 * KB);
        burn(2 * MS);
    }
}

static void huge_pages(void)
{
    enum { COUNT = 30 };
    char *memory = map((COUNT + 1) * HUGE_PAGE), line[256];

    memory += -(uintptr_t)memory % HUGE_PAGE;
    madvise(memory, COUNT * HUGE_PAGE, MADV_HUGEPAGE);
    fault_slowly();
    for (int i = 0; i < COUNT; i++) {
        leak_huge(memory + i * HUGE_PAGE);
        burn(4 * MS);
    }

    FILE *summary = fopen("/proc/self/smaps_rollup", "re");
    while (summary && fgets(line, sizeof line, summary))
        if (strncmp(line, "AnonHugePages:", 14) == 0)
            tell("huge", strtol(line + 14, NULL, 10) * KB);
}

/* The kernel fills these pages in without a fault. */
static void populates(void)
{
    require(mmap(NULL, 64 * MB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE,
                 -1, 0) != MAP_FAILED,
            "mmap");
}

/* Faults as fast as it can until SIGUSR1, keeping so much of each round, and gives the count. */
static int64_t churn(size_t kept)
{
    sigset_t request;
    int64_t count = 0;

    sigemptyset(&request);
    sigaddset(&request, SIGUSR1);
    sigprocmask(SIG_BLOCK, &request, NULL);
    say_ready();
    do {
        give_back(BRIEF);
        if (kept)
            touch(map(kept), kept);
        count += (int64_t)(BRIEF + kept) / getpagesize();
    } while (sigtimedwait(&request, NULL, &(struct timespec){0}) < 0);
    return count;
}

FRAME void take_over(void)
{
    touch(map(BRIEF), BRIEF);
}

static int64_t resident(void)
{
    FILE *file = fopen("/proc/self/statm", "re");
    char line[128], *rest;

    require(file && fgets(line, sizeof line, file), "statm");
    fclose(file);
    strtoll(line, &rest, 10);
    return strtoll(rest, NULL, 10) * getpagesize();
}

/* It begins stopped. At SIGUSR1 it keeps the addresses that it has churned; at the next it leaks.
 */
static void churns(void)
{
    resident(); /* its own code is read in first */

    const int64_t before = resident();
    raise(SIGSTOP);

    int64_t churned = churn(0);
    take_over();
    churned += churn(0);
    tell("churned", churned + (int64_t)rounds * (BRIEF / getpagesize()));
    leaks();
    tell("grown", resident() - before);
}

/* For the benchmark: at each SIGUSR1, the CPU time of a fault since the last. Its number is the KiB
 * kept. */
static void faults(void)
{
    for (;;) {
        const int64_t began = read_clock(CLOCK_THREAD_CPUTIME_ID),
                      count = churn((size_t)rounds * KB);

        dprintf(STDOUT_FILENO, "%" PRId64 "\n",
                (read_clock(CLOCK_THREAD_CPUTIME_ID) - began) / count);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {{"leaks", leaks},         {"frees", frees},   {"huge", huge_pages},
                 {"populates", populates}, {"churns", churns}, {"faults", faults}};

    allow_tracing();
    if (argc > 2)
        rounds = (int)strtol(argv[2], NULL, 10);
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        if (argc > 1 && strcmp(argv[1], modes[i].name) == 0) {
            modes[i].run();
            doze(600 * MS);
            return EXIT_SUCCESS;
        }
    }
    return EXIT_FAILURE;
}
