/*
 * An ELF file. Addresses are the file's own, as nm shows them. It is held by a mapping, not by a
 * descriptor, since thousands may be in use and any of them may be deleted.
 */
#ifndef TPROF_SYMBOLS_IMAGE_H
#define TPROF_SYMBOLS_IMAGE_H

#include "base/array.h"
#include "base/buffer.h"
#include "base/error.h"
#include "symbols/root.h"

#include <gelf.h>

struct image_section {
    char *name;
    GElf_Shdr header;
};

/* Nothing here changes after opening, so threads may share an image. */
struct image {
    char *bytes; /* only for system calls, as the file may be cut short at any time */
    uint64_t size;
    pid_t reader; /* the process that has the mapping; or zero, to copy from it unguarded */
    struct stat status;
    struct root *root; /* that the path is in */
    char *path;
    char *build_id; /* in hexadecimal; empty where there is none */
    GElf_Ehdr header;
    ARRAY(GElf_Phdr) segments;
    ARRAY(struct image_section) sections; /* those with contents */
};

struct image *image_open(const char *path, struct error *error);

/* Takes the descriptor, which may be -1. NULL, with errno, unless it is an ELF file. */
struct image *image_adopt(int descriptor, const char *path);
struct image *image_adopt_in(struct root *root, int descriptor, const char *path);

void image_close(struct image *image);

/* The first segment of this type, or NULL. */
const GElf_Phdr *image_segment(const struct image *image, uint32_t type);

/* The loaded segment whose bytes in the file include the address, or NULL. */
const GElf_Phdr *image_segment_at(const struct image *image, uint64_t address);

/* Whether the address is in a loaded segment, zeroed data included. */
bool image_covers(const struct image *image, uint64_t address);

/* Copies what is loaded at the address, up to the end of its segment. Returns the count. */
size_t image_read(const struct image *image, uint64_t address, void *bytes, size_t size);

/* Copies by offset in the file. */
size_t image_read_file(const struct image *image, uint64_t offset, void *bytes, size_t size);

/* As image_read, into `out`, which it replaces. */
void image_load(const struct image *image, uint64_t address, uint64_t size, struct buffer *out);

/* False unless the file has this section, with contents. */
bool image_find_section(const struct image *image, const char *name, GElf_Shdr *header);

/* The same, and replaces `out` with the contents, decompressed. */
bool image_load_section(const struct image *image, const char *name, GElf_Shdr *header,
                        struct buffer *out);

/* Takes the first of a run of ELF notes. False at their end. */
bool image_take_note(struct span *notes, uint32_t *type, struct span *owner, struct span *content);

/* The bytes of the build id among the notes; empty if there is none. */
struct span image_notes_build_id(struct span notes);

/* Writes a build id in hexadecimal. Like perf and the kernel, it keeps 20 bytes at most. */
enum { IMAGE_BUILD_ID_TEXT = 41 };
void image_format_build_id(char text[static IMAGE_BUILD_ID_TEXT], struct span bytes);

/* A libelf handle for one thread. `elf` is NULL if the file has been written to since. */
struct image_elf {
    Elf *elf;
    int descriptor; /* -1 if it reads from memory */
};

struct image_elf image_elf_begin(const struct image *image);

/* Closes the descriptor early. Only what libelf has read by then can still be had. */
void image_elf_detach(struct image_elf *handle);

/* Call it before the image is closed. */
void image_elf_end(struct image_elf *handle);

/* A new descriptor for the file, or -1 with errno. */
int image_reopen(const struct image *image);

/* The section of this name if it has contents, or NULL. */
Elf_Scn *image_elf_section(Elf *elf, const char *name, GElf_Shdr *header);

#endif
