/*
 * Stops at chosen moments, which a sampler meets only by chance. A child sleeps in a call that a
 * stop cuts short. Its standard input is a pipe that nothing must write to, and the values that a
 * wrong first argument would have all name that pipe.
 */
#include "sampler/ptrace/tracee.h"

#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

enum { PIPE_SIZE = 64 << 10, SIGNAL_STACK_SIZE = 256 << 10 };

/* The stops up to the release: the interruption, and the entry and exit of each call of the
 * helper's. */
static int count_stops(bool writes)
{
    return host_forgets_calls ? 5 : writes ? 3 : 1;
}

static const struct scene {
    bool writes; /* twice what the pipe holds; otherwise it waits for an event */
    bool has_signal_stack;
    enum { CALLS_ONCE, RETRIES_AT_ONCE, RETRIES_AFTER_WORK } habit;
} scenes[] = {{true, false, CALLS_ONCE},
              {true, true, CALLS_ONCE},
              {false, false, CALLS_ONCE},
              {false, true, CALLS_ONCE}};

struct child {
    struct scene scene;
    struct task_id id;
    int pipe[2], decoy[2];
    volatile struct outcome {
        long result; /* minus errno on failure */
        long calls;  /* that it has begun */
    } * outcome;     /* shared */
    long arrived;
};

/* On aarch64 its result is the first argument of the rt_sigreturn that follows. */
static long on_signal(int number)
{
    (void)number;
    return STDIN_FILENO;
}

__attribute__((noinline)) static void work(void)
{
    volatile char locals[256];

    for (size_t i = 0; i < sizeof locals; i++)
        locals[i] = 1;
}

static _Noreturn void become_child(const struct child *child)
{
    static char bytes[2 * PIPE_SIZE], stack[SIGNAL_STACK_SIZE];
    const int events = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(child->decoy[1], STDIN_FILENO);
    epoll_ctl(events, EPOLL_CTL_ADD, child->pipe[0], &event);
    if (child->scene.has_signal_stack)
        sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    sigaction(SIGUSR1,
              &(struct sigaction){.sa_handler = (sighandler_t)(void (*)(void))on_signal,
                                  .sa_flags = child->scene.has_signal_stack ? SA_ONSTACK : 0},
              NULL);

    do {
        if (child->scene.habit == RETRIES_AFTER_WORK)
            work();
        child->outcome->calls++;

        const long result =
            child->scene.writes
                ? syscall(SYS_write, child->pipe[1], bytes, sizeof bytes, 0, 0, 0, 0)
                : syscall(SYS_epoll_pwait, events, &event, 1, -1, NULL, 0, 0);
        child->outcome->result = result < 0 ? -errno : result;
    } while (child->scene.habit != CALLS_ONCE && child->outcome->result == -EINTR);
    _exit(0);
}

static bool is_asleep_in_call(const struct child *child)
{
    struct system_call call;

    return procfs_call(child->id, -1, &call) == CALL_AT_REST &&
           call.number == (child->scene.writes ? SYS_write : SYS_epoll_pwait);
}

static void await_sleep(const struct child *child)
{
    while (!is_asleep_in_call(child))
        usleep(1000);
}

static void start(struct child *child, struct scene scene)
{
    *child =
        (struct child){scene, .outcome = mmap(NULL, sizeof(struct outcome), PROT_READ | PROT_WRITE,
                                              MAP_SHARED | MAP_ANONYMOUS, -1, 0)};
    assert_true(pipe(child->pipe) == 0 && pipe(child->decoy) == 0);
    assert_int_equal(fcntl(child->pipe[1], F_SETPIPE_SZ, PIPE_SIZE), PIPE_SIZE);
    assert_int_equal(fcntl(child->decoy[1], F_SETPIPE_SZ, PIPE_SIZE), PIPE_SIZE);

    const pid_t pid = fork();
    if (pid == 0)
        become_child(child);
    child->id = (struct task_id){pid, pid};
    await_sleep(child);
}

static long bytes_in(int descriptor)
{
    int count = 0;

    ioctl(descriptor, FIONREAD, &count);
    return count;
}

/* Gives the call's result, once it is known to be the count of what arrived. */
static long finish(struct child *child)
{
    int status;

    assert_int_equal(waitpid(child->id.pid, &status, 0), child->id.pid);
    assert_int_equal(status, 0);
    assert_int_equal(bytes_in(child->decoy[0]), 0);

    const long result = child->outcome->result;
    if (child->scene.writes)
        assert_int_equal(result, child->arrived + bytes_in(child->pipe[0]));
    for (int end = 0; end < 2; end++) {
        close(child->pipe[end]);
        close(child->decoy[end]);
    }
    munmap((void *)child->outcome, sizeof(struct outcome));
    return result;
}

/* As waitid would give it. */
static int await_stop(const struct child *child)
{
    int status;

    assert_int_equal(waitpid(child->id.pid, &status, WUNTRACED), child->id.pid);
    assert_true(WIFSTOPPED(status));
    return status >> 8;
}

static void seize_without_stop(const struct child *child)
{
    if (ptrace(PTRACE_SEIZE, child->id.tid, NULL, (void *)PTRACE_O_TRACESYSGOOD) == 0)
        return;
    kill(child->id.pid, SIGKILL);
    skip(); /* ptrace is not allowed */
}

static void interrupt(const struct child *child)
{
    seize_without_stop(child);
    ptrace(PTRACE_INTERRUPT, child->id.tid, NULL, NULL);
}

