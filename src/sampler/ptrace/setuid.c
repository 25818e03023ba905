#include "sampler/ptrace/setuid.h"

#include "target/remote.h"

#include <elf.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

enum { VDSO_SIZE = 16384 };

/* The second number of a line of the status file, such as the effective user. */
static uint64_t effective(const struct buffer *status, const char *key)
{
    struct span value = procfs_field(buffer_span(status), key);

    procfs_take_number(&value);
    return procfs_take_number(&value);
}

static bool was_denied_privileges(struct task_id id, const char *path, const struct stat *program)
{
    const bool has_capabilities = getxattr(path, "security.capability", NULL, 0) > 0;
    struct buffer status = {0};

    if (!(program->st_mode & (S_ISUID | S_ISGID)) && !has_capabilities)
        return false;
    procfs_load(id, "status", &status);

    const bool denied =
        ((program->st_mode & S_ISUID) && effective(&status, "Uid") != program->st_uid) ||
        ((program->st_mode & S_ISGID) && effective(&status, "Gid") != program->st_gid) ||
        (has_capabilities && procfs_mask(buffer_span(&status), "CapPrm") == 0);
    buffer_free(&status);
    return denied;
}

static uint64_t auxiliary_value(const struct buffer *vector, uint64_t type)
{
    for (size_t offset = 0; offset + sizeof(Elf64_auxv_t) <= vector->length;
         offset += sizeof(Elf64_auxv_t)) {
        Elf64_auxv_t entry;
        memcpy(&entry, vector->data + offset, sizeof entry);
        if (entry.a_type == type)
            return entry.a_un.a_val;
    }
    return 0;
}

static bool names_program(struct task_id id, uint64_t address, const struct stat *program)
{
    char name[PATH_MAX] = "";
    struct stat file;

    remote_copy(&(struct remote){.tid = id.tid}, address, name, sizeof name - 1);

    char *path =
        memory_format("%s/%s", procfs_path(id, name[0] == '/' ? "root" : "cwd").text, name);
    const bool is_same =
        stat(path, &file) == 0 && file.st_dev == program->st_dev && file.st_ino == program->st_ino;
    free(path);
    return is_same;
}

/* The address just after a system call instruction of the vdso, or zero. */
static uint64_t find_call_instruction(pid_t tid, uint64_t vdso)
{
    const struct arch *arch = arch_host();
    char code[VDSO_SIZE];
    const size_t size = remote_copy(&(struct remote){.tid = tid}, vdso, code, sizeof code);

    for (size_t at = 0; at + arch->system_call_length <= size; at += arch->instruction_alignment)
        if (memcmp(code + at, arch->system_call_code, arch->system_call_length) == 0)
            return vdso + at + arch->system_call_length;
    return 0;
}

/* A new program's stack holds the count of its arguments, their list and the environment's. */
bool setuid_repeat_exec(struct task_id id, const struct stopped_thread *thread)
{
    const int64_t number = thread->call.number;
    const uint64_t sp = thread->call.sp;
    const struct procfs_path path = procfs_path(id, "exe");
    struct buffer vector = {0};
    struct stat program;
    uint64_t start[2];

    if ((number != SYS_execve && number != SYS_execveat) || thread->result != 0 ||
        stat(path.text, &program) != 0 || !was_denied_privileges(id, path.text, &program) ||
        !remote_read(&(struct remote){.tid = id.tid}, sp, start, sizeof start))
        return false;
    procfs_load(id, "auxv", &vector);

    /* For a script the file that was named is not the program, but the first argument is. */
    const uint64_t named = auxiliary_value(&vector, AT_EXECFN);
    const uint64_t file = names_program(id, named, &program) ? named : start[1];
    const struct system_call exec = {
        SYS_execve,
        {file, sp + ARCH_WORD, sp + (start[0] + 2) * ARCH_WORD},
        sp,
        find_call_instruction(id.tid, auxiliary_value(&vector, AT_SYSINFO_EHDR)),
    };
    buffer_free(&vector);
    return exec.pc != 0 && names_program(id, file, &program) && host_repeat_call(id.tid, &exec);
}
