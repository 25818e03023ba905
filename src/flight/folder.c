#include "flight/folder.h"

#include "base/output.h"
#include "base/units.h"
#include "export/pprof_writer.h"
#include "export/recorder.h"

#include <sys/stat.h>
#include <unistd.h>

static char *prefix_for(const char *path)
{
    struct span name = span_of(path);
    struct stat file;

    if (span_ends_with(name, "/"))
        return memory_format("%stprof", path);
    if (stat(path, &file) == 0 && S_ISDIR(file.st_mode))
        return memory_format("%s/tprof", path);
    span_take_suffix(&name, RECORDING_EXTENSION);
    return memory_format("%.*s", SPAN_ARGS(name));
}

/* A path that no file has yet. */
static char *new_path(const struct folder *folder, struct span reason)
{
    struct stat taken;

    for (unsigned count = 1;; count++) {
        char *suffix = memory_format("-%.*s%s", SPAN_ARGS(reason),
                                     count > 1 ? units_exact(count, 0).text : "");
        char *path = recorder_new_name(folder->prefix, suffix);
        free(suffix);
        if (lstat(path, &taken) != 0)
            return path;
        free(path);
    }
}

bool folder_init(struct folder *folder, const char *path, struct folder_limits limits,
                 struct error *error)
{
    *folder = (struct folder){.prefix = prefix_for(path ? path : "tprof"), .limits = limits};

    char *trial = new_path(folder, span_of("event"));
    const bool writable = output_check(trial, error);
    free(trial);
    return writable;
}

void folder_free(struct folder *folder)
{
    for (uint32_t i = 0; i < folder->files.count; i++)
        free(folder->files.items[i].path);
    ARRAY_FREE(&folder->files);
    free(folder->prefix);
}

static bool is_still_there(const struct folder_file *file)
{
    struct stat present;

    return lstat(file->path, &present) == 0 && present.st_ino == file->inode;
}

/* A file that someone has moved away counts no longer. */
static unsigned keep_limits(struct folder *folder)
{
    struct folder_file *files = folder->files.items;
    const uint32_t count = folder->files.count;
    uint32_t first = count - 1; /* of those that are kept, which gather at the end */
    int64_t bytes = files[first].bytes;
    unsigned removed = 0;

    for (uint32_t i = count - 1; i-- > 0;) {
        const bool present = is_still_there(&files[i]);
        bytes += present ? files[i].bytes : 0;
        if (present && count - first < folder->limits.files && bytes <= folder->limits.bytes) {
            files[--first] = files[i];
            continue;
        }
        removed += present && unlink(files[i].path) == 0;
        free(files[i].path);
    }
    folder->files.count = count - first;
    memmove(files, files + first, folder->files.count * sizeof *files);
    return removed;
}

static bool write_file(struct folder_file *file, const struct profile *profile, struct error *error)
{
    struct output output;
    struct stat written = {0};

    if (!output_open(&output, file->path, error))
        return false;

    struct pprof_writer *writer = pprof_writer_new(output.stream, profile);
    pprof_writer_flush(writer);
    pprof_writer_finish(writer);
    fflush(output.stream);
    fstat(fileno(output.stream), &written);
    file->inode = written.st_ino;
    file->bytes = written.st_size;
    return output_close(&output, true, error);
}

const char *folder_write(struct folder *folder, const struct profile *profile, struct span reason,
                         unsigned *removed, struct error *error)
{
    struct folder_file file = {.path = new_path(folder, reason)};

    if (!write_file(&file, profile, error)) {
        free(file.path);
        return NULL;
    }
    ARRAY_PUSH(&folder->files, file);
    *removed = keep_limits(folder);
    return file.path;
}
