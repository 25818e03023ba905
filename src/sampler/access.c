#include "sampler/access.h"

#include "base/i18n.h"
#include "base/units.h"
#include "sampler/proc/procfs.h"

#include <errno.h>
#include <linux/capability.h>
#include <pwd.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { YAMA_DESCENDANTS = 1, YAMA_ADMIN_ONLY, YAMA_NOBODY };

bool access_check_system(struct error *error)
{
    char self[32];
    const ssize_t length = readlink("/proc/self", self, sizeof self);
    struct span number = {self, length > 0 ? (size_t)length : 0};
    struct schedstat counters;

    if (access("/proc/stat", F_OK) == 0 && (pid_t)procfs_take_number(&number) != getpid())
        return FAIL(error,
                    _("/proc shows the processes of another pid namespace than tprof's; mount "
                      "its own, as 'unshare --mount-proc' does"));
    if (!procfs_schedstat(procfs_self(), -1, &counters) || counters.arrivals == 0)
        return FAIL(error, _("this system does not tell how long threads run; sampling needs /proc "
                             "mounted, and a kernel with CONFIG_SCHED_INFO"));
    return true;
}

bool access_check_ptrace(struct error *error)
{
    /* Nobody traces itself, so this fails with ESRCH wherever the call is allowed at all. */
    if (ptrace(PTRACE_INTERRUPT, getpid(), NULL, NULL) != 0 && errno != ESRCH)
        return FAIL(error, _("the ptrace system call is forbidden here; in a container, allow it "
                             "with --cap-add SYS_PTRACE"));
    return true;
}

static uint64_t status_number(struct task_id id, const char *key, unsigned base)
{
    struct buffer status = {0};
    uint64_t number = 0;

    procfs_load(id, "status", &status);
    struct span value = procfs_field(buffer_span(&status), key);
    span_take_unsigned(&value, base, &number);
    buffer_free(&status);
    return number;
}

static int64_t yama_scope(void)
{
    struct buffer text = {0};
    int64_t scope = 0;

    buffer_load(&text, "/proc/sys/kernel/yama/ptrace_scope");
    struct span rest = buffer_span(&text);
    span_take_integer(&rest, &scope);
    buffer_free(&text);
    return scope;
}

/* The kernel gives root the files of a process that is setuid or has asked not to be dumped. */
static bool is_undumpable(struct task_id id)
{
    const int descriptor = procfs_open(id, "stat");
    struct stat file;

    if (descriptor < 0)
        return false;
    const bool undumpable = fstat(descriptor, &file) == 0 && file.st_uid != geteuid();
    close(descriptor);
    return undumpable;
}

static bool may_trace_others(void)
{
    return status_number(procfs_self(), "CapEff", 16) >> CAP_SYS_PTRACE & 1;
}

bool access_check_launch(struct error *error)
{
    const int64_t scope = yama_scope();

    if (scope == YAMA_NOBODY)
        return FAIL(error, _("no permission to sample a command: Yama forbids all tracing "
                             "(kernel.yama.ptrace_scope is 3), and only a reboot can lower that"));
    if (scope == YAMA_ADMIN_ONLY && !may_trace_others())
        return FAIL(error, _("no permission to sample a command: Yama lets only root trace "
                             "(kernel.yama.ptrace_scope is 2); use sudo, or run 'sudo sysctl "
                             "kernel.yama.ptrace_scope=1'"));
    return true;
}

static bool refuse_other_user(pid_t pid, uid_t owner, struct error *error)
{
    const struct passwd *user = getpwuid(owner);

    return FAIL(error,
                _("no permission to sample process %d: it belongs to another user (%s); run tprof "
                  "as that user or with sudo"),
                pid, user ? user->pw_name : units_exact(owner, 0).text);
}

