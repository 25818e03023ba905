/*
 * Programs whose use of time is known: workload MODE [NUMBER].
 * They write what they measure of themselves to standard error, as "NAME NANOSECONDS".
 */
#include "target.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/sched.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum { MAX_THREADS = 2000 };

static void tell(const char *name, int64_t time)
{
    fprintf(stderr, "%s %" PRId64 "\n", name, time);
}

static int64_t timed(clockid_t clock, void (*function)(int64_t), int64_t amount)
{
    const int64_t start = read_clock(clock);

    function(amount);
    return read_clock(clock) - start;
}

/* The constants keep the compiler from folding these into one function. */
FRAME void heavy(int64_t amount)
{
    burn(amount + 1);
}

FRAME void medium(int64_t amount)
{
    burn(amount + 2);
}

FRAME void light(int64_t amount)
{
    burn(amount + 3);
}

FRAME void nap(int64_t length)
{
    doze(length);
    NO_TAIL_CALL();
}

FRAME void await(int64_t length)
{
    poll(NULL, 0, (int)(length / MS));
    NO_TAIL_CALL();
}

static void run_threads(long count, void *(*run)(void *))
{
    pthread_t threads[MAX_THREADS];

    for (long i = 0; i < count; i++)
        threads[i] = start_thread(run, NULL);
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

/* 60, 30 and 10 percent, for good. */
static void split(long unused)
{
    (void)unused;
    say_ready();
    for (;;) {
        heavy(30 * MS);
        medium(15 * MS);
        light(5 * MS);
    }
}

/* A loop as long as the default period, on a thread that has inherited its timer. */
static void *loop_in_step(void *unused)
{
    for (int64_t start = read_clock(CLOCK_THREAD_CPUTIME_ID), round = 0; round < 300; round++) {
        heavy(start + 5 * MS - read_clock(CLOCK_THREAD_CPUTIME_ID));
        start += SECOND / 99;
        medium(start - read_clock(CLOCK_THREAD_CPUTIME_ID));
    }
    return unused;
}

static void in_step(long count)
{
    run_threads(count, loop_in_step);
}

static void phases(long rounds)
{
    int64_t computing = 0, napping = 0, awaiting = 0;

    for (long round = 0; round < rounds; round++) {
        computing += timed(CLOCK_MONOTONIC, heavy, 40 * MS);
        napping += timed(CLOCK_MONOTONIC, nap, 70 * MS);
        awaiting += timed(CLOCK_MONOTONIC, await, 30 * MS);
    }
    tell("heavy", computing);
    tell("nap", napping);
    tell("await", awaiting);
    tell("queued", time_queued());
}

FRAME void fidget(int64_t length)
{
    for (const int64_t end = read_clock(CLOCK_MONOTONIC) + length;
         read_clock(CLOCK_MONOTONIC) < end;) {
        burn(MS / 20);
        doze(MS / 50);
    }
}

/* Runs and sleeps of some microseconds take turns with long ones. */
static void fidgety(long rounds)
{
    int64_t fidgeting = 0, awaiting = 0;

    for (long round = 0; round < rounds; round++) {
        fidgeting += timed(CLOCK_THREAD_CPUTIME_ID, fidget, 120 * MS);
        heavy(50 * MS);
        awaiting += timed(CLOCK_MONOTONIC, await, 60 * MS);
    }
    tell("fidget", fidgeting);
    tell("await", awaiting);
}

static pthread_barrier_t assembled;

static void *crowd_member(void *unused)
{
    static _Atomic unsigned members;
    const unsigned number = members++;

    prctl(PR_SET_NAME, number % 4 ? "heavy" : "light");
    pthread_barrier_wait(&assembled);
    for (;;)
        (number % 4 ? heavy : light)(SECOND);
    return unused;
}

/* Three in four threads are heavy, for good. */
static void crowd(long count)
{
    pthread_barrier_init(&assembled, NULL, (unsigned)count + 1);
    for (long i = 0; i < count; i++)
        start_thread(crowd_member, NULL);
    say_ready();
    pthread_barrier_wait(&assembled);
    pause();
}

static _Atomic int64_t time_heavy;

static void *newcomer(void *unused)
{
    for (int round = 0; round < 40; round++) {
        time_heavy += timed(CLOCK_THREAD_CPUTIME_ID, heavy, MS * 2 / 5);
        light(MS / 10);
    }
    return unused;
}

/* They all do the same from their birth, and end after a few periods of CPU time. */
static void new_crowd(long count)
{
    run_threads(count, newcomer);
    tell("heavy", time_heavy);
}

static void *rival(void *unused)
{
    heavy(300 * MS);
    tell("queued", time_queued());
    return unused;
}

static void rivals(long count)
{
    cpu_set_t one;

    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    require(sched_setaffinity(0, sizeof one, &one) == 0, "sched_setaffinity");
    run_threads(count, rival);
}

static void *idler(void *unused)
{
    pause();
    return unused;
}

static void start_idlers(long count)
{
    for (long i = 0; i < count; i++)
        pthread_setname_np(start_thread(idler, NULL), "idler");
}

static void idle(long count)
{
    start_idlers(count);
    say_ready();
    pause();
}

static void one_busy(long count)
{
    start_idlers(count);
    split(0);
}

static void *late_riser(void *unused)
{
    nap(500 * MS);
    heavy(150 * MS);
    await(1500 * MS);
    return unused;
}

static void rises_late(long count)
{
    start_idlers(count);
    run_threads(1, late_riser);
}

static void *mayfly(void *unused)
{
    light(MS / 2);
    return unused;
}

/* Threads too brief to be seen; for good if there is no count. */
static void mayflies(long count)
{
    say_ready();
    for (long i = 0; count == 0 || i < count; i++)
        run_threads(1, mayfly);
}

/* Brief threads or processes take turns with their parent. The sums are in shared memory. */
static _Atomic int64_t *spent;
static unsigned brief_rounds = 10000;

FRAME void *in_child(void *unused)
{
    const int64_t start = read_clock(CLOCK_THREAD_CPUTIME_ID);

    spin(brief_rounds);
    spent[0] += read_clock(CLOCK_THREAD_CPUTIME_ID) - start;
    return unused;
}

FRAME void in_parent(void)
{
    const int64_t start = read_clock(CLOCK_THREAD_CPUTIME_ID);

    spin(brief_rounds + 1);
    spent[1] += read_clock(CLOCK_THREAD_CPUTIME_ID) - start;
}

static void take_turns(long rounds, bool with_processes)
{
    spent =
        mmap(NULL, 2 * sizeof *spent, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    while (spent[1] < 2 * MS) {
        spent[1] = 0;
        brief_rounds += brief_rounds / 4;
        in_parent();
    }
    spent[1] = 0;
    for (long round = 0; round < rounds; round++) {
        if (!with_processes) {
            run_threads(1, in_child);
        } else if (fork() == 0) {
            in_child(NULL);
            _exit(EXIT_SUCCESS);
        }
        wait(NULL);
        in_parent();
    }
    tell("in_child", spent[0]);
    tell("in_parent", spent[1]);
}

static void brief_threads(long rounds)
{
    take_turns(rounds, false);
}

static void brief_processes(long rounds)
{
    take_turns(rounds, true);
}

/* Children have one pid in turn, which takes root. They are heavy and light by turns. */
static void reuse_pid(long count)
{
    pid_t pid = 0;

    for (long i = 0; i < count; i++) {
        struct clone_args arguments = {
            .exit_signal = SIGCHLD, .set_tid = pid ? (uintptr_t)&pid : 0, .set_tid_size = pid != 0};

        require((pid = (pid_t)syscall(SYS_clone3, &arguments, sizeof arguments)) >= 0, "clone3");
        if (pid == 0) {
            prctl(PR_SET_NAME, i % 2 ? "light" : "heavy");
            (i % 2 ? light : heavy)(300 * MS);
            tell("cpu", read_clock(CLOCK_PROCESS_CPUTIME_ID));
            _exit(EXIT_SUCCESS);
        }
        wait(NULL);
    }
}

static volatile sig_atomic_t phase;

static void next_phase(int signal)
{
    (void)signal;
    phase++;
}

/* Heavy, medium and light in turn; SIGUSR1 moves on. */
static void on_signal(long unused)
{
    void (*const functions[])(int64_t) = {heavy, medium, light};

    (void)unused;
    signal(SIGUSR1, next_phase);
    say_ready();
    for (int64_t spent_in[3] = {0};;) {
        const int now = phase;
        if (now >= 3) {
            tell("medium", spent_in[1]);
            return;
        }
        spent_in[now] += timed(CLOCK_THREAD_CPUTIME_ID, functions[now], MS);
    }
}

static void *successor(void *unused)
{
    prctl(PR_SET_NAME, "odd) (name");
    medium(200 * MS);
    return unused;
}

static void succession(long count)
{
    for (long i = 0; i < count; i++)
        run_threads(1, successor);
}

static void *survivor(void *unused)
{
    split(0);
    return unused;
}

static void leaderless(long unused)
{
    (void)unused;
    start_thread(survivor, NULL);
    pthread_exit(NULL);
}

static void *usurper(void *unused)
{
    medium(200 * MS);
    doze(1500 * MS); /* so that it and the first have events of their own */
    execl("/proc/self/exe", "workload", "phases", "4", NULL);
    return unused;
}

static void exec_in_thread(long unused)
{
    (void)unused;
    run_threads(1, usurper);
}

static bool is_traced(void)
{
    FILE *file = fopen("/proc/self/status", "re");
    char text[4096] = "";

    require(file && fread(text, 1, sizeof text - 1, file), "status");
    fclose(file);
    return !strstr(text, "TracerPid:\t0\n");
}

static void *exec_next(void *count)
{
    execl("/proc/self/exe", "workload", "exec-chain", (const char *)count, NULL);
    return NULL;
}

/* A second thread makes an exec so many times, and never stays traced after it. */
static void exec_chain(long count)
{
    char next[32];

    for (int tries = 0; is_traced(); doze(MS))
        require(++tries < 5000, "still traced");
    snprintf(next, sizeof next, "%ld", count - 1);
    if (count > 0)
        pthread_join(start_thread(exec_next, next), NULL);
}

static int slow_child(void *length)
{
    doze(*(int64_t *)length);
    return 0;
}

FRAME void vfork_slowly(long milliseconds)
{
    _Alignas(16) char stack[16384];
    int64_t length = milliseconds * MS;

    waitpid(clone(slow_child, stack + sizeof stack, CLONE_VFORK | SIGCHLD, &length), NULL, 0);
}

FRAME void read_zeroes(int64_t amount)
{
    static char block[1 << 20];
    const int zeroes = open("/dev/zero", O_RDONLY);
    const int64_t end = read_clock(CLOCK_THREAD_CPUTIME_ID) + amount;

    while (read_clock(CLOCK_THREAD_CPUTIME_ID) < end)
        for (int i = 0; i < 200; i++)
            require(read(zeroes, block, sizeof block) == sizeof block, "short read");
    close(zeroes);
}

static void half_kernel(long milliseconds)
{
    tell("read_zeroes", timed(CLOCK_THREAD_CPUTIME_ID, read_zeroes, milliseconds * MS));
    heavy(milliseconds * MS);
}

static _Atomic int64_t time_reading;

static void *serve_request(void *unused)
{
    heavy(4 * MS);
    time_reading += timed(CLOCK_THREAD_CPUTIME_ID, read_zeroes, 4 * MS);
    return unused;
}

static void *accept_requests(void *unused)
{
    for (int i = 0; i < 30; i++)
        run_threads(1, serve_request);
    return unused;
}

/* So many requests are served at a time, each by a thread of its own that is half in the kernel. */
static void thread_per_request(long count)
{
    run_threads(count, accept_requests);
    tell("read_zeroes", time_reading);
}

FRAME void descend(long depth) /* NOLINT(misc-no-recursion): a deep stack is the point */
{
    volatile char padding[200] = {0};

    if (depth == 0) {
        doze(400 * MS); /* so that the way down is settled apart */
        heavy(1500 * MS);
    } else {
        descend(depth - 1);
    }
    padding[0]++;
}

static void deep(long depth)
{
    descend(depth);
}

static int there[2], back[2];

FRAME void *return_bytes(void *unused)
{
    for (char byte; read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1;)
        continue;
    return unused;
}

/* Unlike that of `spin`, its speed does not depend on where its code lies. */
INLINE void multiply(long rounds)
{
    static volatile uint64_t result = 3;
    uint64_t value = result;

    for (long round = 0; round < rounds; round++)
        value = value * value + 1;
    result = value;
}

FRAME void before_asking(long work)
{
    multiply(3 * work);
}

FRAME void after_asking(long work)
{
    multiply(work);
}

/* Two threads pass a byte to and fro, for good, and one does so much work in between. */
FRAME void ping_pong(long work)
{
    require(pipe(there) == 0 && pipe(back) == 0, "pipe");
    start_thread(return_bytes, NULL);
    say_ready();
    for (char byte = 0; write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1;) {
        after_asking(work);
        before_asking(work);
    }
}

FRAME void draw_token(int64_t size)
{
    static char token[1000];

    require(getrandom(token, (size_t)size, 0) == size, "getrandom");
}

static int compare_times(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

static void move_to_cpu(int cpu)
{
    cpu_set_t one;

    CPU_ZERO(&one);
    CPU_SET((size_t)cpu, &one);
    require(sched_setaffinity(0, sizeof one, &one) == 0, "affinity");
}

/* Starts the thread on one CPU, and moves the caller to another. */
static void start_apart(void *(*function)(void *))
{
    cpu_set_t allowed;
    int found = 0;

    sched_getaffinity(0, sizeof allowed, &allowed);
    for (int cpu = 0; cpu < CPU_SETSIZE && found < 2; cpu++) {
        if (!CPU_ISSET((size_t)cpu, &allowed))
            continue;
        move_to_cpu(cpu);
        if (found++ == 0)
            start_thread(function, NULL);
    }
}

/* A server with runs of microseconds. It tells the median, which leaves out stops and waits. */
static void requests(long count)
{
    int64_t *times = calloc((size_t)count, sizeof *times);
    char byte = 0;

    require(times && pipe(there) == 0 && pipe(back) == 0, "pipe");
    start_apart(return_bytes);
    for (long i = 0; i < count; i++) {
        require(write(there[1], &byte, 1) == 1, "write");
        poll(&(struct pollfd){.fd = back[0], .events = POLLIN}, 1, -1);
        require(read(back[0], &byte, 1) == 1, "read");
        times[i] = timed(CLOCK_MONOTONIC, draw_token, 1000);
    }
    qsort(times, (size_t)count, sizeof *times, compare_times);
    tell("draw_token", times[count / 2] * count);
    free(times);
}

FRAME void compute_briefly(long work)
{
    multiply(work);
}

/* It never sleeps, and its own code runs for only a microsecond or so at a time, for good. */
static void brief_calls(long work)
{
    static char block[32 << 10];
    const int zeroes = open("/dev/zero", O_RDONLY);

    say_ready();
    while (read(zeroes, block, sizeof block) == sizeof block)
        compute_briefly(work);
}

enum { FAULTED = 4 << 20 };
static char *faulted;

static void map_faulted(void)
{
    faulted = mmap(NULL, FAULTED, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(faulted, FAULTED, MADV_NOHUGEPAGE);
}

FRAME void touch_pages(int64_t value)
{
    for (int64_t offset = 0; offset < FAULTED; offset += 4096)
        faulted[offset] = (char)value;
}

/* Most of its time in the kernel is in no system call. */
static void faults(long rounds)
{
    int64_t touching = 0;

    map_faulted();
    for (long round = 0; round < rounds; round++) {
        touching += timed(CLOCK_THREAD_CPUTIME_ID, touch_pages, round);
        madvise(faulted, FAULTED, MADV_DONTNEED);
    }
    tell("touch_pages", touching);
}

FRAME void compile(int64_t rounds)
{
    multiply(rounds);
}

static _Atomic int64_t *job_times; /* of compile and of touch_pages */

/* As make does, it runs one process after another. Each computes, and then fills its memory. */
static void run_jobs(void)
{
    for (const int64_t end = read_clock(CLOCK_MONOTONIC) + 5 * SECOND;
         read_clock(CLOCK_MONOTONIC) < end; wait(NULL)) {
        if (fork() == 0) {
            job_times[0] += timed(CLOCK_THREAD_CPUTIME_ID, compile, 2000000);
            job_times[1] += timed(CLOCK_THREAD_CPUTIME_ID, touch_pages, 1);
            _exit(EXIT_SUCCESS);
        }
    }
}

/* So many at a time. */
static void jobs(long count)
{
    job_times = mmap(NULL, 2 * sizeof *job_times, PROT_READ | PROT_WRITE,
                     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    map_faulted();
    for (long i = 0; i < count; i++) {
        if (fork() == 0) {
            run_jobs();
            _exit(EXIT_SUCCESS);
        }
    }
    while (wait(NULL) > 0)
        continue;
    tell("compile", job_times[0]);
    tell("touch_pages", job_times[1]);
}

FRAME void populate(int64_t size)
{
    munmap(mmap(NULL, (size_t)size, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0),
           (size_t)size);
    NO_TAIL_CALL();
}

/* Its only calls are ones that no signal ends, each for so many megabytes. */
static void long_calls(long megabytes)
{
    int64_t populating = 0;

    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    while (populating < 3000 * MS) {
        const int64_t time = timed(CLOCK_THREAD_CPUTIME_ID, populate, megabytes << 20);

        populating += time;
        for (const int64_t end = read_clock(CLOCK_MONOTONIC) + time;
             read_clock(CLOCK_MONOTONIC) < end;)
            spin(1000);
    }
    tell("populate", populating);
}

/* Processes that sleep, and end with their parent. */
static void idle_processes(long count)
{
    for (long i = 0; i < count; i++) {
        if (fork() == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            allow_tracing();
            pause();
        }
    }
    idle(0);
}

/* So many processes a second come, work for 3 ms, and go 300 ms later, for good. */
static void churn(long rate)
{
    say_ready();
    for (;; doze(SECOND / rate)) {
        if (fork() == 0) {
            light(3 * MS);
            doze(300 * MS);
            _exit(EXIT_SUCCESS);
        }
        while (waitpid(-1, NULL, WNOHANG) > 0)
            continue;
    }
}

static void undumpable(long unused)
{
    prctl(PR_SET_DUMPABLE, 0);
    idle(unused);
}

/* The tracer of a child that sleeps. */
static void traced(long unused)
{
    const pid_t child = fork();

    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        allow_tracing();
        pause();
    }
    require(ptrace(PTRACE_SEIZE, child, NULL, NULL) == 0, "ptrace");
    idle(unused);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(long number);
    } modes[] = {
        {"split", split},
        {"in-step", in_step},
        {"phases", phases},
        {"fidgety", fidgety},
        {"crowd", crowd},
        {"new-crowd", new_crowd},
        {"rivals", rivals},
        {"idle", idle},
        {"one-busy", one_busy},
        {"rises-late", rises_late},
        {"mayflies", mayflies},
        {"brief-threads", brief_threads},
        {"brief-processes", brief_processes},
        {"reuse-pid", reuse_pid},
        {"on-signal", on_signal},
        {"succession", succession},
        {"leaderless", leaderless},
        {"exec-in-thread", exec_in_thread},
        {"exec-chain", exec_chain},
        {"vfork", vfork_slowly},
        {"half-kernel", half_kernel},
        {"thread-per-request", thread_per_request},
        {"deep", deep},
        {"ping-pong", ping_pong},
        {"brief-calls", brief_calls},
        {"requests", requests},
        {"faults", faults},
        {"jobs", jobs},
        {"long-calls", long_calls},
        {"idle-processes", idle_processes},
        {"churn", churn},
        {"undumpable", undumpable},
        {"traced", traced},
    };

    allow_tracing();
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        if (argc > 1 && strcmp(argv[1], modes[i].name) == 0) {
            modes[i].run(argc > 2 ? strtol(argv[2], NULL, 10) : 0);
            tell("cpu", read_clock(CLOCK_PROCESS_CPUTIME_ID));
            return EXIT_SUCCESS;
        }
    }
    return EXIT_FAILURE;
}
