#include "preload/modules.h"

#include "preload/libc.h"

#include <errno.h>
#include <link.h>
#include <string.h>
#include <unistd.h>

/* The loader knows the program itself by no name. */
static char program_path[sizeof((struct counted_module *)0)->path];

/* _dl_find_object, since glibc 2.35. */
static int (*find_object)(void *address, void *result);

void modules_init(void)
{
    if (readlink("/proc/self/exe", program_path, sizeof program_path - 1) < 0)
        program_path[0] = '\0';
    find_object = libc_find("_dl_find_object");
}

struct search {
    uint64_t address, bias;
    const char *path;
};

static int search_file(struct dl_phdr_info *file, size_t size, void *data)
{
    struct search *search = data;

    (void)size;
    for (const ElfW(Phdr) *part = file->dlpi_phdr; part < file->dlpi_phdr + file->dlpi_phnum;
         part++)
        if (part->p_type == PT_LOAD &&
            search->address - file->dlpi_addr - part->p_vaddr < part->p_memsz) {
            search->bias = file->dlpi_addr;
            search->path = file->dlpi_name;
        }
    return search->path != NULL;
}

static void find_file(struct search *search)
{
#ifdef DLFO_STRUCT_HAS_EH_DBASE
    struct dl_find_object found;

    if (find_object && find_object((void *)search->address, &found) == 0) {
        search->bias = found.dlfo_link_map->l_addr;
        search->path = found.dlfo_link_map->l_name;
    }
    if (find_object)
        return;
#endif
    /* There is no other way but under the loader's lock, which is held only briefly. */
    dl_iterate_phdr(search_file, search);
}

static uint64_t hash_file(const struct search *file)
{
    uint64_t hash = file->bias;

    for (const char *c = file->path; *c; c++)
        hash = (hash ^ (unsigned char)*c) * 0x100000001b3U;
    return hash | 1;
}

/* A library may be loaded by a relative path, which would mean nothing to tprof. */
static void copy_path(struct counted_module *module, const char *path)
{
    const int saved_errno = errno;

    if (path[0] != '/' && getcwd(module->path, sizeof module->path - 2))
        module->path[strlen(module->path)] = '/';
    const size_t used = strlen(module->path);
    memcpy(module->path + used, path, strnlen(path, sizeof module->path - used - 1));
    errno = saved_errno;
}

static uint32_t module_row(struct counters *counters, const struct search *file)
{
    const uint64_t hash = hash_file(file);

    for (uint32_t row = counters->last_module; row > 0; row--)
        if (counters->modules[row].hash == hash)
            return row;

    const uint32_t row = counters_claim(&counters->last_module, COUNTERS_MODULES);
    if (row) {
        counters->modules[row].bias = file->bias;
        copy_path(&counters->modules[row], file->path);
        counters->modules[row].hash = hash;
    }
    return row;
}

struct counted_place modules_locate(struct counters *counters, uint64_t address)
{
    const uint64_t address_mask = (UINT64_C(1) << 48) - 1;
    struct search file = {.address = address};

    find_file(&file);
    if (!file.path)
        return (struct counted_place){.address = address & address_mask};
    if (!file.path[0])
        file.path = program_path;
    return (struct counted_place){(address - file.bias) & address_mask,
                                  (uint16_t)module_row(counters, &file)};
}
