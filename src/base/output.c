#include "base/output.h"

#include "base/i18n.h"
#include "base/interrupt.h"
#include "base/span.h"
#include "base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { MOST_LINKS = 40 };

/* Temporary files */

/* For the signal handler; one file at a time is unpublished. */
static const char *volatile unfinished;
static volatile int unfinished_folder;

static void remove_unfinished(int number)
{
    if (unfinished)
        unlinkat(unfinished_folder, unfinished, 0);
    raise(number);
}

/* Signals that have a handler let the write finish; the others must not leave it behind. */
static void guard(const struct output *output)
{
    static const int ending_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    const struct sigaction removal = {.sa_handler = remove_unfinished,
                                      .sa_flags = (int)SA_RESETHAND};

    unfinished_folder = output->folder;
    unfinished = output->temporary;
    for (size_t i = 0; i < COUNT_OF(ending_signals); i++) {
        struct sigaction present;
        if (sigaction(ending_signals[i], NULL, &present) == 0 && present.sa_handler == SIG_DFL)
            sigaction(ending_signals[i], &removal, NULL);
    }
}

static void forget_temporary(struct output *output)
{
    if (unfinished == output->temporary)
        unfinished = NULL;
    free(output->temporary);
    output->temporary = NULL;
}

/* The umask is applied here because a folder's default ACL would set it aside. */
static int create_temporary(struct output *output, mode_t mode)
{
    const mode_t mask = umask(0077);
    char *name = memory_format(".tprof-%d-%llx", (int)getpid(), (unsigned long long)units_now());

    umask(mask);
    const int descriptor =
        openat(output->folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode & ~mask);
    if (descriptor < 0) {
        free(name);
        return -1;
    }
    output->temporary = name;
    guard(output);
    return descriptor;
}

/* Finding the file */

/* A path that is followed one name at a time, so that each symbolic link can be judged. */
struct walk {
    int folder;
    char *rest;
    unsigned links;
    /* After another user's link: whose it is, and how long `rest` is when it has been followed. */
    bool in_foreign_link;
    uid_t link_owner;
    size_t after_link;
};

/* In a user namespace the system's links belong to whoever seems to own the root folder. */
static bool is_trusted(uid_t owner)
{
    struct stat root;

    return owner == geteuid() || owner == 0 || (stat("/", &root) == 0 && owner == root.st_uid);
}

