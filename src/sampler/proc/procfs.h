/* What /proc says of a thread. Reading it disturbs nothing. Times are in nanoseconds. */
#ifndef TPROF_SAMPLER_PROC_PROCFS_H
#define TPROF_SAMPLER_PROC_PROCFS_H

#include "arch/arch.h"
#include "base/array.h"
#include "base/buffer.h"

#include <sys/types.h>

struct task_id {
    pid_t pid, tid;
};

struct procfs_path {
    char text[96];
};

/* These advance only at kernel ticks and switches. */
struct schedstat {
    int64_t run, wait; /* on a CPU; on a run queue, counted when the wait ends */
    uint64_t arrivals; /* on a CPU */
};

struct task_stat {
    char name[64];
    char state;
    pid_t parent;
    int cpu; /* the last that it was on */
    bool is_kernel_thread, is_exiting, is_real_time;
    bool may_be_32_bit;    /* by where its stack is */
    bool ignores_children; /* so their time is never added to `reaped` */
    int64_t user, system;
    int64_t reaped;   /* the CPU time of the descendants that the process has waited for */
    int64_t started;  /* by CLOCK_BOOTTIME */
    int64_t resident; /* bytes */
    int64_t minor_faults;
    uint64_t image; /* changes with exec */
};

struct switches {
    uint64_t voluntary, forced;
};

/* Sets of signals; see procfs_signal_bit. */
struct task_signals {
    uint64_t deliverable; /* pending and not blocked */
    uint64_t ignored;     /* also by default */
};

struct descriptor_status {
    mode_t type; /* such as S_IFIFO */
    uint64_t inode;
    bool is_terminal;
    bool is_memory; /* /dev/zero, /dev/urandom and their like */
};

struct socket_protocol {
    char name[32]; /* such as "TCPv6" */
};

struct unix_socket {
    bool is_stream, is_listening;
    char path[112]; /* empty where it has none */
};

/* A folder of /proc. Its inode changes when the number is given to another process. */
struct procfs_entry {
    pid_t id;
    uint64_t inode;
};

struct procfs_entries {
    struct procfs_entry *items;
    uint32_t count, capacity;
};

enum call_status { CALL_UNREADABLE, CALL_RUNNING, CALL_AT_REST };

struct task_id procfs_self(void);

/* The path of a file in the thread's folder, and that of a descriptor in "fd" or "fdinfo". */
struct procfs_path procfs_path(struct task_id id, const char *name);
struct procfs_path procfs_descriptor_path(struct task_id id, const char *folder, int descriptor);

/* A descriptor for the file of that name in the thread's folder, or -1 with errno set. */
int procfs_open(struct task_id id, const char *name);

/* As buffer_load, for a file in the thread's folder. */
bool procfs_load(struct task_id id, const char *name, struct buffer *text);

/* Takes the next word, which counts as zero unless it is a decimal or 0x number. */
uint64_t procfs_take_number(struct span *text);

/* The value in the line "key: value", and the decimal or hexadecimal number that it starts with. */
struct span procfs_field(struct span text, const char *key);
uint64_t procfs_number(struct span text, const char *key);
uint64_t procfs_mask(struct span text, const char *key);

/* These are false once the thread is gone. `descriptor` is that file, kept open, or -1. */
bool procfs_schedstat(struct task_id id, int descriptor, struct schedstat *out);
bool procfs_stat(struct task_id id, int descriptor, struct task_stat *out);

/* Of all its threads, present and past. They are left as they are on failure. */
void procfs_process_times(pid_t pid, int64_t *user, int64_t *system);
bool procfs_switches(struct task_id id, int descriptor, struct switches *out);

/* Fills *call for a thread at rest. It needs permission to trace, and sets errno without. */
enum call_status procfs_call(struct task_id id, int descriptor, struct system_call *call);
bool procfs_is_running(struct task_id id);

/* These are zero once the thread is gone. */
struct task_signals procfs_signals(struct task_id id);
pid_t procfs_tracer(struct task_id id);
int procfs_open_flags(struct task_id id, int descriptor);

/* How many seccomp filters it has; -1 if it is restricted and the kernel does not count them. */
int procfs_seccomp_filters(struct task_id id);

/* From the table of the thread's network namespace. */
bool procfs_unix_socket(struct task_id id, uint64_t inode, struct unix_socket *socket);

bool procfs_is_32_bit(struct task_id id);

/* These are zeroed where the descriptor is not open, or is no socket. */
struct descriptor_status procfs_descriptor_status(struct task_id id, int descriptor);
struct socket_protocol procfs_socket_protocol(struct task_id id, int descriptor);

/* The number of threads, which is much cheaper than their list; zero once the process is gone. */
uint32_t procfs_count_threads(pid_t pid);

/* These append to the list. */
void procfs_list_processes(struct procfs_entries *processes);
void procfs_list_threads(pid_t pid, struct index_list *tids);
void procfs_list_descriptors(struct task_id id, uint32_t limit, struct index_list *descriptors);

static inline bool procfs_has_ended(const struct task_stat *stat)
{
    return stat->state == 'Z' || stat->state == 'X';
}

static inline uint64_t procfs_signal_bit(int signal)
{
    return UINT64_C(1) << (signal - 1);
}

#endif
