#include "views/code/source_file.h"

#include "base/owner.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LARGEST_SOURCE = 32 << 20 };

/* The user chose the folder, so what lies inside it is opened with the user's own rights. */
static int open_in_folder(const struct owner *owner, const char *path, const char *folder)
{
    const int root = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    int descriptor = -1;

    if (root < 0)
        return -1;
    for (const char *end = path; end && descriptor < 0; end = *end ? strchr(end + 1, '/') : NULL) {
        char *joined = memory_format("%s/%s", folder, end);
        descriptor = owner_open(owner, OWN_ROOT, joined);
        if (descriptor < 0 && !strstr(end, ".."))
            descriptor = owner_open(&(struct owner){0}, root, end);
        free(joined);
    }
    close(root);
    return descriptor;
}

static struct owner owner_of_profile(const struct profile *profile, uid_t uid)
{
    for (process_id process = 0; process < profile->processes.count; process++)
        uid = owner_common(uid, profile->processes.items[process].uid);
    return owner_of_user(uid);
}

int source_file_open(const struct profile *profile, const char *path, const struct display *display)
{
    const struct owner owner = owner_of_profile(profile, display->source_owner);
    const int descriptor =
        display->source_dir ? open_in_folder(&owner, path, display->source_dir) : -1;

    return descriptor >= 0 ? descriptor : owner_open(&owner, OWN_ROOT, path);
}

/* Takes the descriptor. */
static void read_whole(struct buffer *text, int descriptor)
{
    struct stat status;

    if (fstat(descriptor, &status) == 0 && status.st_size <= LARGEST_SOURCE) {
        const size_t size = (size_t)status.st_size;
        const ssize_t count = read(descriptor, buffer_reserve(text, size), size);
        buffer_resize(text, count > 0 ? (size_t)count : 0);
    }
    close(descriptor);
}

void source_file_read(struct source_file *file, const struct profile *profile, const char *path,
                      const struct display *display)
{
    const int descriptor = source_file_open(profile, path, display);

    *file = (struct source_file){0};
    if (descriptor < 0)
        return;
    read_whole(&file->text, descriptor);

    struct span rest = buffer_span(&file->text);
    for (struct span line; span_take_until(&rest, '\n', &line);)
        ARRAY_PUSH(&file->lines, span_trim_end(line));
    if (rest.length)
        ARRAY_PUSH(&file->lines, rest);
}

void source_file_free(struct source_file *file)
{
    buffer_free(&file->text);
    ARRAY_FREE(&file->lines);
}
