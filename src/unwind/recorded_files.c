#include "unwind/recorded_files.h"

#include "base/i18n.h"
#include "target/mapped_file.h"

#include <errno.h>
#include <fcntl.h>

int recorded_files_open_cached(const char *build_id, const char *name)
{
    const char *home = getenv("HOME");

    if (!home || strlen(build_id) < 2)
        return -1;

    char *path =
        memory_format("%s/.debug/.build-id/%.2s/%s/%s", home, build_id, build_id + 2, name);
    const int descriptor = root_open(NULL, &(struct owner){0}, path);

    free(path);
    return descriptor;
}

static struct image *if_it_has_id(struct image *image, const char *build_id)
{
    if (image && strncmp(image->build_id, build_id, IMAGE_BUILD_ID_TEXT - 1) == 0)
        return image;
    image_close(image);
    return NULL;
}

/* The file at `place`, known by the path that it had in the recording. */
static struct image *open_image(const struct recorded_files *files, struct root *root,
                                const char *place, const char *path)
{
    return image_adopt_in(root, root_open(root, &files->owner, place), path);
}

/* A sysroot may also be a plain folder of copies. */
struct image *recorded_files_find(const struct recorded_files *files, const char *path,
                                  const char *build_id)
{
    char *linked =
        memory_format("/usr/lib/.build-id/%.2s/%s", build_id, span_skip(span_of(build_id), 2).data);
    const struct {
        struct root *root;
        const char *place;
    } ways[] = {{files->root, path},
                {files->root, files->root ? span_basename(span_of(path)).data : linked},
                {NULL, files->root ? path : ""}};
    struct image *image = NULL;

    for (size_t i = 0; !image && i < COUNT_OF(ways); i++)
        image = if_it_has_id(open_image(files, ways[i].root, ways[i].place, path), build_id);
    if (!image)
        image =
            if_it_has_id(image_adopt(recorded_files_open_cached(build_id, "elf"), path), build_id);
    free(linked);
    return image;
}

static bool is_unchanged(const struct recorded_files *files, const struct recorded_file *row,
                         const struct stat *status)
{
    const struct timespec written = status->st_mtim, recorded = files->recorded_at;

    return (row->inode == 0 || (uint32_t)row->inode == (uint32_t)status->st_ino) &&
           (recorded.tv_sec == 0 || written.tv_sec < recorded.tv_sec ||
            (written.tv_sec == recorded.tv_sec && written.tv_nsec <= recorded.tv_nsec));
}

static struct image *find_without_id(const struct recorded_files *files,
                                     const struct recorded_file *row)
{
    struct image *image = open_image(files, files->root, row->path, row->path);

    if (!image && files->root)
        image = open_image(files, files->root, span_basename(span_of(row->path)).data, row->path);
    if (image && files->root)
        return image;
    if (files->root && row->inode != 0)
        image = open_image(files, NULL, row->path, row->path);
    if (!image || is_unchanged(files, row, &image->status))
        return image;
    image_close(image);
    return NULL;
}

static struct image *find_vdso(const struct recorded_files *files, const struct recorded_file *row,
                               const struct mapping *mapping)
{
    if (files->dump.read)
        return image_adopt(mapped_file_vdso(&files->dump, mapping->start), VDSO_PATH);
    if (!row->build_id[0])
        return files->has_own_vdso ? image_adopt(mapped_file_own_vdso(), VDSO_PATH) : NULL;

    struct image *own = if_it_has_id(image_adopt(mapped_file_own_vdso(), VDSO_PATH), row->build_id);
    return own ? own
               : if_it_has_id(
                     image_adopt(recorded_files_open_cached(row->build_id, "vdso"), VDSO_PATH),
                     row->build_id);
}

