/* An open ELF file. Addresses are the file's own, as nm shows them. */
#ifndef TPROF_SYMBOLS_IMAGE_H
#define TPROF_SYMBOLS_IMAGE_H

#include "base/array.h"
#include "base/buffer.h"
#include "base/error.h"

#include <gelf.h>

/* Nothing here changes after opening, so threads may share an image. */
struct image {
    int descriptor;
    uint64_t size;
    char *path;
    char *build_id; /* in hexadecimal; empty where there is none */
    GElf_Ehdr header;
    ARRAY(GElf_Phdr) segments;
};

struct image *image_open(const char *path, struct error *error);

/* Takes the descriptor, which may be -1. NULL unless it is an ELF file. */
struct image *image_adopt(int descriptor, const char *path);

void image_close(struct image *image);

/* The first segment of this type, or NULL. */
const GElf_Phdr *image_segment(const struct image *image, uint32_t type);

/* The loaded segment whose bytes in the file include the address, or NULL. */
const GElf_Phdr *image_segment_at(const struct image *image, uint64_t address);

/* Whether the address is in a loaded segment, zeroed data included. */
bool image_covers(const struct image *image, uint64_t address);

/* Copies what is loaded at the address, up to the end of its segment. Returns the count. */
size_t image_read(const struct image *image, uint64_t address, void *bytes, size_t size);

/* The same, into `out`, which it replaces. */
void image_load(const struct image *image, uint64_t address, uint64_t size, struct buffer *out);

/* False unless the file has this section, with contents. */
bool image_find_section(const struct image *image, const char *name, GElf_Shdr *header);

/* The same, and replaces `out` with the contents, decompressed. */
bool image_load_section(const struct image *image, const char *name, GElf_Shdr *header,
                        struct buffer *out);

/* A libelf handle for one thread, to be ended with elf_end before the image is closed. */
Elf *image_elf(const struct image *image);

/* The section of this name if it has contents, or NULL. */
Elf_Scn *image_elf_section(Elf *elf, const char *name, GElf_Shdr *header);

#endif
