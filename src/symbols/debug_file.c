#include "symbols/debug_file.h"

#include "symbols/root.h"

#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#define DEBUG_FOLDER "/usr/lib/debug"

/* What goes before and after the image's folder, on the way to the file that a debuglink names. */
static const struct {
    const char *before, *after;
} link_folders[] = {{"", ""}, {"", ".debug/"}, {DEBUG_FOLDER, ""}};

struct search {
    const struct image *image;
    const char *link; /* NULL where there is no debuglink */
    GElf_Word checksum;
};

static GElf_Word checksum(const struct image *file)
{
    unsigned char block[1 << 16];
    uLong sum = 0;
    off_t offset = 0;

    for (ssize_t count; (count = pread(file->descriptor, block, sizeof block, offset)) > 0;) {
        sum = crc32(sum, block, (uInt)count);
        offset += count;
    }
    return (GElf_Word)sum;
}

static bool belongs(const struct search *search, const struct image *file)
{
    GElf_Shdr header;

    if (!image_find_section(file, ".symtab", &header) &&
        !image_find_section(file, ".debug_info", &header))
        return false;
    if (search->image->build_id[0] && file->build_id[0])
        return strcmp(search->image->build_id, file->build_id) == 0;
    return search->link && checksum(file) == search->checksum;
}

static struct image *keep_if_it_belongs(const struct search *search, struct image *file)
{
    if (file && belongs(search, file))
        return file;
    image_close(file);
    return NULL;
}

/* Frees the path. */
static struct image *try_path(const struct search *search, int root, char *path)
{
    struct image *file = image_adopt(root_open(root, path), path);

    free(path);
    return keep_if_it_belongs(search, file);
}

static struct image *search_root(const struct search *search, int root)
{
    const char *id = search->image->build_id;
    const struct span path = span_of(search->image->path);
    const struct span folder = span_head(path, path.length - span_basename(path).length);
    struct image *file = NULL;

    if (id[0])
        file = try_path(search, root,
                        memory_format(DEBUG_FOLDER "/.build-id/%.2s/%s.debug", id, id + 2));
    for (size_t i = 0; !file && search->link && i < COUNT_OF(link_folders); i++)
        file = try_path(search, root,
                        memory_format("%s%.*s%s%s", link_folders[i].before, SPAN_ARGS(folder),
                                      link_folders[i].after, search->link));
    return file;
}

struct image *debug_file_find(const struct image *image, int root)
{
    Elf *elf = image_elf(image);
    struct search search = {.image = image};

    search.link = dwelf_elf_gnu_debuglink(elf, &search.checksum);

    struct image *file = search_root(&search, root);
    if (!file && root != OWN_ROOT)
        file = search_root(&search, OWN_ROOT);
    elf_end(elf);
    return file;
}

bool debug_file_may_download(const struct image *image)
{
    const char *servers = getenv("DEBUGINFOD_URLS");

    return servers && servers[0] && image->build_id[0];
}

/* libdwfl's search ends with the debuginfod servers, and loads their client library only then. */
struct image *debug_file_download(const struct image *image)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_standard_find_debuginfo};
    Dwfl *session = dwfl_begin(&callbacks);
    const int copy = fcntl(image->descriptor, F_DUPFD_CLOEXEC, 0);
    Dwfl_Module *module = copy < 0 ? NULL : dwfl_report_elf(session, "", "", copy, 0, true);
    char *path = NULL;
    int descriptor = -1;

    if (module)
        descriptor = dwfl_standard_find_debuginfo(module, NULL, "", 0, NULL, NULL, 0, &path);
    else if (copy >= 0)
        close(copy);
    free(path);
    dwfl_end(session);
    return keep_if_it_belongs(&(struct search){.image = image},
                              image_adopt(descriptor, image->path));
}
