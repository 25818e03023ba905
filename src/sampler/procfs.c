#include "sampler/procfs.h"

#include "base/units.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { KERNEL_THREAD_FLAG = 0x200000, READ_SIZE = 4096 };

/* The columns of the stat file, numbered as in proc(5). */
enum {
    STAT_FIRST_NUMBER = 4,
    STAT_FLAGS = 9,
    STAT_MINOR_FAULTS = 10,
    STAT_USER = 14,
    STAT_SYSTEM = 15,
    STAT_CHILDREN_USER = 16,
    STAT_CHILDREN_SYSTEM = 17,
    STAT_CODE_END = 27,
    STAT_STACK_START = 28,
};

struct path {
    char text[96];
};

static struct path path_of(struct task_id id, const char *name)
{
    struct path path;

    snprintf(path.text, sizeof path.text, "/proc/%d/task/%d/%s", id.pid, id.tid, name);
    return path;
}

int procfs_open(struct task_id id, const char *name)
{
    return open(path_of(id, name).text, O_RDONLY | O_CLOEXEC);
}

bool procfs_load_path(const char *path, struct buffer *text)
{
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t count;

    buffer_clear(text);
    if (descriptor < 0)
        return false;
    while ((count = read(descriptor, buffer_reserve(text, READ_SIZE), READ_SIZE)) > 0)
        buffer_resize(text, text->length + (size_t)count);
    close(descriptor);
    return count == 0;
}

bool procfs_load(struct task_id id, const char *name, struct buffer *text)
{
    return procfs_load_path(path_of(id, name).text, text);
}

static struct span read_from_start(int descriptor, char *room, size_t size)
{
    const ssize_t count = pread(descriptor, room, size, 0);

    return (struct span){room, count > 0 ? (size_t)count : 0};
}

/* For the files that come in one read. The span is empty on failure. */
static struct span read_small(struct task_id id, const char *name, char *room, size_t size)
{
    const int descriptor = procfs_open(id, name);

    if (descriptor < 0)
        return (struct span){room, 0};
    const struct span text = read_from_start(descriptor, room, size);
    close(descriptor);
    return text;
}

struct span procfs_field(struct span text, const char *key)
{
    for (struct span line; span_take_until(&text, '\n', &line);)
        if (span_take_prefix(&line, key) && span_take_prefix(&line, ":"))
            return span_trim(line);
    return span_of("");
}

/* Takes the next word, which counts as zero unless it is a decimal or 0x number. */
static uint64_t take_number(struct span *text)
{
    struct span word;
    uint64_t number;

    if (!span_take_word(text, &word))
        return 0;
    const unsigned base = span_take_prefix(&word, "0x") ? 16 : 10;
    return span_take_unsigned(&word, base, &number) ? number : 0;
}

uint64_t procfs_number(struct span text, const char *key)
{
    struct span value = procfs_field(text, key);

    return take_number(&value);
}

bool procfs_schedstat(struct task_id id, int descriptor, struct schedstat *out)
{
    char room[96];
    struct span text = descriptor < 0 ? read_small(id, "schedstat", room, sizeof room)
                                      : read_from_start(descriptor, room, sizeof room);

    if (text.length == 0)
        return false;
    out->run = (int64_t)take_number(&text);
    out->wait = (int64_t)take_number(&text);
    out->arrivals = take_number(&text);
    return true;
}

static int64_t from_clock_ticks(uint64_t ticks)
{
    return (int64_t)ticks * (NS_PER_SECOND / sysconf(_SC_CLK_TCK));
}

