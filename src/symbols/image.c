#include "symbols/image.h"

#include "base/i18n.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>
#include <zstd.h>

/* Smaller files are read, because a mapped file that is overwritten in place raises SIGBUS. */
enum { MAP_FROM_SIZE = 128 << 20 };

enum { COMPRESS_ZSTD = 2, MAX_EXPANSION = 1100 };

static bool is_read_in_place(const struct image *image)
{
    return image->reader == 0;
}

static Elf *begin_on_file(const struct image *image, int descriptor)
{
    elf_version(EV_CURRENT);
    return elf_begin(descriptor,
                     image->size >= MAP_FROM_SIZE || is_read_in_place(image) ? ELF_C_READ_MMAP
                                                                             : ELF_C_READ,
                     NULL);
}

int image_reopen(const struct image *image)
{
    const int descriptor = root_open(image->root, &(struct owner){0}, image->path);
    struct stat now;

    if (descriptor < 0)
        return -1;
    fstat(descriptor, &now);

    const bool is_same = now.st_dev == image->status.st_dev && now.st_ino == image->status.st_ino;
    if (is_same && now.st_size == image->status.st_size &&
        memcmp(&now.st_mtim, &image->status.st_mtim, sizeof now.st_mtim) == 0)
        return descriptor;
    close(descriptor);
    errno = is_same ? ESTALE : ENOENT;
    return -1;
}

/* A file that has only been touched or appended to still starts and ends as it did. */
static bool is_intact(const struct image *image)
{
    GElf_Ehdr header;
    char last;

    return image_read_file(image, 0, &header, sizeof header) == sizeof header &&
           memcmp(&header, &image->header, sizeof header) == 0 &&
           image_read_file(image, image->size - 1, &last, 1) == 1;
}

/* The mapping serves for a file that is no longer at its path, where nobody will write to it. */
struct image_elf image_elf_begin(const struct image *image)
{
    const int descriptor = image_reopen(image);

    if (descriptor >= 0)
        return (struct image_elf){begin_on_file(image, descriptor), descriptor};
    return (struct image_elf){is_intact(image) ? elf_memory(image->bytes, image->size) : NULL, -1};
}

void image_elf_detach(struct image_elf *handle)
{
    if (handle->descriptor < 0)
        return;
    elf_cntl(handle->elf, ELF_C_FDDONE);
    close(handle->descriptor);
    handle->descriptor = -1;
}

void image_elf_end(struct image_elf *handle)
{
    image_elf_detach(handle);
    elf_end(handle->elf);
    handle->elf = NULL;
}

static char *read_build_id(Elf *elf)
{
    const void *bytes = NULL;
    const ssize_t length = dwelf_elf_gnu_build_id(elf, &bytes);
    struct buffer text = {0};

    buffer_add_hex(&text, (struct span){bytes, length > 0 ? (size_t)length : 0});
    return text.data ? text.data : memory_string("");
}

static void list_sections(struct image *image, Elf *elf)
{
    GElf_Shdr header;
    size_t names;

    if (elf_getshdrstrndx(elf, &names) != 0)
        return;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;

        if (name && header.sh_type != SHT_NOBITS)
            ARRAY_PUSH(&image->sections, (struct image_section){memory_string(name), header});
    }
}

static bool read_headers(struct image *image, int descriptor)
{
    Elf *elf = begin_on_file(image, descriptor);
    const bool is_elf = gelf_getehdr(elf, &image->header) != NULL;
    GElf_Phdr segment;

    if (is_elf) {
        for (int i = 0; i < image->header.e_phnum && gelf_getphdr(elf, i, &segment); i++)
            ARRAY_PUSH(&image->segments, segment);
        list_sections(image, elf);
        image->build_id = read_build_id(elf);
    }
    elf_end(elf);
    return is_elf;
}

/* Zero, or an errno. The mapping is writable because libelf changes headers in place. */
static int take_file(struct image *image, int descriptor)
{
    if (fstat(descriptor, &image->status) != 0 || !S_ISREG(image->status.st_mode))
        return ENOEXEC;
    image->size = (uint64_t)image->status.st_size;
    image->reader = getpid();
    if (!read_headers(image, descriptor))
        return ENOEXEC;

    char *bytes =
        mmap(NULL, image->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, descriptor, 0);
    if (bytes == MAP_FAILED)
        return errno;
    image->bytes = bytes;
    return 0;
}

struct image *image_adopt_in(struct root *root, int descriptor, const char *path)
{
    if (descriptor < 0)
        return NULL;

    struct image *image = memory_zeroed(1, sizeof *image);
    image->root = root_retain(root);
    image->path = memory_string(path);

    const int cause = take_file(image, descriptor);
    close(descriptor);
    if (cause == 0)
        return image;
    image_close(image);
    errno = cause;
    return NULL;
}

