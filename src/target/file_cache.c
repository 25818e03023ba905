#include "target/file_cache.h"

#include "base/hash.h"
#include "target/mapped_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum {
    MAX_IDLE_ROOTS = 8,
    MAX_FILES = 30000, /* each takes one of the 65,530 mappings that a process may have */
};

/* An inode may be used again, or written to. */
struct file_key {
    uint64_t device, inode;
    int64_t size, seconds, nanoseconds;
};

/* A mount is in one namespace, and its number stays its own while it is held open. */
struct root_key {
    uint64_t mount, inode;
};

struct open_root {
    struct root *root;
    struct root_key key; /* zero before Linux 5.8, which shares none */
    uint32_t targets;
};

struct file_cache {
    ARRAY(struct file_key) keys;
    struct hash_index key_index;
    ARRAY(struct binary *) binaries; /* by key; NULL for what is not ELF */
    ARRAY(struct open_root) roots;   /* the oldest first */
    struct file_finder finder;
    struct stat own_root, own_namespace;
    int shortage;
};

struct file_cache *file_cache_new(void)
{
    struct file_cache *cache = memory_zeroed(1, sizeof *cache);

    stat("/", &cache->own_root);
    stat("/proc/self/ns/mnt", &cache->own_namespace);
    return cache;
}

void file_cache_free(struct file_cache *cache)
{
    if (!cache)
        return;
    for (uint32_t i = 0; i < cache->binaries.count; i++)
        binary_free(cache->binaries.items[i]);
    for (uint32_t i = 0; i < cache->roots.count; i++)
        root_release(cache->roots.items[i].root);
    ARRAY_FREE(&cache->keys);
    hash_free(&cache->key_index);
    ARRAY_FREE(&cache->binaries);
    ARRAY_FREE(&cache->roots);
    free(cache);
}

void file_cache_use_finder(struct file_cache *cache, struct file_finder finder)
{
    cache->finder = finder;
}

bool file_cache_is_short(struct file_cache *cache)
{
    if (root_is_shortage(errno))
        cache->shortage = errno;
    return root_is_shortage(errno);
}

int file_cache_take_shortage(struct file_cache *cache)
{
    const int shortage = cache->shortage;

    cache->shortage = 0;
    return shortage;
}

/* Roots */

struct root *file_cache_enter_root(struct file_cache *cache, struct root *root)
{
    for (uint32_t i = 0; i < cache->roots.count; i++)
        cache->roots.items[i].targets += cache->roots.items[i].root == root;
    return root_retain(root);
}

void file_cache_leave_root(struct file_cache *cache, struct root *root)
{
    uint32_t idle = 0, oldest = NO_INDEX;

    for (uint32_t i = cache->roots.count; i-- > 0;) {
        cache->roots.items[i].targets -= cache->roots.items[i].root == root;
        if (cache->roots.items[i].targets == 0) {
            idle++;
            oldest = i;
        }
    }
    root_release(root);
    if (idle <= MAX_IDLE_ROOTS)
        return;

    struct open_root *row = &cache->roots.items[oldest];
    root_close(row->root);
    root_release(row->root);
    memmove(row, row + 1, (--cache->roots.count - oldest) * sizeof *row);
}

/* Whether the thread's link of this name in /proc leads to the same as tprof's own. */
static bool shares(pid_t tid, const char *name, const struct stat *own)
{
    char path[64];
    struct stat its;

    snprintf(path, sizeof path, "/proc/%d/%s", tid, name);
    return stat(path, &its) == 0 && its.st_dev == own->st_dev && its.st_ino == own->st_ino;
}

static struct root_key key_of_root(int descriptor)
{
#ifdef STATX_MNT_ID
    struct statx status;

    if (statx(descriptor, "", AT_EMPTY_PATH, STATX_MNT_ID | STATX_INO, &status) == 0 &&
        (status.stx_mask & STATX_MNT_ID))
        return (struct root_key){status.stx_mnt_id, status.stx_ino};
#endif
    (void)descriptor;
    return (struct root_key){0};
}

/* Takes the descriptor. */
static struct root *find_root(struct file_cache *cache, int descriptor)
{
    const struct root_key key = key_of_root(descriptor);

    for (uint32_t i = 0; key.inode != 0 && i < cache->roots.count; i++) {
        if (memcmp(&cache->roots.items[i].key, &key, sizeof key) == 0) {
            close(descriptor);
            return cache->roots.items[i].root;
        }
    }
    ARRAY_PUSH(&cache->roots, (struct open_root){root_new(descriptor), key, 0});
    return ARRAY_LAST(&cache->roots).root;
}

