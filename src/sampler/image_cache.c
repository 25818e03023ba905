#include "sampler/image_cache.h"

#include "sampler/mapped_file.h"
#include "symbols/root.h"

#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

/* An inode may be used again, or written to. */
struct file_key {
    uint64_t device, inode;
    int64_t size, seconds, nanoseconds;
};

struct image_cache {
    ARRAY(struct file_key) keys;
    struct hash_index key_index;
    ARRAY(struct code *) files; /* by key; NULL for what is not ELF */
    ARRAY(struct code *) jits;

    pthread_mutex_t sites_lock; /* held to add a site, and by other threads to read one */
    ARRAY(struct site) sites;
};

struct image_cache *image_cache_new(void)
{
    struct image_cache *cache = memory_zeroed(1, sizeof *cache);

    pthread_mutex_init(&cache->sites_lock, NULL);
    ARRAY_EXTEND(&cache->sites, UNKNOWN_SITE + 1);
    return cache;
}

static void free_code(struct code *code)
{
    if (!code)
        return;
    frame_table_free(code->eh_frame);
    frame_table_free(code->debug_frame);
    map_free(&code->sites);
    binary_free(code->binary);
    jit_free(code->jit);
    free(code);
}

void image_cache_free(struct image_cache *cache)
{
    if (!cache)
        return;
    for (uint32_t i = 0; i < cache->files.count; i++)
        free_code(cache->files.items[i]);
    for (uint32_t i = 0; i < cache->jits.count; i++)
        free_code(cache->jits.items[i]);
    ARRAY_FREE(&cache->keys);
    hash_free(&cache->key_index);
    ARRAY_FREE(&cache->files);
    ARRAY_FREE(&cache->jits);
    ARRAY_FREE(&cache->sites);
    pthread_mutex_destroy(&cache->sites_lock);
    free(cache);
}

static struct code *new_file(int descriptor, const struct mapping *mapping, int root)
{
    char *path = memory_format("%.*s", SPAN_ARGS(mapped_file_path(mapping)));
    struct image *image = image_adopt(descriptor, path);

    free(path);
    if (!image)
        return NULL;

    struct code *code = memory_zeroed(1, sizeof *code);
    code->binary = binary_new(image, root_copy(root));
    return code;
}

/* A file that has to be rebuilt from memory is told by its first page, which has its build id. */
static struct file_key key_of(int descriptor, const struct mapping *mapping, pid_t tid)
{
    struct stat status;
    char page[4096];

    if (descriptor >= 0 && fstat(descriptor, &status) == 0)
        return (struct file_key){status.st_dev, status.st_ino, status.st_size,
                                 status.st_mtim.tv_sec, status.st_mtim.tv_nsec};

    const size_t size = mappings_copy_memory(tid, mapping->header, page, sizeof page);
    return (struct file_key){mapping->device, mapping->inode, .seconds = hash_bytes(page, size)};
}

struct code *image_cache_file(struct image_cache *cache, const struct mapping *mapping, pid_t tid,
                              int root)
{
    if (mapping->inode == 0 && strcmp(mapping->path, VDSO_PATH) != 0)
        return NULL;

    const int descriptor = mapping->inode != 0 ? mapped_file_open(mapping, tid, root) : -1;
    const struct file_key key = key_of(descriptor, mapping, tid);
    const uint32_t index = HASH_INTERN(&cache->key_index, &cache->keys, &key);

    if (index == cache->files.count)
        ARRAY_PUSH(&cache->files,
                   new_file(descriptor >= 0 ? descriptor : mapped_file_rebuild(mapping, tid),
                            mapping, root));
    else if (descriptor >= 0)
        close(descriptor);
    return cache->files.items[index];
}

struct code *image_cache_jit(struct image_cache *cache, pid_t pid, int root)
{
    struct code *code = memory_zeroed(1, sizeof *code);

    code->jit = jit_new(pid, root);
    ARRAY_PUSH(&cache->jits, code);
    return code;
}

site_id image_cache_site_at(struct image_cache *cache, struct code *code, uint64_t address,
                            bool is_return)
{
    site_id *slot = map_slot(&code->sites, address << 1 | is_return);

    if (*slot == NO_INDEX ||
        (cache->sites.items[*slot].is_provisional && binary_has_symbols_at_hand(code->binary))) {
        const struct site site = site_examine(code, address, is_return);

        *slot = cache->sites.count;
        pthread_mutex_lock(&cache->sites_lock);
        ARRAY_PUSH(&cache->sites, site);
        pthread_mutex_unlock(&cache->sites_lock);
    }
    return *slot;
}

const struct site *image_cache_site(const struct image_cache *cache, site_id site)
{
    return &cache->sites.items[site];
}

struct site image_cache_copy_site(struct image_cache *cache, site_id site)
{
    pthread_mutex_lock(&cache->sites_lock);

    const struct site copy = cache->sites.items[site];
    pthread_mutex_unlock(&cache->sites_lock);
    return copy;
}
