#include "views/code/source_file.h"

#include "base/owner.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LARGEST_SOURCE = 32 << 20 };

static bool read_whole(struct buffer *text, const struct owner *owner, int root, const char *path)
{
    const int descriptor = owner_open(owner, root, path);
    struct stat status;
    ssize_t count = 0;

    if (descriptor < 0)
        return false;
    if (fstat(descriptor, &status) == 0 && status.st_size <= LARGEST_SOURCE)
        count =
            read(descriptor, buffer_reserve(text, (size_t)status.st_size), (size_t)status.st_size);
    if (count > 0)
        buffer_resize(text, (size_t)count);
    close(descriptor);
    return count > 0;
}

/* The user chose the folder, so what lies inside it is read with the user's own rights. */
static bool read_from_folder(struct buffer *text, const struct owner *owner, const char *path,
                             const char *folder)
{
    const int root = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    bool found = false;

    if (root < 0)
        return false;
    for (const char *end = path; end && !found; end = *end ? strchr(end + 1, '/') : NULL) {
        char *joined = memory_format("%s/%s", folder, end);
        found = read_whole(text, owner, OWN_ROOT, joined) ||
                (!strstr(end, "..") && read_whole(text, &(struct owner){0}, root, end));
        free(joined);
    }
    close(root);
    return found;
}

static struct owner owner_of_profile(const struct profile *profile, uid_t uid)
{
    for (process_id process = 0; process < profile->processes.count; process++)
        uid = owner_common(uid, profile->processes.items[process].uid);
    return owner_of_user(uid);
}

void source_file_load(struct source_file *file, const struct profile *profile, string_id name,
                      const struct display *display)
{
    const struct owner owner = owner_of_profile(profile, display->source_owner);
    const char *path = profile_text(profile, name), *folder = display->source_dir;

    *file = (struct source_file){0};
    if (!(folder && read_from_folder(&file->text, &owner, path, folder)) &&
        !read_whole(&file->text, &owner, OWN_ROOT, path))
        return;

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
