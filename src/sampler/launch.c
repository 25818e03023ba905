#include "sampler/launch.h"

#include "base/i18n.h"
#include "sampler/locks/preload.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_NOT_RUN = 127 };

/* Why the file cannot be executed, or zero. */
static int obstacle_of(const char *path)
{
    struct stat file;

    if (stat(path, &file) != 0)
        return errno;
    if (S_ISDIR(file.st_mode))
        return EISDIR;
    return eaccess(path, X_OK) == 0 ? 0 : errno;
}

static int obstacle_on_path(const char *program, struct buffer *path)
{
    const char *variable = getenv("PATH");
    char *folders = memory_string(variable ? variable : "/bin:/usr/bin");
    int result = ENOENT;

    for (char *rest = folders; rest && result != 0;) {
        const char *folder = strsep(&rest, ":");
        buffer_clear(path);
        buffer_printf(path, "%s/%s", folder[0] ? folder : ".", program);
        const int obstacle = obstacle_of(buffer_text(path));
        if (obstacle == 0 || (obstacle == EACCES && access(buffer_text(path), F_OK) == 0))
            result = obstacle;
    }
    free(folders);
    return result;
}

bool launch_check(const char *program, struct buffer *path, struct error *error)
{
    const bool is_path = strchr(program, '/');
    const int obstacle = is_path ? obstacle_of(program) : obstacle_on_path(program, path);

    if (is_path)
        buffer_add_text(path, program);
    if (obstacle == ENOENT && !is_path)
        return FAIL(error, _("cannot run %s: command not found; check its name and PATH"), program);
    if (obstacle == EACCES)
        return FAIL(error, _("cannot run %s: %s; it is not executable for you"), program,
                    strerror(obstacle));
    return obstacle == 0 || FAIL(error, _("cannot run %s: %s"), program, strerror(obstacle));
}

static _Noreturn void become_command(const struct sampler_options *options,
                                     const struct inheritance *inheritance, int gate)
{
    char go;

    if (read(gate, &go, 1) != 1)
        _exit(EXIT_NOT_RUN);
    if (options->command_output_to_stderr)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    lock_preload_enter(options->preload);
    sigaction(SIGCHLD, &inheritance->on_child, NULL);
    sigprocmask(SIG_SETMASK, &inheritance->blocked, NULL);
    execvp(options->command[0], options->command);

    const int cause = errno;
    send(gate, &cause, sizeof cause, MSG_NOSIGNAL);
    _exit(EXIT_NOT_RUN);
}

pid_t launch_fork(const struct sampler_options *options, const struct inheritance *inheritance,
                  int gate)
{
    const pid_t pid = fork();

    if (pid == 0)
        become_command(options, inheritance, gate);
    return pid;
}

bool launch_release(int gate, const char *program, struct error *error)
{
    int cause;

    send(gate, "", 1, MSG_NOSIGNAL);
    if (TEMP_FAILURE_RETRY(read(gate, &cause, sizeof cause)) != sizeof cause)
        return true;
    if (cause == ENOENT)
        return FAIL(error, _("cannot run %s: the interpreter that it names was not found"),
                    program);
    return FAIL(error, _("cannot run %s: %s"), program, strerror(cause));
}

void launch_note_end(struct notes *notes, const char *program, int status, unsigned left_running)
{
    if (WIFSIGNALED(status))
        notes_add(notes, NOTE_REMARK, _("%s was killed by signal %d (%s)"), program,
                  WTERMSIG(status), strsignal(WTERMSIG(status)));
    else if (WEXITSTATUS(status) != 0)
        notes_add(notes, NOTE_REMARK, _("%s failed with exit status %d"), program,
                  WEXITSTATUS(status));
    if (left_running)
        notes_add(notes, NOTE_REMARK,
                  ngettext("%s left %u process running, which was sampled only until then; -p "
                           "attaches to it",
                           "%s left %u processes running, which were sampled only until then; -p "
                           "attaches to them",
                           left_running),
                  program, left_running);
}
