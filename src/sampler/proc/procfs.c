#include "sampler/proc/procfs.h"

#include "base/units.h"

#include <dirent.h>
#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/major.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { EXITING_FLAG = 0x4, KERNEL_THREAD_FLAG = 0x200000, LISTENING_FLAG = 0x10000 };
enum { STATUS_SIZE = 16384 };

/* The columns of the stat file, numbered as in proc(5). */
enum {
    STAT_PARENT = 4,
    STAT_FLAGS = 9,
    STAT_MINOR_FAULTS = 10,
    STAT_USER = 14,
    STAT_SYSTEM = 15,
    STAT_CHILDREN_USER = 16,
    STAT_CHILDREN_SYSTEM = 17,
    STAT_THREADS = 20,
    STAT_STARTED = 22,
    STAT_RESIDENT = 24,
    STAT_CODE_END = 27,
    STAT_STACK_START = 28,
    STAT_IGNORED = 33,
    STAT_CPU = 39,
    STAT_POLICY = 41,
};

/* Files */

struct task_id procfs_self(void)
{
    return (struct task_id){getpid(), getpid()};
}

struct procfs_path procfs_path(struct task_id id, const char *name)
{
    struct procfs_path path;

    snprintf(path.text, sizeof path.text, "/proc/%d/task/%d/%s", id.pid, id.tid, name);
    return path;
}

struct procfs_path procfs_descriptor_path(struct task_id id, const char *folder, int descriptor)
{
    char name[32];

    snprintf(name, sizeof name, "%s/%d", folder, descriptor);
    return procfs_path(id, name);
}

int procfs_open(struct task_id id, const char *name)
{
    return open(procfs_path(id, name).text, O_RDONLY | O_CLOEXEC);
}

bool procfs_load(struct task_id id, const char *name, struct buffer *text)
{
    return buffer_load(text, procfs_path(id, name).text);
}

/* For the files that come in one read. The span is empty on failure. */
static struct span read_small(struct task_id id, const char *name, int kept, char *room,
                              size_t size)
{
    const int descriptor = kept >= 0 ? kept : procfs_open(id, name);
    const ssize_t count = descriptor >= 0 ? pread(descriptor, room, size, 0) : 0;

    if (descriptor >= 0 && descriptor != kept)
        close(descriptor);
    return (struct span){room, count > 0 ? (size_t)count : 0};
}

/* Fields */

struct span procfs_field(struct span text, const char *key)
{
    for (struct span line; span_take_until(&text, '\n', &line);)
        if (span_take_prefix(&line, key) && span_take_prefix(&line, ":"))
            return span_trim(line);
    return span_of("");
}

static uint64_t take_in_base(struct span *text, unsigned base)
{
    struct span word;
    uint64_t number;

    if (!span_take_word(text, &word))
        return 0;
    base = span_take_prefix(&word, "0x") ? 16 : base;
    return span_take_unsigned(&word, base, &number) ? number : 0;
}

uint64_t procfs_take_number(struct span *text)
{
    return take_in_base(text, 10);
}

uint64_t procfs_number(struct span text, const char *key)
{
    struct span value = procfs_field(text, key);

    return take_in_base(&value, 10);
}

uint64_t procfs_mask(struct span text, const char *key)
{
    struct span value = procfs_field(text, key);

    return take_in_base(&value, 16);
}

/* Threads */

bool procfs_schedstat(struct task_id id, int descriptor, struct schedstat *out)
{
    char room[96];
    struct span text = read_small(id, "schedstat", descriptor, room, sizeof room);

    if (text.length == 0)
        return false;
    out->run = (int64_t)procfs_take_number(&text);
    out->wait = (int64_t)procfs_take_number(&text);
    out->arrivals = procfs_take_number(&text);
    return true;
}

static int64_t from_clock_ticks(uint64_t ticks)
{
    return (int64_t)ticks * (NS_PER_SECOND / sysconf(_SC_CLK_TCK));
}

/* Node calls its first thread "MainThread", and so its process. */
static void take_program_name(struct task_id id, struct task_stat *out)
{
    char path[PATH_MAX];
    const ssize_t length = readlink(procfs_path(id, "exe").text, path, sizeof path);

    if (length <= 0)
        return;

    struct span name = span_basename((struct span){path, (size_t)length});
    span_take_suffix(&name, " (deleted)");
    snprintf(out->name, sizeof out->name, "%.*s", SPAN_ARGS(name));
}

