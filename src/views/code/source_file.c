#include "views/code/source_file.h"

#include <stdio.h>
#include <sys/stat.h>

enum { LARGEST_SOURCE = 32 << 20 };

static bool read_whole(struct buffer *text, const char *path)
{
    struct stat status;

    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0 ||
        status.st_size > LARGEST_SOURCE)
        return false;

    FILE *stream = fopen(path, "re");
    if (!stream)
        return false;
    buffer_resize(text, fread(buffer_reserve(text, (size_t)status.st_size), 1,
                              (size_t)status.st_size, stream));
    fclose(stream);
    return true;
}

static bool read_from_folder(struct buffer *text, const char *path, const char *folder)
{
    bool found = false;

    for (const char *end = path; end && !found; end = *end ? strchr(end + 1, '/') : NULL) {
        char *joined = memory_format("%s/%s", folder, end);
        found = read_whole(text, joined);
        free(joined);
    }
    return found;
}

void source_file_read(struct source_file *file, const char *path, const char *folder)
{
    *file = (struct source_file){0};
    if (!(folder && read_from_folder(&file->text, path, folder)) && !read_whole(&file->text, path))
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
