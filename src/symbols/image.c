#include "symbols/image.h"

#include "base/i18n.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* Smaller files are read, because a mapped file that is overwritten in place raises SIGBUS. */
enum { MAP_FROM_SIZE = 128 << 20 };

Elf *image_elf(const struct image *image)
{
    elf_version(EV_CURRENT);
    return elf_begin(image->descriptor, image->size < MAP_FROM_SIZE ? ELF_C_READ : ELF_C_READ_MMAP,
                     NULL);
}

static char *read_build_id(Elf *elf)
{
    const void *bytes = NULL;
    const ssize_t length = dwelf_elf_gnu_build_id(elf, &bytes);
    struct buffer text = {0};

    for (ssize_t i = 0; i < length; i++)
        buffer_printf(&text, "%02x", ((const unsigned char *)bytes)[i]);
    return text.data ? text.data : memory_string("");
}

static bool read_headers(struct image *image)
{
    Elf *elf = image_elf(image);
    const bool is_elf = gelf_getehdr(elf, &image->header) != NULL;
    GElf_Phdr segment;

    if (is_elf) {
        for (int i = 0; i < image->header.e_phnum && gelf_getphdr(elf, i, &segment); i++)
            ARRAY_PUSH(&image->segments, segment);
        image->build_id = read_build_id(elf);
    }
    elf_end(elf);
    return is_elf;
}

struct image *image_adopt(int descriptor, const char *path)
{
    struct stat status;

    if (descriptor < 0)
        return NULL;

    struct image *image = memory_zeroed(1, sizeof *image);
    image->descriptor = descriptor;
    image->path = memory_string(path);
    if (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode)) {
        image->size = (uint64_t)status.st_size;
        if (read_headers(image))
            return image;
    }
    image_close(image);
    return NULL;
}

struct image *image_open(const char *path, struct error *error)
{
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    if (descriptor < 0) {
        error_format(error, _("cannot open %s: %s"), path, strerror(errno));
        return NULL;
    }

    struct image *image = image_adopt(descriptor, path);
    if (!image)
        error_format(error, _("%s is not an ELF file"), path);
    return image;
}

void image_close(struct image *image)
{
    if (!image)
        return;
    close(image->descriptor);
    free(image->path);
    free(image->build_id);
    ARRAY_FREE(&image->segments);
    free(image);
}

const GElf_Phdr *image_segment(const struct image *image, uint32_t type)
{
    for (uint32_t i = 0; i < image->segments.count; i++)
        if (image->segments.items[i].p_type == type)
            return &image->segments.items[i];
    return NULL;
}

const GElf_Phdr *image_segment_at(const struct image *image, uint64_t address)
{
    for (uint32_t i = 0; i < image->segments.count; i++) {
        const GElf_Phdr *segment = &image->segments.items[i];

        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
            return segment;
    }
    return NULL;
}

bool image_covers(const struct image *image, uint64_t address)
{
    for (uint32_t i = 0; i < image->segments.count; i++) {
        const GElf_Phdr *segment = &image->segments.items[i];

        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_memsz)
            return true;
    }
    return false;
}

/* Where the address is in the file, and how many of `size` bytes from there can be read. */
static size_t locate(const struct image *image, uint64_t address, uint64_t size, off_t *offset)
{
    const GElf_Phdr *segment = image_segment_at(image, address);

    if (!segment)
        return 0;

    const uint64_t within = address - segment->p_vaddr, start = segment->p_offset + within;
    if (start >= image->size)
        return 0;
    if (size > segment->p_filesz - within)
        size = segment->p_filesz - within;
    *offset = (off_t)start;
    return (size_t)(size < image->size - start ? size : image->size - start);
}

size_t image_read(const struct image *image, uint64_t address, void *bytes, size_t size)
{
    off_t offset = 0;
    const size_t wanted = locate(image, address, size, &offset);
    const ssize_t count = pread(image->descriptor, bytes, wanted, offset);

    return count > 0 ? (size_t)count : 0;
}

void image_load(const struct image *image, uint64_t address, uint64_t size, struct buffer *out)
{
    off_t offset;
    const size_t wanted = locate(image, address, size, &offset);

    buffer_clear(out);
    buffer_resize(out, image_read(image, address, buffer_reserve(out, wanted), wanted));
}

Elf_Scn *image_elf_section(Elf *elf, const char *name, GElf_Shdr *header)
{
    size_t names;

    if (elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, header) || header->sh_type == SHT_NOBITS)
            continue;

        const char *found = elf_strptr(elf, names, header->sh_name);
        if (found && strcmp(found, name) == 0)
            return section;
    }
    return NULL;
}

bool image_find_section(const struct image *image, const char *name, GElf_Shdr *header)
{
    Elf *elf = image_elf(image);
    const bool found = image_elf_section(elf, name, header) != NULL;

    elf_end(elf);
    return found;
}

bool image_load_section(const struct image *image, const char *name, GElf_Shdr *header,
                        struct buffer *out)
{
    Elf *elf = image_elf(image);
    Elf_Scn *section = image_elf_section(elf, name, header);
    const Elf_Data *data = NULL;

    if (section && (!(header->sh_flags & SHF_COMPRESSED) || elf_compress(section, 0, 0) > 0))
        data = elf_getdata(section, NULL);

    const bool found = data && data->d_buf;
    buffer_clear(out);
    if (found)
        buffer_add(out, (struct span){data->d_buf, data->d_size});
    elf_end(elf);
    return found;
}
