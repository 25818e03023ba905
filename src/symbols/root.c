#include "symbols/root.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

struct root {
    atomic_uint references;
    pthread_mutex_t lock; /* held while the descriptor is in use */
    int descriptor;       /* -1 once closed */
};

struct root *root_new(int descriptor)
{
    struct root *root = memory_zeroed(1, sizeof *root);

    root->references = 1;
    root->descriptor = descriptor;
    pthread_mutex_init(&root->lock, NULL);
    return root;
}

struct root *root_retain(struct root *root)
{
    if (root)
        root->references++;
    return root;
}

void root_release(struct root *root)
{
    if (!root || --root->references > 0)
        return;
    root_close(root);
    pthread_mutex_destroy(&root->lock);
    free(root);
}

void root_close(struct root *root)
{
    pthread_mutex_lock(&root->lock);
    if (root->descriptor >= 0)
        close(root->descriptor);
    root->descriptor = -1;
    pthread_mutex_unlock(&root->lock);
}

int root_open(struct root *root, const struct owner *owner, const char *path)
{
    if (!root)
        return owner_open(owner, OWN_ROOT, path);
    pthread_mutex_lock(&root->lock);
    errno = ENOENT;

    const int descriptor = root->descriptor < 0 ? -1 : owner_open(owner, root->descriptor, path);
    pthread_mutex_unlock(&root->lock);
    return descriptor;
}

bool root_lstat(struct root *root, const char *path, struct stat *status)
{
    if (!root)
        return lstat(path, status) == 0;
    pthread_mutex_lock(&root->lock);

    const bool found =
        fstatat(root->descriptor, path + strspn(path, "/"), status, AT_SYMLINK_NOFOLLOW) == 0;
    pthread_mutex_unlock(&root->lock);
    return found;
}

bool root_is_shortage(int cause)
{
    return cause == EMFILE || cause == ENFILE || cause == ENOMEM;
}