struct image *image_adopt(int descriptor, const char *path)
{
    return image_adopt_in(NULL, descriptor, path);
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
    if (image->bytes)
        munmap(image->bytes, image->size);
    root_release(image->root);
    for (uint32_t i = 0; i < image->sections.count; i++)
        free(image->sections.items[i].name);
    ARRAY_FREE(&image->sections);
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
static size_t locate(const struct image *image, uint64_t address, uint64_t size, uint64_t *offset)
{
    const GElf_Phdr *segment = image_segment_at(image, address);

    if (!segment)
        return 0;

    const uint64_t within = address - segment->p_vaddr, start = segment->p_offset + within;
    if (start >= image->size)
        return 0;
    if (size > segment->p_filesz - within)
        size = segment->p_filesz - within;
    *offset = start;
    return (size_t)(size < image->size - start ? size : image->size - start);
}

/*
 * The kernel's copy fails where the file has been cut short, while memcpy would raise SIGBUS. But
 * a seccomp filter may forbid the call.
 */
size_t image_read_file(const struct image *image, uint64_t offset, void *bytes, size_t size)
{
    if (offset >= image->size || size == 0)
        return 0;

    const struct iovec to = {bytes, size < image->size - offset ? size : image->size - offset};
    const struct iovec from = {image->bytes + offset, to.iov_len};
    const ssize_t count = image->reader ? process_vm_readv(image->reader, &to, 1, &from, 1, 0) : -1;

    if (count >= 0 || (image->reader && errno == EFAULT))
        return count > 0 ? (size_t)count : 0;
    memcpy(bytes, from.iov_base, from.iov_len);
    return from.iov_len;
}

size_t image_read(const struct image *image, uint64_t address, void *bytes, size_t size)
{
    uint64_t offset = 0;
    const size_t wanted = locate(image, address, size, &offset);

    return image_read_file(image, offset, bytes, wanted);
}

void image_load(const struct image *image, uint64_t address, uint64_t size, struct buffer *out)
{
    uint64_t offset;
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
    for (uint32_t i = 0; i < image->sections.count; i++) {
        if (strcmp(image->sections.items[i].name, name) == 0) {
            *header = image->sections.items[i].header;
            return true;
        }
    }
    return false;
}

static bool inflate_all(struct span packed, void *room, size_t size)
{
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();

    if (!inflater)
        memory_exhausted();

    const bool whole = libdeflate_zlib_decompress(inflater, packed.data, packed.length, room, size,
                                                  NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(inflater);
    return whole;
}

/* libelf inflates at a third of this speed, and may not know zstd. */
static bool decompress(struct span packed, struct buffer *out)
{
    Elf64_Chdr header;

    if (packed.length < sizeof header)
        return false;
    memcpy(&header, packed.data, sizeof header);
    packed = span_skip(packed, sizeof header);
    if (header.ch_size / MAX_EXPANSION > packed.length)
        return false;

    void *room = buffer_reserve(out, header.ch_size);
    const bool whole =
        header.ch_type == COMPRESS_ZSTD
            ? ZSTD_decompress(room, header.ch_size, packed.data, packed.length) == header.ch_size
            : header.ch_type == ELFCOMPRESS_ZLIB && inflate_all(packed, room, header.ch_size);

    buffer_resize(out, whole ? header.ch_size : 0);
    return whole;
}

bool image_load_section(const struct image *image, const char *name, GElf_Shdr *header,
                        struct buffer *out)
{
    struct buffer packed = {0};

    buffer_clear(out);
    if (!image_find_section(image, name, header) || header->sh_size > image->size)
        return false;
    if ((header->sh_flags & SHF_COMPRESSED) && is_read_in_place(image))
        return decompress(
            span_head(span_skip((struct span){image->bytes, image->size}, header->sh_offset),
                      header->sh_size),
            out);

    struct buffer *raw = header->sh_flags & SHF_COMPRESSED ? &packed : out;
    buffer_resize(raw, image_read_file(image, header->sh_offset,
                                       buffer_reserve(raw, header->sh_size), header->sh_size));

    const bool whole =
        raw->length == header->sh_size && (raw == out || decompress(buffer_span(raw), out));
    buffer_free(&packed);
    return whole;
}

static struct span take_padded(struct span *bytes, uint32_t size)
{
    const struct span taken = span_head(*bytes, size);

    *bytes = span_skip(*bytes, ((size_t)size + 3) / 4 * 4);
    return taken;
}

bool image_take_note(struct span *notes, uint32_t *type, struct span *owner, struct span *content)
{
    Elf64_Nhdr header;

    if (notes->length < sizeof header)
        return false;
    memcpy(&header, take_padded(notes, sizeof header).data, sizeof header);
    *type = header.n_type;
    *owner = span_head(take_padded(notes, header.n_namesz), header.n_namesz - 1);
    *content = take_padded(notes, header.n_descsz);
    return content->length == header.n_descsz;
}

struct span image_notes_build_id(struct span notes)
{
    struct span owner, content;

    for (uint32_t type; image_take_note(&notes, &type, &owner, &content);)
        if (type == NT_GNU_BUILD_ID && span_is(owner, "GNU"))
            return content;
    return span_of("");
}

void image_format_build_id(char text[static IMAGE_BUILD_ID_TEXT], struct span bytes)
{
    text[0] = '\0';
    for (size_t i = 0; i < bytes.length && i < IMAGE_BUILD_ID_TEXT / 2; i++)
        snprintf(text + 2 * i, 3, "%02x", (unsigned char)bytes.data[i]);
}