static bool explain_denial(struct task_id id, struct error *error)
{
    const uid_t owner = (uid_t)status_number(id, "Uid", 10);
    const int64_t scope = yama_scope();

    if (scope == YAMA_NOBODY)
        return FAIL(error,
                    _("no permission to sample process %d: Yama forbids all tracing "
                      "(kernel.yama.ptrace_scope is 3), and only a reboot can lower that"),
                    id.pid);
    if (may_trace_others())
        return FAIL(error,
                    _("no permission to sample process %d: a security module or a user namespace "
                      "forbids tracing it; look for the denial in the audit log, or run tprof on "
                      "the host"),
                    id.pid);
    if (geteuid() == 0)
        return FAIL(error,
                    _("no permission to sample process %d: root lacks CAP_SYS_PTRACE here, as in "
                      "most containers; start the container with --cap-add SYS_PTRACE, or run "
                      "tprof on the host"),
                    id.pid);
    if (owner != geteuid())
        return refuse_other_user(id.pid, owner, error);
    if (scope >= YAMA_DESCENDANTS && !is_undumpable(id))
        return FAIL(
            error,
            _("no permission to sample process %d: Yama restricts tracing "
              "(kernel.yama.ptrace_scope is %d); use sudo, run 'sudo sysctl "
              "kernel.yama.ptrace_scope=0', or at level 1 start it with 'tprof -- COMMAND'"),
            id.pid, (int)scope);
    return FAIL(error,
                _("no permission to sample process %d: it holds privileges that you lack, or has "
                  "asked not to be traced; run tprof with sudo"),
                id.pid);
}

/* A process lives on after its first thread has exited. */
static bool find_living_thread(struct task_id *id, struct task_stat *stat)
{
    struct index_list tids = {0};
    bool found = false;

    procfs_list_threads(id->pid, &tids);
    for (uint32_t i = 0; i < tids.count && !found; i++) {
        id->tid = (pid_t)tids.items[i];
        found = procfs_stat(*id, -1, stat) && !procfs_has_ended(stat);
    }
    ARRAY_FREE(&tids);
    return found;
}

/* Another tprof holds a thread only for a moment, and is no obstacle. */
static bool check_untraced(struct task_id id, struct error *error)
{
    enum { LOOKS = 10 };
    struct task_stat stat = {.name = "?"};
    pid_t tracer = 0;

    for (int look = 0; look < LOOKS; look++) {
        tracer = procfs_tracer(id);
        if (tracer == 0)
            return true;
        nanosleep(&(struct timespec){.tv_nsec = 3 * NS_PER_MS}, NULL);
    }
    procfs_stat((struct task_id){tracer, tracer}, -1, &stat);
    return FAIL(error,
                _("process %d is already traced by process %d (%s); detach that tracer, or use "
                  "--engine perf"),
                id.pid, tracer, stat.name);
}

static bool explain_absence(pid_t pid, struct error *error)
{
    if (pid > 0 && kill(pid, 0) != 0 && errno == EPERM)
        return FAIL(error,
                    _("no permission to sample process %d: it belongs to another user; run tprof "
                      "as that user or with sudo"),
                    pid);
    return FAIL(error, _("no such process: %d; find the pid with ps or pgrep"), pid);
}

bool access_check_process(pid_t pid, bool may_stop, struct error *error)
{
    struct task_id id = {pid, pid};
    const pid_t group = (pid_t)status_number(id, "Tgid", 10);
    struct task_stat stat;
    struct system_call call;

    if (group == 0)
        return explain_absence(pid, error);
    if (group == getpid())
        return FAIL(error, _("process %d is tprof itself"), pid);
    if (group != pid)
        return FAIL(error, _("%d is a thread of process %d; use -p %d --thread %d"), pid, group,
                    group, pid);
    if (!find_living_thread(&id, &stat))
        return FAIL(error, _("process %d has ended, and is a zombie until its parent reaps it"),
                    pid);
    if (stat.is_kernel_thread)
        return FAIL(error,
                    _("process %d (%s) is a kernel thread; record it with perf, and open the "
                      "result with tprof"),
                    pid, stat.name);
    if (procfs_call(id, -1, &call) == CALL_UNREADABLE)
        return errno == EPERM || errno == EACCES ? explain_denial(id, error)
                                                 : explain_absence(pid, error);
    if (procfs_is_32_bit(id))
        return FAIL(error,
                    _("process %d (%s) is a 32-bit program, and tprof samples only 64-bit ones; "
                      "record it with perf, and open the result with tprof"),
                    pid, stat.name);
    return !may_stop || check_untraced(id, error);
}