/* A file that is there but is not ELF was no code after all, or a JIT's own. */
static void note_missing(const struct recorded_files *files, const struct recorded_file *row)
{
    struct image *other = open_image(files, files->root, row->path, row->path);

    if (other)
        notes_add(files->notes, NOTE_REMARK,
                  _("%s is not the file that ran, so its functions have no names; give --sysroot a "
                    "folder that has that one"),
                  row->path);
    else if (errno != ENOEXEC || row->build_id[0])
        notes_add(files->notes, NOTE_REMARK,
                  _("%s cannot be read, so its functions have no names; give --sysroot a folder "
                    "that has it"),
                  row->path);
    image_close(other);
}

/* A core file has the code of a file that was deleted, if it was asked to keep all. */
static struct image *rebuild(const struct recorded_files *files, const struct mapping *mapping,
                             const char *path)
{
    const uint64_t header = mapped_file_header(mapping, &files->dump);

    return header ? image_adopt(mapped_file_rebuild(&files->dump, header), path) : NULL;
}

/* A recording in a file is read in moments, so its code is read without a system call each time. */
static struct image *find(void *context, const struct mapping *mapping)
{
    const struct recorded_files *files = context;

    if (mapping->inode == 0)
        return NULL;

    const struct recorded_file *row = &files->rows.items[mapping->inode - 1];
    if (strcmp(row->path, VDSO_PATH) == 0)
        return find_vdso(files, row, mapping);

    struct image *image = row->build_id[0] ? recorded_files_find(files, row->path, row->build_id)
                                           : find_without_id(files, row);
    if (!image) {
        note_missing(files, row);
        image = rebuild(files, mapping, row->path);
    }
    if (image && files->recorded_at.tv_sec != 0)
        image->reader = 0;
    errno = ENOENT;
    return image;
}

void recorded_files_init(struct recorded_files *files, struct file_cache *cache,
                         const char *sysroot, const struct stat *recording, struct notes *notes)
{
    *files = (struct recorded_files){.owner = owner_of_user(recording->st_uid), .notes = notes};
    if (sysroot)
        files->root = root_new(open(sysroot, O_PATH | O_DIRECTORY | O_CLOEXEC));
    if (S_ISREG(recording->st_mode))
        files->recorded_at = recording->st_mtim;
    file_cache_use_finder(cache, (struct file_finder){find, files});
}

void recorded_files_free(struct recorded_files *files)
{
    for (uint32_t i = 0; i < files->rows.count; i++) {
        free(files->rows.items[i].path);
        free(files->rows.items[i].build_id);
    }
    ARRAY_FREE(&files->rows);
    hash_free(&files->index);
    root_release(files->root);
}

bool recorded_files_is_file(const char *path)
{
    return path[0] == '/' && path[1] != '/' && !span_starts_with(span_of(path), "/memfd:") &&
           !span_starts_with(span_of(path), "/SYSV") &&
           mapping_is_file(&(struct mapping){.inode = 1, .path = path});
}

void recorded_files_add(struct recorded_files *files, struct mapping *mapping, const char *build_id,
                        uint64_t inode)
{
    const struct span path = mapped_file_path(mapping);
    const uint32_t hash = hash_bytes(path.data, path.length) ^
                          hash_bytes(build_id, strlen(build_id)) ^ hash_number(inode);
    struct hash_probe probe = hash_probe(&files->index, hash);

    mapping->device = 0;
    for (uint32_t at; hash_next(&probe, &at);) {
        const struct recorded_file *row = &files->rows.items[at];

        if (span_is(path, row->path) && strcmp(row->build_id, build_id) == 0 &&
            row->inode == inode) {
            mapping->inode = at + UINT64_C(1);
            return;
        }
    }
    hash_insert(&files->index, hash, files->rows.count);
    ARRAY_PUSH(&files->rows, (struct recorded_file){memory_format("%.*s", SPAN_ARGS(path)),
                                                    memory_string(build_id), inode});
    mapping->inode = files->rows.count;
}

void recorded_files_identify(const struct recorded_files *files, struct target *target)
{
    target->identity =
        (struct identity){.inner_id = target->pid, .owner = files->owner, .is_any_user = true};
}
