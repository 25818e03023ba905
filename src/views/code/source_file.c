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

static bool names_file(const struct profile *profile, stack_id stack, string_id file)
{
    const struct frame *frame = profile_leaf(profile, stack);

    return frame->file == file || profile->modules.items[frame->module].path == file;
}

/* The process that last ran code of the file, or else the last that was seen; or NULL. */
static const struct process_row *user_of(const struct profile *profile, const char *path)
{
    const string_id file = string_pool_find(&profile->strings, span_of(path));
    const struct trie_node *nodes = profile->stacks.nodes.items;
    bool *through = memory_zeroed(profile->stacks.nodes.count, sizeof *through);
    const struct process_row *user = NULL;

    for (stack_id stack = 1; stack < profile->stacks.nodes.count; stack++)
        through[stack] = through[nodes[stack].parent] || names_file(profile, stack, file);
    for (sample_id id = profile->samples.count; id-- > 0;) {
        const struct sample *sample = &profile->samples.items[id];
        const struct process_row *process =
            &profile->processes.items[profile->threads.items[sample->thread].process];
        /* Only a live process has its whole command line. */
        if (process->private_command == EMPTY_STRING || (user && !through[sample->stack]))
            continue;
        user = process;
        if (through[sample->stack])
            break;
    }
    free(through);
    return user;
}

/*
 * A live process may be in a container, where the path means another file. Root in there is a
 * stranger out here, so `owner` then becomes one.
 */
static int open_in_process(struct owner *owner, const struct profile *profile, const char *path)
{
    const struct process_row *process = path[0] == '/' ? user_of(profile, path) : NULL;
    char *link = memory_format("/proc/%d/root", process ? (int)process->pid : 0);
    const int root = open(link, O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct stat theirs, ours;

    free(link);
    if (root < 0)
        return -1;

    const int descriptor = owner_open(owner, root, path);
    if (fstat(root, &theirs) != 0 || stat("/", &ours) != 0 || theirs.st_dev != ours.st_dev ||
        theirs.st_ino != ours.st_ino)
        *owner = owner_of_user(OWNER_NOBODY);
    close(root);
    return descriptor;
}

int source_file_open(const struct profile *profile, const char *path, const struct display *display)
{
    struct owner owner = owner_of_profile(profile, display->source_owner);
    int descriptor = display->source_dir ? open_in_folder(&owner, path, display->source_dir) : -1;

    if (descriptor < 0 && profile->origin.sampled)
        descriptor = open_in_process(&owner, profile, path);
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