/* Does the helper's work until the release. The signal is sent at the stop of that number. */
static void serve(struct child *child, int signal, int moment)
{
    static char room[PIPE_SIZE];
    struct tracee tracee = {.id = child->id};
    struct stopped_thread thread;
    bool is_released = false;

    for (; !is_released; moment--) {
        const int status = await_stop(child);

        if (child->scene.writes && child->arrived == 0)
            child->arrived = read(child->pipe[0], room, sizeof room);
        if (moment == 0)
            kill(child->id.pid, signal);
        assert_true(host_read_stopped(child->id.tid, &thread));
        is_released =
            tracee_resume(&tracee, status, tracee.phase == TRACEE_INTERRUPTED ? &thread : NULL);
    }
    assert_true(moment < 0);
}

static void send_event(const struct child *child)
{
    assert_true(child->scene.writes || write(child->pipe[1], "", 1) == 1);
}

static void a_call_that_a_stop_cut_short_goes_on(void **state)
{
    struct child child;

    (void)state;
    for (size_t i = 0; i < COUNT_OF(scenes); i++) {
        start(&child, scenes[i]);
        interrupt(&child);
        serve(&child, 0, -1);
        send_event(&child);
        assert_int_equal(finish(&child), scenes[i].writes ? 2 * PIPE_SIZE : 1);
    }
}

/* The stop comes as rt_sigreturn has put back the registers with which the call returned. */
static void a_call_that_a_handler_cut_short_stays_so(void **state)
{
    struct child child;

    (void)state;
    for (size_t i = 0; i < COUNT_OF(scenes); i++) {
        start(&child, scenes[i]);
        seize_without_stop(&child);
        kill(child.id.pid, SIGUSR1);
        assert_int_equal(await_stop(&child), SIGUSR1);
        ptrace(PTRACE_SYSCALL, child.id.tid, NULL, (void *)SIGUSR1);
        await_stop(&child);
        ptrace(PTRACE_SYSCALL, child.id.tid, NULL, NULL);
        await_stop(&child);
        ptrace(PTRACE_INTERRUPT, child.id.tid, NULL, NULL);
        ptrace(PTRACE_CONT, child.id.tid, NULL, NULL);
        serve(&child, 0, -1);
        send_event(&child);
        assert_int_equal(finish(&child), scenes[i].writes ? PIPE_SIZE : -EINTR);
    }
}

/* How many of three stops end a call that a handler has ended twice, so that its frame is alike. */
static long count_ends_after_handler(struct scene scene)
{
    struct child child;

    start(&child, scene);
    for (long calls = 1; calls <= 2; calls++) {
        kill(child.id.pid, SIGUSR1);
        while (child.outcome->calls == calls)
            usleep(1000);
        await_sleep(&child);
    }
    for (int stop = 0; stop < 3; stop++) {
        interrupt(&child);
        serve(&child, 0, -1);
        await_sleep(&child);
    }

    const long ends = child.outcome->calls - 3;
    send_event(&child);
    assert_int_equal(finish(&child), 1);
    return ends;
}

static void an_old_frame_is_not_taken_for_a_new_one(void **state)
{
    (void)state;
    assert_int_equal(count_ends_after_handler((struct scene){false, false, RETRIES_AFTER_WORK}), 0);
}

static void an_old_frame_that_is_just_like_a_new_one_counts_once(void **state)
{
    (void)state;
    assert_in_range(count_ends_after_handler((struct scene){false, false, RETRIES_AT_ONCE}), 0,
                    host_forgets_calls);
    assert_in_range(count_ends_after_handler((struct scene){false, true, RETRIES_AT_ONCE}), 0,
                    host_forgets_calls);
}

static void a_handled_signal_ends_the_call_whenever_it_comes(void **state)
{
    struct child child;

    (void)state;
    for (size_t i = 0; i < COUNT_OF(scenes); i++) {
        for (int moment = 0; moment < count_stops(scenes[i].writes); moment++) {
            start(&child, scenes[i]);
            interrupt(&child);
            serve(&child, SIGUSR1, moment);

            const long result = finish(&child);
            assert_true(scenes[i].writes ? result >= PIPE_SIZE : result == -EINTR);
        }
    }
}

/* The second stop comes before the child has moved, so its latest call may be the helper's. */
static void a_stop_after_sigstop_does_not_mistake_the_call(void **state)
{
    struct child child;

    (void)state;
    for (int moment = 0; moment < count_stops(true); moment++) {
        start(&child, scenes[0]);
        interrupt(&child);
        serve(&child, SIGSTOP, moment);
        assert_int_equal(await_stop(&child), SIGSTOP);
        seize_without_stop(&child);
        await_stop(&child);
        kill(child.id.pid, SIGCONT);
        ptrace(PTRACE_CONT, child.id.tid, NULL, NULL);
        serve(&child, 0, -1);
        assert_true(finish(&child) >= PIPE_SIZE);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_call_that_a_stop_cut_short_goes_on),
        cmocka_unit_test(a_call_that_a_handler_cut_short_stays_so),
        cmocka_unit_test(an_old_frame_is_not_taken_for_a_new_one),
        cmocka_unit_test(an_old_frame_that_is_just_like_a_new_one_counts_once),
        cmocka_unit_test(a_handled_signal_ends_the_call_whenever_it_comes),
        cmocka_unit_test(a_stop_after_sigstop_does_not_mistake_the_call),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
