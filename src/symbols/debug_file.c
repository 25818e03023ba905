#include "symbols/debug_file.h"

#include <dlfcn.h>
#include <elfutils/libdwfl.h>
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#define DEBUG_FOLDER "/usr/lib/debug"

enum { SUPPLEMENT_PATH = 3 };

/* What goes before and after the image's folder, on the way to the file that a debuglink names. */
static const struct {
    const char *before, *after;
} link_folders[] = {{"", ""}, {"", ".debug/"}, {DEBUG_FOLDER, ""}};

struct search {
    const struct image *image;
    const char *link; /* NULL where there is no debuglink */
    GElf_Word checksum;
    const char *build_id;
    struct span supplement_id; /* of DWARF 5, which stands in for a build id */
    struct owner owner;
    int shortage;
};

static GElf_Word checksum(const struct image *file)
{
    unsigned char block[1 << 16];
    uLong sum = 0;
    uint64_t offset = 0;

    for (size_t count; (count = image_read_file(file, offset, block, sizeof block)) > 0;) {
        sum = crc32(sum, block, (uInt)count);
        offset += count;
    }
    return (GElf_Word)sum;
}

/* Takes the path and the checksum that .debug_sup has after its version and a flag. */
static bool read_supplement_link(const struct image *image, struct buffer *section, struct span *id)
{
    GElf_Shdr header;
    struct span path;

    image_load_section(image, ".debug_sup", &header, section);
    *id = span_skip(buffer_span(section), SUPPLEMENT_PATH);
    return span_take_until(id, '\0', &path);
}

static bool is_supplement(const struct search *search, const struct image *file)
{
    struct buffer section = {0};
    struct span id;
    const bool matches =
        read_supplement_link(file, &section, &id) && span_equal(id, search->supplement_id);

    buffer_free(&section);
    return matches;
}

static bool belongs(const struct search *search, const struct image *file)
{
    GElf_Shdr header;

    if (search->supplement_id.length > 0)
        return is_supplement(search, file);
    if (!image_find_section(file, ".symtab", &header) &&
        !image_find_section(file, ".debug_info", &header) &&
        !image_find_section(file, ".debug_str", &header))
        return false;
    if (search->build_id[0] && file->build_id[0])
        return strcmp(search->build_id, file->build_id) == 0;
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
static struct image *try_path(struct search *search, struct root *root, char *path)
{
    struct image *file = image_adopt_in(root, root_open(root, &search->owner, path), path);

    if (!file && root_is_shortage(errno))
        search->shortage = errno;
    free(path);
    return keep_if_it_belongs(search, file);
}

static struct image *search_root(struct search *search, struct root *root)
{
    const char *id = search->build_id;
    const struct span path = span_of(search->image->path);
    const struct span folder = span_head(path, path.length - span_basename(path).length);
    struct image *file = NULL;

    if (id[0])
        file = try_path(search, root,
                        memory_format(DEBUG_FOLDER "/.build-id/%.2s/%s.debug", id, id + 2));
    if (!file && search->link && search->link[0] == '/')
        file = try_path(search, root, memory_string(search->link));
    for (size_t i = 0; !file && search->link && i < COUNT_OF(link_folders); i++)
        file = try_path(search, root,
                        memory_format("%s%.*s%s%s", link_folders[i].before, SPAN_ARGS(folder),
                                      link_folders[i].after, search->link));
    return file;
}

static struct image *search_roots(struct search *search)
{
    search->owner = owner_of_user(search->image->status.st_uid);

    struct image *file = search_root(search, search->image->root);
    if (!file && search->image->root)
        file = search_root(search, NULL);
    errno = search->shortage ? search->shortage : ENOENT;
    return file;
}

/* A debuglink is a name, padding and a checksum. */
struct image *debug_file_find(const struct image *image)
{
    struct search search = {.image = image, .build_id = image->build_id};
    struct buffer link = {0};
    GElf_Shdr header;

    if (image_load_section(image, ".gnu_debuglink", &header, &link) &&
        link.length > sizeof search.checksum) {
        search.link = link.data;
        memcpy(&search.checksum, link.data + link.length - sizeof search.checksum,
               sizeof search.checksum);
    }

    struct image *file = search_roots(&search);
    buffer_free(&link);
    return file;
}

/* GNU's link is a path and a build id. */
struct image *debug_file_find_supplement(const struct image *image)
{
    struct search search = {.image = image};
    struct buffer link = {0}, build_id = {0};
    struct image *file = NULL;
    GElf_Shdr header;

    if (image_load_section(image, ".gnu_debugaltlink", &header, &link)) {
        search.link = buffer_text(&link);
        buffer_add_hex(&build_id, span_skip(buffer_span(&link), strlen(search.link) + 1));
    } else if (read_supplement_link(image, &link, &search.supplement_id)) {
        search.link = link.data + SUPPLEMENT_PATH;
    }
    search.build_id = buffer_text(&build_id);
    errno = ENODATA;
    if (search.link)
        file = search_roots(&search);
    buffer_free(&link);
    buffer_free(&build_id);
    return file;
}

bool debug_file_may_download(const struct image *image)
{
    const char *servers = getenv("DEBUGINFOD_URLS");

    return servers && servers[0] && image->build_id[0];
}

/* It stays loaded, as libdwfl is about to want it. */
bool debug_file_has_client(void)
{
    return dlopen("libdebuginfod.so.1", RTLD_LAZY) != NULL;
}

/* libdwfl reads the build id from the file, so one that has been deleted is copied. */
static int copy_of(const struct image *image)
{
    int descriptor = image_reopen(image);

    if (descriptor < 0 && (descriptor = memfd_create("tprof-image", MFD_CLOEXEC)) >= 0 &&
        write(descriptor, image->bytes, image->size) < 0) {
        close(descriptor);
        return -1;
    }
    return descriptor;
}

/* libdwfl's search ends with the debuginfod servers, and loads their client library only then. */
struct image *debug_file_download(const struct image *image)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_standard_find_debuginfo};
    Dwfl *session = dwfl_begin(&callbacks);
    const int copy = copy_of(image);
    Dwfl_Module *module = copy < 0 ? NULL : dwfl_report_elf(session, "", "", copy, 0, true);
    char *path = NULL;
    int descriptor = -1;

    if (module)
        descriptor = dwfl_standard_find_debuginfo(module, NULL, "", 0, NULL, NULL, 0, &path);
    else if (copy >= 0)
        close(copy);
    free(path);
    dwfl_end(session);
    return keep_if_it_belongs(&(struct search){.image = image, .build_id = image->build_id},
                              image_adopt(descriptor, image->path));
}