bool procfs_stat(struct task_id id, struct task_stat *out)
{
    char room[1024];
    struct span text = read_small(id, "stat", room, sizeof room);
    const char *opening = span_find(text, "("), *closing = span_find_last(text, ')');
    uint64_t column[STAT_STACK_START + 1];
    struct span state;

    if (!opening || !closing)
        return false;
    text = span_between(closing + 1, span_end(text));
    if (!span_take_word(&text, &state))
        return false;
    for (size_t i = STAT_FIRST_NUMBER; i < COUNT_OF(column); i++)
        column[i] = take_number(&text);
    *out = (struct task_stat){
        .state = state.data[0],
        .in_kernel_only = column[STAT_FLAGS] & KERNEL_THREAD_FLAG,
        .faults = column[STAT_MINOR_FAULTS],
        .user = from_clock_ticks(column[STAT_USER]),
        .system = from_clock_ticks(column[STAT_SYSTEM]),
        .children = from_clock_ticks(column[STAT_CHILDREN_USER] + column[STAT_CHILDREN_SYSTEM]),
        .image = column[STAT_CODE_END] + column[STAT_STACK_START],
    };
    snprintf(out->name, sizeof out->name, "%.*s", SPAN_ARGS(span_between(opening + 1, closing)));
    return true;
}

bool procfs_switches(struct task_id id, struct switches *out)
{
    struct buffer text = {0};
    const bool loaded = procfs_load(id, "status", &text);

    if (loaded)
        *out = (struct switches){procfs_number(buffer_span(&text), "voluntary_ctxt_switches"),
                                 procfs_number(buffer_span(&text), "nonvoluntary_ctxt_switches")};
    buffer_free(&text);
    return loaded;
}

bool procfs_io(struct task_id id, struct task_io *out)
{
    char room[512];
    const struct span text = read_small(id, "io", room, sizeof room);

    *out = (struct task_io){
        .read = {procfs_number(text, "rchar"), procfs_number(text, "syscr")},
        .written = {procfs_number(text, "wchar"), procfs_number(text, "syscw")},
        .stored = procfs_number(text, "write_bytes"),
    };
    return text.length > 0;
}

enum call_status procfs_call(struct task_id id, struct system_call *call)
{
    char room[256];
    struct span text = read_small(id, "syscall", room, sizeof room);

    *call = (struct system_call){0};
    if (!span_take_integer(&text, &call->number))
        return span_starts_with(text, "running") ? CALL_RUNNING : CALL_UNREADABLE;
    if (call->number >= 0)
        for (size_t i = 0; i < COUNT_OF(call->arguments); i++)
            call->arguments[i] = take_number(&text);
    call->sp = take_number(&text);
    call->pc = take_number(&text);
    return CALL_AT_REST;
}

static struct path threads_folder(pid_t pid)
{
    struct path path;

    snprintf(path.text, sizeof path.text, "/proc/%d/task", pid);
    return path;
}

uint32_t procfs_count_threads(pid_t pid)
{
    struct stat folder;

    if (stat(threads_folder(pid).text, &folder) != 0 || folder.st_nlink < 2)
        return 0;
    return (uint32_t)folder.st_nlink - 2;
}

static void list_numbers(const char *path, uint32_t limit, struct index_list *numbers)
{
    DIR *folder = opendir(path);

    if (!folder)
        return;
    for (const struct dirent *entry; numbers->count < limit && (entry = readdir(folder));) {
        struct span name = span_of(entry->d_name);
        if (is_digit(entry->d_name[0]))
            ARRAY_PUSH(numbers, (uint32_t)take_number(&name));
    }
    closedir(folder);
}

void procfs_list_threads(pid_t pid, struct index_list *tids)
{
    list_numbers(threads_folder(pid).text, UINT32_MAX, tids);
}

void procfs_list_descriptors(struct task_id id, uint32_t limit, struct index_list *descriptors)
{
    list_numbers(path_of(id, "fd").text, limit, descriptors);
}

void procfs_list_children(struct task_id id, struct index_list *pids)
{
    struct buffer text = {0};

    procfs_load(id, "children", &text);
    struct span rest = buffer_span(&text);
    for (uint64_t pid; (pid = take_number(&rest));)
        ARRAY_PUSH(pids, (uint32_t)pid);
    buffer_free(&text);
}