/* A link in /proc stands for an open file, and only the kernel can follow it. */
static bool is_in_procfs(int folder)
{
    struct statfs system;

    return fstatfs(folder, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

static void set_rest(struct walk *walk, char *rest)
{
    free(walk->rest);
    walk->rest = rest;
}

static bool enter(struct walk *walk, const char *name, int flags)
{
    const int folder = openat(walk->folder, name, O_PATH | O_DIRECTORY | O_CLOEXEC | flags);

    if (folder < 0)
        return false;
    if (walk->folder >= 0)
        close(walk->folder);
    walk->folder = folder;
    return true;
}

/* Puts the text of the link in place of its name, before `after`. */
static bool follow(struct walk *walk, int link, uid_t owner, const char *after)
{
    char text[PATH_MAX];
    const ssize_t length = readlinkat(link, "", text, sizeof text);

    if (length < 0)
        return false;
    if (!is_trusted(owner) && !walk->in_foreign_link) {
        walk->in_foreign_link = true;
        walk->link_owner = owner;
        walk->after_link = strlen(after);
    }
    set_rest(walk, memory_format("%.*s%s", (int)length, text, after));
    errno = ELOOP;
    return ++walk->links <= MOST_LINKS && (text[0] != '/' || enter(walk, "/", 0));
}

enum step { STEP_ON, STEP_ARRIVED, STEP_FAILED, STEP_MISLED };

/* Takes the first name off the path, unless it is the file's. */
static enum step take_step(struct walk *walk)
{
    struct stat status;

    if (walk->in_foreign_link && strlen(walk->rest) <= walk->after_link) {
        if (fstat(walk->folder, &status) != 0 || status.st_uid != walk->link_owner)
            return STEP_MISLED;
        walk->in_foreign_link = false;
    }

    const char *begin = walk->rest + strspn(walk->rest, "/"), *after = strchrnul(begin, '/');
    char *name =
        after > begin ? memory_format("%.*s", (int)(after - begin), begin) : memory_string(".");
    const int entry = openat(walk->folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    const bool is_link = entry >= 0 && fstat(entry, &status) == 0 && S_ISLNK(status.st_mode);
    const bool by_kernel = is_link && is_in_procfs(walk->folder);
    enum step step = STEP_ON;

    if (is_link && !by_kernel && (*after || is_trusted(status.st_uid))) {
        step = follow(walk, entry, status.st_uid, after) ? STEP_ON : STEP_FAILED;
    } else if (!*after) {
        set_rest(walk, memory_string(name));
        step = STEP_ARRIVED;
    } else if (enter(walk, name, by_kernel ? 0 : O_NOFOLLOW)) {
        set_rest(walk, memory_string(after));
    } else {
        step = STEP_FAILED;
    }
    if (entry >= 0)
        close(entry);
    free(name);
    return step;
}

/* Sets the output's folder and name. */
static bool locate(struct output *output, struct error *error)
{
    struct walk walk = {.folder = AT_FDCWD, .rest = memory_string(output->path)};
    enum step step = enter(&walk, output->path[0] == '/' ? "/" : ".", 0) ? STEP_ON : STEP_FAILED;

    while (step == STEP_ON)
        step = take_step(&walk);
    output->folder = walk.folder;
    output->name = walk.rest;
    if (step == STEP_MISLED)
        return FAIL(error,
                    _("cannot write %s: another user's symbolic link leads to a folder that is "
                      "not theirs; give the folder's own path"),
                    output->path);
    return step == STEP_ARRIVED || output_fail(output, errno, error);
}

/* Opening it */

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* A named pipe opens only once it has a reader. */
static int open_in_place(const struct output *output, int flags)
{
    interrupt_begin_write();
    const int descriptor =
        openat(output->folder, output->name, O_WRONLY | O_CLOEXEC | O_NOCTTY | flags);
    interrupt_end_write();
    return descriptor;
}

/* One of tprof's own descriptors is shared, with its offset, as a shell would share it. */
static int open_descriptor_link(const struct output *output)
{
    struct span name = span_of(output->name);
    struct stat named, own;
    uint64_t number;

    if (span_take_unsigned(&name, 10, &number) && number <= INT_MAX &&
        fstatat(output->folder, output->name, &named, 0) == 0 && fstat((int)number, &own) == 0 &&
        is_same_file(&named, &own))
        return fcntl((int)number, F_DUPFD_CLOEXEC, 0);
    return open_in_place(output, O_APPEND);
}

/* Returns the descriptor; or -1, with errno or the error set. */
static int open_located(struct output *output, struct error *error)
{
    struct stat old, opened;

    if (fstatat(output->folder, output->name, &old, AT_SYMLINK_NOFOLLOW) != 0)
        return errno == ENOENT ? create_temporary(output, 0666) : -1;
    if (S_ISLNK(old.st_mode))
        return is_in_procfs(output->folder) ? open_descriptor_link(output)
                                            : create_temporary(output, 0666);
    if (S_ISREG(old.st_mode))
        return faccessat(output->folder, output->name, W_OK, 0) == 0
                   ? create_temporary(output, old.st_uid == geteuid() ? old.st_mode & 0666 : 0666)
                   : -1;

    if (!S_ISFIFO(old.st_mode) || is_trusted(old.st_uid)) {
        const int descriptor = open_in_place(output, O_NOFOLLOW);
        if (descriptor < 0 || (fstat(descriptor, &opened) == 0 && is_same_file(&opened, &old)))
            return descriptor;
        close(descriptor); /* it was swapped in between */
    }
    error_format(error,
                 _("cannot write %s: it is another user's pipe; if that is meant, redirect "
                   "standard output to it"),
                 output->path);
    return -1;
}

/* In small steps, so that a slow reader is told from one that has stopped. */
static ssize_t write_to_reader(void *descriptor, const char *bytes, size_t size)
{
    size_t done = 0;

    while (done < size) {
        interrupt_begin_write();
        const ssize_t count = TEMP_FAILURE_RETRY(
            write((int)(intptr_t)descriptor, bytes + done, MIN(size - done, PIPE_BUF)));
        interrupt_end_write();
        if (count < 0)
            break;
        done += (size_t)count;
    }
    return (ssize_t)done;
}

static int close_descriptor(void *descriptor)
{
    return close((int)(intptr_t)descriptor);
}

static FILE *stream_of(int descriptor)
{
    const cookie_io_functions_t to_reader = {.write = write_to_reader, .close = close_descriptor};
    struct stat status;

    if (descriptor < 0 || fstat(descriptor, &status) != 0)
        return NULL;

    FILE *stream = S_ISREG(status.st_mode)
                       ? fdopen(descriptor, "w")
                       : fopencookie((void *)(intptr_t)descriptor, "w", to_reader);
    if (!stream)
        close(descriptor);
    return stream;
}

static void release(struct output *output)
{
    if (output->temporary)
        unlinkat(output->folder, output->temporary, 0);
    forget_temporary(output);
    if (output->folder >= 0)
        close(output->folder);
    free(output->name);
    *output = (struct output){.path = output->path, .folder = -1};
}

bool output_open(struct output *output, const char *path, struct error *error)
{
    struct error refusal = {0};

    *output = (struct output){.path = path, .folder = -1};
    if (strcmp(path, "-") == 0)
        output->stream = stream_of(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
    else if (locate(output, &refusal))
        output->stream = stream_of(open_located(output, &refusal));
    if (output->stream)
        return true;
    if (error_is_set(&refusal))
        *error = refusal;
    else
        output_fail(output, errno, error);
    release(output);
    return false;
}

/* Opening a named pipe would wait for its reader, and then show that one an end. */
bool output_check(const char *path, struct error *error)
{
    struct output output;
    struct stat old;

    if (stat(path, &old) == 0 && S_ISFIFO(old.st_mode))
        return true;
    if (!output_open(&output, path, error))
        return false;
    output_close(&output, false, error);
    return true;
}

bool output_publish(struct output *output, struct error *error)
{
    if (output->temporary &&
        renameat(output->folder, output->temporary, output->folder, output->name) != 0)
        return output_fail(output, errno, error);
    forget_temporary(output);
    return true;
}

bool output_close(struct output *output, bool whole, struct error *error)
{
    if (whole && (fflush(output->stream) != 0 || ferror(output->stream)))
        whole = output_fail(output, errno, error);
    if (fclose(output->stream) != 0 && whole)
        whole = output_fail(output, errno, error);
    whole = whole && output_publish(output, error);
    release(output);
    return whole;
}

bool output_fail(const struct output *output, int cause, struct error *error)
{
    if (strcmp(output->path, "-") == 0)
        return FAIL(error, _("cannot write to standard output: %s"), strerror(cause));
    return FAIL(error, _("cannot write %s: %s"), output->path, strerror(cause));
}

bool output_is_stdout(const char *path)
{
    struct stat named, own;

    return strcmp(path, "-") == 0 || (stat(path, &named) == 0 && fstat(STDOUT_FILENO, &own) == 0 &&
                                      is_same_file(&named, &own));
}