bool procfs_stat(struct task_id id, int descriptor, struct task_stat *out)
{
    char room[1024];
    struct span text = read_small(id, "stat", descriptor, room, sizeof room);
    const char *opening = span_find(text, "("), *closing = span_find_last(text, ')');
    uint64_t column[STAT_POLICY + 1];
    struct span state;

    if (!opening || !closing)
        return false;
    text = span_between(closing + 1, span_end(text));
    if (!span_take_word(&text, &state))
        return false;
    for (size_t i = STAT_PARENT; i < COUNT_OF(column); i++)
        column[i] = procfs_take_number(&text);
    /* One that is reaped during the read has zeroes for its parent and its times too. */
    if (column[STAT_THREADS] == 0)
        return false;
    *out = (struct task_stat){
        .state = state.data[0],
        .parent = (pid_t)column[STAT_PARENT],
        .cpu = (int)column[STAT_CPU],
        .is_real_time = column[STAT_POLICY] != SCHED_OTHER && column[STAT_POLICY] != SCHED_BATCH &&
                        column[STAT_POLICY] != SCHED_IDLE,
        .is_kernel_thread = column[STAT_FLAGS] & KERNEL_THREAD_FLAG,
        .is_exiting = column[STAT_FLAGS] & EXITING_FLAG,
        .may_be_32_bit = column[STAT_STACK_START] <= UINT32_MAX,
        .ignores_children = column[STAT_IGNORED] & procfs_signal_bit(SIGCHLD),
        .user = from_clock_ticks(column[STAT_USER]),
        .system = from_clock_ticks(column[STAT_SYSTEM]),
        .reaped = from_clock_ticks(column[STAT_CHILDREN_USER] + column[STAT_CHILDREN_SYSTEM]),
        .started = from_clock_ticks(column[STAT_STARTED]),
        .resident = (int64_t)column[STAT_RESIDENT] * getpagesize(),
        .minor_faults = (int64_t)column[STAT_MINOR_FAULTS],
        .image = column[STAT_CODE_END] + column[STAT_STACK_START],
    };
    snprintf(out->name, sizeof out->name, "%.*s", SPAN_ARGS(span_between(opening + 1, closing)));
    if (id.tid == id.pid && span_ends_with(span_of(out->name), "MainThread"))
        take_program_name(id, out);
    return true;
}

void procfs_process_times(pid_t pid, int64_t *user, int64_t *system)
{
    const struct task_id id = {pid, pid};
    const int descriptor = procfs_open(id, "../../stat");
    struct task_stat stat;

    if (descriptor < 0)
        return;
    if (procfs_stat(id, descriptor, &stat)) {
        *user = stat.user;
        *system = stat.system;
    }
    close(descriptor);
}

bool procfs_switches(struct task_id id, int descriptor, struct switches *out)
{
    char room[STATUS_SIZE];
    const struct span text = read_small(id, "status", descriptor, room, sizeof room);

    if (text.length == 0)
        return false;
    *out = (struct switches){procfs_number(text, "voluntary_ctxt_switches"),
                             procfs_number(text, "nonvoluntary_ctxt_switches")};
    return true;
}

struct task_signals procfs_signals(struct task_id id)
{
    const uint64_t harmless = procfs_signal_bit(SIGCHLD) | procfs_signal_bit(SIGCONT) |
                              procfs_signal_bit(SIGURG) | procfs_signal_bit(SIGWINCH);
    char room[STATUS_SIZE];
    const struct span text = read_small(id, "status", -1, room, sizeof room);
    const uint64_t pending = procfs_mask(text, "SigPnd") | procfs_mask(text, "ShdPnd");

    return (struct task_signals){
        .deliverable = pending & ~procfs_mask(text, "SigBlk"),
        .ignored = procfs_mask(text, "SigIgn") | (harmless & ~procfs_mask(text, "SigCgt")),
    };
}

pid_t procfs_tracer(struct task_id id)
{
    char room[STATUS_SIZE];

    return (pid_t)procfs_number(read_small(id, "status", -1, room, sizeof room), "TracerPid");
}

int procfs_seccomp_filters(struct task_id id)
{
    char room[STATUS_SIZE];
    const struct span text = read_small(id, "status", -1, room, sizeof room);
    const int count = (int)procfs_number(text, "Seccomp_filters");

    return count == 0 && procfs_number(text, "Seccomp") != 0 ? -1 : count;
}

enum call_status procfs_call(struct task_id id, int descriptor, struct system_call *call)
{
    char room[256];
    struct span text = read_small(id, "syscall", descriptor, room, sizeof room);

    *call = (struct system_call){0};
    if (!span_take_integer(&text, &call->number))
        return span_starts_with(text, "running") ? CALL_RUNNING : CALL_UNREADABLE;
    if (call->number >= 0)
        for (size_t i = 0; i < COUNT_OF(call->arguments); i++)
            call->arguments[i] = procfs_take_number(&text);
    call->sp = procfs_take_number(&text);
    call->pc = procfs_take_number(&text);
    return CALL_AT_REST;
}

