#include "symbols/root.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef HAVE_LINUX_OPENAT2_H
#include <linux/openat2.h>
#include <sys/syscall.h>
#endif

/* Opening must not wait, whatever the path turns out to be. */
enum { OPEN_FLAGS = O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK };

static int open_inside(int root, const char *path)
{
#ifdef HAVE_LINUX_OPENAT2_H
    const struct open_how how = {.flags = OPEN_FLAGS, .resolve = RESOLVE_IN_ROOT};
    const int descriptor = (int)syscall(SYS_openat2, root, path, &how, sizeof how);

    if (descriptor >= 0 || errno != ENOSYS) /* before Linux 5.6 */
        return descriptor;
#endif
    return openat(root, path + strspn(path, "/"), OPEN_FLAGS);
}

int root_open(int root, const char *path)
{
    const int descriptor = root == OWN_ROOT ? open(path, OPEN_FLAGS) : open_inside(root, path);
    struct stat status;

    if (descriptor < 0 || (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode)))
        return descriptor;
    close(descriptor);
    return -1;
}

int root_copy(int root)
{
    return root == OWN_ROOT ? OWN_ROOT : fcntl(root, F_DUPFD_CLOEXEC, 0);
}

void root_close(int root)
{
    if (root != OWN_ROOT)
        close(root);
}
