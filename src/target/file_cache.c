#include "target/file_cache.h"

#include "base/hash.h"
#include "symbols/root.h"
#include "target/mapped_file.h"

#include <sys/stat.h>
#include <unistd.h>

/* An inode may be used again, or written to. */
struct file_key {
    uint64_t device, inode;
    int64_t size, seconds, nanoseconds;
};

struct file_cache {
    ARRAY(struct file_key) keys;
    struct hash_index key_index;
    ARRAY(struct binary *) binaries; /* by key; NULL for what is not ELF */
};

struct file_cache *file_cache_new(void)
{
    return memory_zeroed(1, sizeof(struct file_cache));
}

void file_cache_free(struct file_cache *cache)
{
    if (!cache)
        return;
    for (uint32_t i = 0; i < cache->binaries.count; i++)
        binary_free(cache->binaries.items[i]);
    ARRAY_FREE(&cache->keys);
    hash_free(&cache->key_index);
    ARRAY_FREE(&cache->binaries);
    free(cache);
}

static struct binary *new_binary(int descriptor, const struct mapping *mapping, int root)
{
    char *path = memory_format("%.*s", SPAN_ARGS(mapped_file_path(mapping)));
    struct image *image = image_adopt(descriptor, path);

    free(path);
    return image ? binary_new(image, root_copy(root)) : NULL;
}

/* A file that has to be rebuilt from memory is told by its first page, which has its build id. */
static struct file_key key_of(int descriptor, const struct mapping *mapping,
                              const struct remote *remote)
{
    struct stat status;
    char page[4096];

    if (descriptor >= 0 && fstat(descriptor, &status) == 0)
        return (struct file_key){status.st_dev, status.st_ino, status.st_size,
                                 status.st_mtim.tv_sec, status.st_mtim.tv_nsec};

    const size_t size = remote_copy(remote, mapping->header, page, sizeof page);
    return (struct file_key){mapping->device, mapping->inode, .seconds = hash_bytes(page, size)};
}

void file_cache_resolve(struct file_cache *cache, struct mapping *mapping,
                        const struct remote *remote, int root)
{
    if (mapping->inode == 0 && strcmp(mapping->path, VDSO_PATH) != 0)
        return;

    const int descriptor = mapping->inode != 0 ? mapped_file_open(mapping, remote->tid, root) : -1;
    const struct file_key key = key_of(descriptor, mapping, remote);

    mapping->file = HASH_INTERN(&cache->key_index, &cache->keys, &key);
    if (mapping->file == cache->binaries.count)
        ARRAY_PUSH(&cache->binaries,
                   new_binary(descriptor >= 0 ? descriptor : mapped_file_rebuild(mapping, remote),
                              mapping, root));
    else if (descriptor >= 0)
        close(descriptor);
    mapping->binary = cache->binaries.items[mapping->file];
}