void file_cache_update_root(struct file_cache *cache, struct root **root, pid_t tid)
{
    struct root *found = NULL;
    char path[32];

    if (!shares(tid, "root", &cache->own_root) || !shares(tid, "ns/mnt", &cache->own_namespace)) {
        snprintf(path, sizeof path, "/proc/%d/root", tid);

        const int descriptor = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
        if (descriptor < 0) {
            file_cache_is_short(cache);
            return;
        }
        found = file_cache_enter_root(cache, find_root(cache, descriptor));
    }
    file_cache_leave_root(cache, *root);
    *root = found;
}

/* Files */

static bool recall(const struct file_cache *cache, const struct file_key *key,
                   struct mapping *mapping)
{
    struct hash_probe probe = hash_probe(&cache->key_index, hash_bytes(key, sizeof *key));

    for (uint32_t row; hash_next(&probe, &row);) {
        if (memcmp(&cache->keys.items[row], key, sizeof *key) == 0) {
            mapping->file = row;
            mapping->binary = cache->binaries.items[row];
            return true;
        }
    }
    return false;
}

/* Takes the image. Where there is none, errno says why. */
static bool remember(struct file_cache *cache, const struct file_key *key, struct image *image,
                     struct mapping *mapping)
{
    if (image && cache->binaries.count == MAX_FILES) {
        image_close(image);
        image = NULL;
        errno = ENOMEM;
    }
    if (!image && file_cache_is_short(cache))
        return false;
    hash_insert(&cache->key_index, hash_bytes(key, sizeof *key), cache->keys.count);
    ARRAY_PUSH(&cache->keys, *key);
    ARRAY_PUSH(&cache->binaries, image ? binary_adopt(image) : NULL);
    return recall(cache, key, mapping);
}

static struct image *adopt(int descriptor, const struct mapping *mapping, struct root *root)
{
    char *path = memory_format("%.*s", SPAN_ARGS(mapped_file_path(mapping)));
    struct image *image = image_adopt_in(root, descriptor, path);

    free(path);
    return image;
}

/* A file that has to be rebuilt is told by its first page, which has its build id. */
static bool resolve_from_memory(struct file_cache *cache, struct mapping *mapping,
                                const struct remote *remote, struct root *root)
{
    const uint64_t header = mapped_file_header(mapping, remote);
    char page[4096];

    if (header == 0 || !remote_read(remote, header, page, sizeof page))
        return true;

    const struct file_key key = {mapping->device, mapping->inode,
                                 .seconds = hash_bytes(page, sizeof page)};
    return recall(cache, &key, mapping) ||
           remember(cache, &key, adopt(mapped_file_rebuild(remote, header), mapping, root),
                    mapping);
}

static bool resolve_file(struct file_cache *cache, struct mapping *mapping,
                         const struct remote *remote, struct root **root)
{
    int descriptor = mapped_file_open(mapping, remote->tid, *root);
    struct stat status;

    if (descriptor < 0 && !root_is_shortage(errno) && remote->tid != 0) {
        file_cache_update_root(cache, root, remote->tid);
        descriptor = mapped_file_open(mapping, remote->tid, *root);
    }
    if (descriptor < 0)
        return !file_cache_is_short(cache) && resolve_from_memory(cache, mapping, remote, *root);
    fstat(descriptor, &status);

    const struct file_key key = {status.st_dev, status.st_ino, status.st_size,
                                 status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
    if (recall(cache, &key, mapping)) {
        close(descriptor);
        return true;
    }
    if (remote->tid != 0)
        file_cache_update_root(cache, root, remote->tid);
    return remember(cache, &key, adopt(descriptor, mapping, *root), mapping);
}

bool file_cache_resolve(struct file_cache *cache, struct mapping *mapping,
                        const struct remote *remote, struct root **root)
{
    const struct file_key key = {.device = mapping->device, .inode = mapping->inode};

    if (mapping->inode == 0 && strcmp(mapping->path, VDSO_PATH) != 0)
        return true;
    if (!cache->finder.find && mapping->inode != 0)
        return resolve_file(cache, mapping, remote, root);
    errno = 0;
    return recall(cache, &key, mapping) ||
           remember(cache, &key,
                    cache->finder.find ? cache->finder.find(cache->finder.context, mapping)
                                       : adopt(mapped_file_own_vdso(), mapping, NULL),
                    mapping);
}
