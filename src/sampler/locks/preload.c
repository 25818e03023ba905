#include "sampler/locks/preload.h"

#include "arch/arch.h"
#include "base/i18n.h"
#include "base/units.h"
#include "symbols/image.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

#define LIBRARY_NAME "libtprof-locks.so"

/* Beside tprof in a build tree; then in an installation that was moved; then as configured. */
static char *find_library(void)
{
    char *self = realpath("/proc/self/exe", NULL);
    const char *folder = self ? dirname(self) : PKGLIBEXECDIR;
    char *candidates[] = {
        memory_format("%s/" LIBRARY_NAME, folder),
        memory_format("%s/../libexec/" PACKAGE "/" LIBRARY_NAME, folder),
        memory_string(PKGLIBEXECDIR "/" LIBRARY_NAME),
    };
    char *found = NULL;

    for (size_t i = 0; i < COUNT_OF(candidates); i++) {
        if (!found && access(candidates[i], R_OK) == 0)
            found = realpath(candidates[i], NULL);
        free(candidates[i]);
    }
    free(self);
    return found;
}

/* LD_PRELOAD has no way to quote its separators. */
static void avoid_separators(struct lock_preload *preload)
{
    if (!strpbrk(preload->library, " :$"))
        return;
    preload->descriptor = open(preload->library, O_RDONLY | O_CLOEXEC);
    free(preload->library);
    preload->library = memory_format("/proc/%d/fd/%d", getpid(), preload->descriptor);
}

/* It is marked for removal at once: Linux still lets others attach, and frees it after the last. */
static bool make_memory(struct lock_preload *preload, struct error *error)
{
    const int id =
        shmget(IPC_PRIVATE, sizeof *preload->counters, S_IRUSR | S_IWUSR | SHM_NORESERVE);
    void *memory = id < 0 ? (void *)-1 : shmat(id, NULL, 0);
    const int cause = errno;

    shmctl(id, IPC_RMID, NULL);
    if (memory == (void *)-1)
        return FAIL(error, _("cannot make the shared memory for --locks: %s; see kernel.shmmax"),
                    strerror(cause));
    preload->memory_id = id;
    preload->counters = memory;
    preload->counters->magic = COUNTERS_MAGIC;
    preload->counters->pid_namespace = counters_pid_namespace("/proc/self/ns/pid");
    return true;
}

static bool changes_identity(const char *program)
{
    struct stat file;

    return stat(program, &file) == 0 && (((file.st_mode & S_ISUID) && file.st_uid != getuid()) ||
                                         ((file.st_mode & S_ISGID) && file.st_gid != getgid()));
}

static bool has_glibc_loader(const struct image *image, const GElf_Phdr *interpreter)
{
    struct buffer path = {0};

    image_load(image, interpreter->p_vaddr, interpreter->p_filesz, &path);
    const bool is_glibc = strstr(buffer_text(&path), arch_host()->glibc_loader) != NULL;
    buffer_free(&path);
    return is_glibc;
}

static void examine(struct lock_preload *preload, const char *program)
{
    struct image *image = image_open(program, &(struct error){0});
    const GElf_Phdr *interpreter = image ? image_segment(image, PT_INTERP) : NULL;

    preload->is_foreign = interpreter && !has_glibc_loader(image, interpreter);
    if (preload->is_foreign)
        error_format(&preload->obstacle,
                     _("%s is not a 64-bit glibc program, so its lock calls are not counted; "
                       "it is still sampled"),
                     program);
    else if (image && !interpreter)
        error_format(&preload->obstacle,
                     _("%s is statically linked, so its lock calls are not counted; "
                       "it is still sampled"),
                     program);
    else if (changes_identity(program))
        error_format(&preload->obstacle,
                     _("%s is setuid or setgid, so its lock calls are not counted; "
                       "it is still sampled"),
                     program);
    if (image)
        image_close(image);
}

bool lock_preload_open(struct lock_preload *preload, const char *program, struct error *error)
{
    *preload = (struct lock_preload){.library = find_library(), .descriptor = -1};
    if (!preload->library)
        return FAIL(error,
                    _("--locks needs %s, beside tprof or in %s; the locks view shows waits and "
                      "deadlocks without it"),
                    LIBRARY_NAME, PKGLIBEXECDIR);
    avoid_separators(preload);
    examine(preload, program);
    return make_memory(preload, error);
}

void lock_preload_close(struct lock_preload *preload)
{
    if (preload->counters)
        shmdt(preload->counters);
    if (preload->library && preload->descriptor >= 0)
        close(preload->descriptor);
    free(preload->library);
    *preload = (struct lock_preload){0};
}

static void append_to_variable(const char *name, const char *item)
{
    const char *old = getenv(name);
    char *value = old && old[0] ? memory_format("%s:%s", old, item) : memory_string(item);

    setenv(name, value, true);
    free(value);
}

void lock_preload_enter(const struct lock_preload *preload)
{
    if (!preload->counters || preload->is_foreign)
        return;
    setenv(COUNTERS_VARIABLE, units_exact(preload->memory_id, 0).text, true);
    append_to_variable("LD_PRELOAD", preload->library);
    /* A program built with AddressSanitizer would refuse to start behind any preloaded library. */
    append_to_variable("ASAN_OPTIONS", "verify_asan_link_order=0");
}