bool procfs_is_running(struct task_id id)
{
    return procfs_call(id, -1, &(struct system_call){0}) == CALL_RUNNING;
}

bool procfs_is_32_bit(struct task_id id)
{
    char identity[EI_NIDENT];

    return read_small(id, "exe", -1, identity, sizeof identity).length == sizeof identity &&
           identity[EI_CLASS] == ELFCLASS32;
}

/* Descriptors */

int procfs_open_flags(struct task_id id, int descriptor)
{
    char name[32], room[128] = "";

    snprintf(name, sizeof name, "fdinfo/%d", descriptor);

    const struct span text = read_small(id, name, -1, room, sizeof room - 1);
    return (int)strtoul(procfs_field(text, "flags").data, NULL, 8);
}

/* The type never changes, so a network file system that hangs need not be asked. */
struct descriptor_status procfs_descriptor_status(struct task_id id, int descriptor)
{
    struct statx file;

    if (statx(AT_FDCWD, procfs_descriptor_path(id, "fd", descriptor).text, AT_STATX_DONT_SYNC,
              STATX_TYPE | STATX_INO, &file) != 0)
        return (struct descriptor_status){0};

    const unsigned major = S_ISCHR(file.stx_mode) ? file.stx_rdev_major : 0;
    return (struct descriptor_status){
        .type = file.stx_mode & S_IFMT,
        .inode = file.stx_ino,
        .is_terminal = major == TTY_MAJOR || major == TTYAUX_MAJOR ||
                       major - UNIX98_PTY_SLAVE_MAJOR < UNIX98_PTY_MAJOR_COUNT,
        .is_memory = major == MEM_MAJOR,
    };
}

struct socket_protocol procfs_socket_protocol(struct task_id id, int descriptor)
{
    struct socket_protocol protocol = {""};

    getxattr(procfs_descriptor_path(id, "fd", descriptor).text, "system.sockprotoname",
             protocol.name, sizeof protocol.name - 1);
    return protocol;
}

/* Lines of "ADDRESS: USERS PROTOCOL FLAGS TYPE STATE INODE PATH". */
bool procfs_unix_socket(struct task_id id, uint64_t inode, struct unix_socket *socket)
{
    enum { FLAGS = 3, TYPE, STATE };
    struct buffer text = {0};
    bool found = false;

    procfs_load(id, "net/unix", &text);
    for (struct span rest = buffer_span(&text), line;
         !found && span_take_until(&rest, '\n', &line);) {
        uint64_t column[STATE + 1];

        for (size_t i = 0; i < COUNT_OF(column); i++)
            column[i] = take_in_base(&line, 16);
        if (!(found = procfs_take_number(&line) == inode))
            continue;
        socket->is_stream = column[TYPE] == SOCK_STREAM;
        socket->is_listening = column[FLAGS] & LISTENING_FLAG;
        snprintf(socket->path, sizeof socket->path, "%.*s", SPAN_ARGS(span_trim(line)));
    }
    buffer_free(&text);
    return found;
}

/* Folders */

static struct procfs_path threads_folder(pid_t pid)
{
    struct procfs_path path;

    snprintf(path.text, sizeof path.text, "/proc/%d/task", pid);
    return path;
}

uint32_t procfs_count_threads(pid_t pid)
{
    struct stat folder;

    if (stat(threads_folder(pid).text, &folder) != 0 || folder.st_nlink < 2)
        return 0;
    return (uint32_t)folder.st_nlink - 2;
}

static void list_entries(const char *path, uint32_t limit, struct procfs_entries *entries)
{
    DIR *folder = opendir(path);

    if (!folder)
        return;
    for (const struct dirent *entry; entries->count < limit && (entry = readdir(folder));) {
        struct span name = span_of(entry->d_name);
        if (is_digit(entry->d_name[0]))
            ARRAY_PUSH(entries,
                       (struct procfs_entry){(pid_t)procfs_take_number(&name), entry->d_ino});
    }
    closedir(folder);
}

static void list_numbers(const char *path, uint32_t limit, struct index_list *numbers)
{
    struct procfs_entries entries = {0};

    list_entries(path, limit, &entries);
    for (uint32_t i = 0; i < entries.count; i++)
        ARRAY_PUSH(numbers, (uint32_t)entries.items[i].id);
    ARRAY_FREE(&entries);
}

void procfs_list_processes(struct procfs_entries *processes)
{
    list_entries("/proc", UINT32_MAX, processes);
}

void procfs_list_threads(pid_t pid, struct index_list *tids)
{
    list_numbers(threads_folder(pid).text, UINT32_MAX, tids);
}

void procfs_list_descriptors(struct task_id id, uint32_t limit, struct index_list *descriptors)
{
    list_numbers(procfs_path(id, "fd").text, limit, descriptors);
}
