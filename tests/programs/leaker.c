/*
 * Grows in known ways: leaker MODE. It writes what it knows of itself to standard error, as
 * "NAME NUMBER", and then waits a moment, so that its last state is seen.
 */
#include "target.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>

enum { KB = 1 << 10, MB = 1 << 20, HUGE_PAGE = 2 * MB };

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
    touch(map(300 * KB), 300 * KB);
}

FRAME void leak_little(void)
{
    touch(map(100 * KB), 100 * KB);
}

FRAME void give_back(size_t size)
{
    munmap(touch(map(size), size), size);
}

static void leaks(void)
{
    enum { ROUNDS = 400 };

    for (int round = 0; round < ROUNDS; round++) {
        leak_much();
        give_back(2000 * KB);
        leak_little();
        doze(MS);
    }
    tell("leaked", ROUNDS * 400 * KB);
}

FRAME char *hold_for_a_while(void)
{
    return touch(map(64 * MB), 64 * MB);
}

static void frees(void)
{
    char *held = hold_for_a_while();

    doze(500 * MS);
    for (int round = 0; round < 50; round++, doze(2 * MS))
        leak_much();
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

/* For the benchmark: the CPU time of 200,000 faults, from SIGUSR1 on. */
static void faults(void)
{
    sigset_t start;

    sigemptyset(&start);
    sigaddset(&start, SIGUSR1);
    sigprocmask(SIG_BLOCK, &start, NULL);
    say_ready();
    while (sigwaitinfo(&start, NULL) < 0)
        continue;

    const int64_t began = read_clock(CLOCK_THREAD_CPUTIME_ID);
    for (int round = 0; round < 200; round++)
        give_back(4000 * KB);
    printf("%" PRId64 "\n", read_clock(CLOCK_THREAD_CPUTIME_ID) - began);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {{"leaks", leaks},
                 {"frees", frees},
                 {"huge", huge_pages},
                 {"populates", populates},
                 {"faults", faults}};

    allow_tracing();
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        if (argc == 2 && strcmp(argv[1], modes[i].name) == 0) {
            modes[i].run();
            doze(600 * MS);
            return EXIT_SUCCESS;
        }
    }
    return EXIT_FAILURE;
}
