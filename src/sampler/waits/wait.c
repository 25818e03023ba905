#include "sampler/waits/wait.h"

#include "base/units.h"
#include "sampler/waits/calls.h"
#include "sampler/waits/peers.h"
#include "target/remote.h"

#include <limits.h>
#include <poll.h>
#include <sys/param.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    MOST_POLLED = 64, /* of one call, that are looked at */
    MOST_LISTED = 3,  /* in a name */
    /* The kernel holds up the target's use of an epoll set while it lists it, so a large one is
       listed seldom. */
    LISTING_REST = 1000,
};

/* Gathering */

static void add_file(struct wait_snapshot *snapshot, struct task_id id, int descriptor,
                     bool is_written)
{
    if (descriptor < 0)
        return;
    snapshot->has_more = snapshot->file_count == WAIT_MOST_FILES;
    if (snapshot->has_more)
        return;

    struct open_file *file = &snapshot->files[snapshot->file_count];
    const ssize_t length = readlink(procfs_descriptor_path(id, "fd", descriptor).text, file->link,
                                    sizeof file->link - 1);
    if (length <= 0)
        return;
    file->link[length] = '\0';
    file->descriptor = descriptor;
    file->is_written = is_written;
    snapshot->digest = snapshot->digest * 31 + hash_bytes(file->link, (size_t)length);
    snapshot->file_count++;
}

static void gather_poll(struct wait_snapshot *snapshot, struct task_id id)
{
    struct pollfd polled[MOST_POLLED];
    const size_t count = MIN((uint32_t)snapshot->call.arguments[1], MOST_POLLED);

    if (count && remote_read(&(struct remote){.tid = id.tid}, snapshot->call.arguments[0], polled,
                             count * sizeof *polled))
        for (size_t i = 0; i < count; i++)
            add_file(snapshot, id, polled[i].fd, polled[i].events & POLLOUT);
}

static void gather_select(struct wait_snapshot *snapshot, struct task_id id)
{
    const int count = (int)MIN((uint32_t)snapshot->call.arguments[0], FD_SETSIZE);

    for (int written = 0; written < 2 && count; written++) {
        const uint64_t address = snapshot->call.arguments[1 + written];
        fd_set set;

        FD_ZERO(&set);
        if (address)
            remote_copy(&(struct remote){.tid = id.tid}, address, &set,
                        ((size_t)count + CHAR_BIT - 1) / CHAR_BIT);
        for (int descriptor = 0; descriptor < count; descriptor++)
            if (FD_ISSET(descriptor, &set))
                add_file(snapshot, id, descriptor, written);
    }
}

static void gather_length(struct wait_snapshot *snapshot, struct task_id id,
                          const struct blocking_call *shape)
{
    const uint64_t *arguments = snapshot->call.arguments, timeout = arguments[shape->timeout];
    struct timespec time, now;

    if (shape->timeout_form == TIMEOUT_MILLISECONDS)
        snapshot->length = (int)timeout * NS_PER_MS;
    if (shape->timeout_form == TIMEOUT_MILLISECONDS || timeout == 0 ||
        !remote_read(&(struct remote){.tid = id.tid}, timeout, &time, sizeof time))
        return;
    snapshot->has_deadline = shape->number == SYS_clock_nanosleep && (arguments[1] & TIMER_ABSTIME);
    if (snapshot->has_deadline && clock_gettime((clockid_t)arguments[0], &now) == 0)
        time = (struct timespec){time.tv_sec - now.tv_sec, time.tv_nsec - now.tv_nsec};
    if (time.tv_sec >= 0 && time.tv_sec < INT32_MAX && labs(time.tv_nsec) < NS_PER_SECOND)
        snapshot->length = time.tv_sec * NS_PER_SECOND +
                           time.tv_nsec * (shape->timeout_form == TIMEOUT_TIMEVAL ? NS_PER_US : 1);
}

void wait_gather(struct wait_snapshot *snapshot, struct task_id id, const struct system_call *call)
{
    const struct blocking_call *shape = blocking_call_of(call->number);
    const uint64_t object = call->arguments[shape->object];

    snapshot->call = *call;
    snapshot->file_count = 0;
    snapshot->has_more = snapshot->has_deadline = snapshot->is_provisional = false;
    snapshot->length = -1;
    snapshot->digest = 0;
    if (shape->blocking >= BLOCKS_READING && shape->blocking <= BLOCKS_LOCKING)
        add_file(snapshot, id, (int)object, shape->blocking == BLOCKS_WRITING);
    if (shape->blocking == BLOCKS_SPLICING)
        add_file(snapshot, id, (int)call->arguments[2], true);
    if (shape->blocking == BLOCKS_IN_POLL)
        gather_poll(snapshot, id);
    if (shape->blocking == BLOCKS_IN_SELECT)
        gather_select(snapshot, id);
    if (shape->timeout_form != NO_TIMEOUT && snapshot->file_count == 0)
        gather_length(snapshot, id, shape);
}

static int compare_numbers(const void *a, const void *b, void *context)
{
    (void)context;
    return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

/* Lines of "tfd: DESCRIPTOR events: MASK ...". The lowest come first, as listeners mostly do. */
static void gather_epoll(struct wait_snapshot *snapshot, struct task_id id)
{
    struct buffer text = {0};
    struct index_list members = {0}; /* twice the descriptor, plus one if it is written */

    buffer_load(&text, procfs_descriptor_path(id, "fdinfo", (int)snapshot->call.arguments[0]).text);
    for (struct span rest = buffer_span(&text), line; span_take_until(&rest, '\n', &line);) {
        if (!span_take_prefix(&line, "tfd:"))
            continue;

        const uint32_t member = (uint32_t)procfs_take_number(&line);
        uint64_t events = 0;
        line = span_trim_start(span_skip(span_trim_start(line), strlen("events:")));
        span_take_unsigned(&line, 16, &events);
        ARRAY_PUSH(&members, 2 * member + ((events & (POLLIN | POLLOUT)) == POLLOUT));
    }
    ARRAY_SORT(&members, compare_numbers, NULL);
    for (uint32_t i = 0; i < members.count; i++)
        add_file(snapshot, id, (int)(members.items[i] / 2), members.items[i] % 2);
    ARRAY_FREE(&members);
    buffer_free(&text);
}

/* Naming. Like thread names, these words are data, and are not translated. */

/* The number between the two with the fewest digits that are not zero. */
static int64_t roundest(int64_t low, int64_t high)
{
    int64_t unit = units_power_of_ten(18);

    while (high / unit * unit < low || high / unit == 0)
        unit /= 10;
    return high / unit * unit;
}

/* A sleep with a deadline began between the last two looks, and most likely for a round time. */
static void add_length(const struct wait_snapshot *snapshot, struct wait_history history,
                       struct buffer *name)
{
    const int64_t length = MAX(1, snapshot->length);
    const int64_t slack = snapshot->has_deadline ? history.uncertainty : length / 50;

    if (slack < 0)
        buffer_add_text(name, "until a deadline");
    else if (slack > length)
        buffer_printf(name, "under %s",
                      units_duration((double)roundest(length + slack, 2 * (length + slack))).text);
    else
        buffer_add_text(name, units_duration((double)roundest(length, length + slack)).text);
}

/* Descriptors that only wake an event loop say nothing of what it waits for. */
static bool is_incidental(const struct wait *wait)
{
    return wait->kind == WAIT_OTHER || wait->kind == WAIT_SIGNAL;
}

static bool is_among(const struct wait *wait, const struct wait *others, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        if (others[i].name == wait->name)
            return true;
    return false;
}

static bool is_connection(const struct wait *wait)
{
    return wait->kind == WAIT_SOCKET || wait->kind == WAIT_UNIX_SOCKET;
}

/*
 * A wait for one thing is a wait on that, and one for very many is known by its listeners. A loop
 * is idle if work can come to it, or if it has asked for none.
 */
static struct wait identify_files(struct objects *objects, struct task_id id,
                                  struct wait_snapshot *snapshot, struct wait_history history,
                                  struct buffer *name)
{
    struct wait waits[WAIT_MOST_FILES];
    uint32_t count = 0, listed = 0;
    bool takes_work = snapshot->has_more, has_asked = false;

    for (uint32_t i = 0; i < snapshot->file_count; i++) {
        struct wait *wait = &waits[count];

        *wait = objects_name(objects, id, &snapshot->files[i], &snapshot->is_provisional);
        if (wait->kind == WAIT_PIPE && !snapshot->files[i].is_written)
            wait->idle = history.does_little_else || snapshot->file_count > 1;
        count += (!is_incidental(wait) || (count == 0 && i + 1 == snapshot->file_count)) &&
                 !is_among(wait, waits, count);
    }
    if (count == 1 && !snapshot->has_more)
        return waits[0];
    for (uint32_t i = 0; i < count; i++) {
        takes_work |= waits[i].kind == WAIT_LISTENER || (is_connection(&waits[i]) && waits[i].idle);
        has_asked |= !waits[i].idle;
    }
    for (int pass = 0; pass < 2; pass++)
        for (uint32_t i = 0; i < count && listed < MOST_LISTED; i++)
            if (snapshot->has_more ? pass == 0 && waits[i].kind == WAIT_LISTENER
                                   : (waits[i].kind == WAIT_PIPE) == pass)
                buffer_printf(name, "%s%s", listed++ ? ", " : "",
                              profile_text(objects->profile, waits[i].name));
    if (listed < count || snapshot->has_more)
        buffer_add_text(name, listed ? " and more" : "many descriptors");
    return (struct wait){.kind = WAIT_POLL, .idle = takes_work || !has_asked};
}

static struct wait identify_lock(struct objects *objects, struct task_id id,
                                 const struct open_file *file, struct buffer *name)
{
    const int64_t began = units_now();
    const pid_t holder = objects_can_afford(objects) ? peers_find_locker(id, file->descriptor) : 0;

    objects_pay(objects, units_now() - began);
    buffer_add_text(name, file->link);
    if (holder > 0) {
        buffer_add_text(name, " held by ");
        objects_add_process(objects, holder, name);
    }
    return (struct wait){.kind = WAIT_FILE_LOCK};
}

static void add_child(struct objects *objects, struct task_id id, const struct system_call *call,
                      struct buffer *name)
{
    const pid_t named = call->number == SYS_wait4     ? (pid_t)call->arguments[0]
                        : call->arguments[0] == P_PID ? (pid_t)call->arguments[1]
                                                      : 0;
    const pid_t child = named > 0 ? peers_find_child(id, named) : peers_find_only_child(id);

    if (child)
        objects_add_process(objects, child, name);
    else
        buffer_add_text(name, named > 0 ? "a child" : "any child");
}

static void add_path(struct task_id id, uint64_t address, struct buffer *name)
{
    char path[PATH_MAX] = "";

    remote_copy(&(struct remote){.tid = id.tid}, address, path, sizeof path - 1);
    buffer_add_text(name, path);
}

static struct wait identify(struct objects *objects, struct task_id id,
                            struct wait_snapshot *snapshot, struct wait_history history,
                            struct buffer *name)
{
    const struct blocking_call *shape = blocking_call_of(snapshot->call.number);

    if (shape->blocking == BLOCKS_LOCKING && snapshot->file_count)
        return identify_lock(objects, id, &snapshot->files[0], name);
    if (snapshot->file_count || snapshot->has_more)
        return identify_files(objects, id, snapshot, history, name);
    if (snapshot->length >= 0) {
        add_length(snapshot, history, name);
        return (struct wait){.kind = WAIT_SLEEP, .idle = history.does_little_else};
    }
    switch (shape->blocking) {
    case BLOCKS_ON_PATH:
        add_path(id, snapshot->call.arguments[shape->object], name);
        return (struct wait){.kind = WAIT_FILE};
    case BLOCKS_ON_CHILD:
        add_child(objects, id, &snapshot->call, name);
        snapshot->is_provisional = true;
        return (struct wait){.kind = WAIT_CHILD, .idle = history.does_little_else};
    case BLOCKS_ON_SEMAPHORE:
        buffer_printf(name, "semaphore set %d", (int)snapshot->call.arguments[0]);
        return (struct wait){.kind = WAIT_LOCK};
    case BLOCKS_IN_EPOLL:
    case BLOCKS_IN_POLL:
    case BLOCKS_IN_SELECT:
    case BLOCKS_ON_SIGNAL:
        buffer_add_text(name, "any signal");
        return (struct wait){.kind = WAIT_SIGNAL, .idle = true};
    default:
        return (struct wait){0};
    }
}

wait_id wait_identify(struct objects *objects, struct task_id id, struct wait_snapshot *snapshot,
                      struct wait_history history)
{
    struct profile *profile = objects->profile;
    const bool is_epoll = blocking_call_of(snapshot->call.number)->blocking == BLOCKS_IN_EPOLL;
    const uint64_t set = hash_pair((uint32_t)id.pid, (uint32_t)snapshot->call.arguments[0]);
    const int64_t began = units_now();
    const struct wait *known = is_epoll ? objects_recall(objects, set, began) : NULL;
    struct buffer name = {0};

    if (known)
        return profile_wait(profile, known);
    if (is_epoll)
        gather_epoll(snapshot, id);

    const int64_t listing = units_now() - began;
    struct wait wait = identify(objects, id, snapshot, history, &name);

    if (name.length)
        wait.name = objects_intern(objects, buffer_span(&name));
    buffer_free(&name);
    if (is_epoll && snapshot->has_more)
        objects_remember(objects, set,
                         &(struct named_object){
                             wait, began, began + MAX(NS_PER_SECOND, LISTING_REST * listing)});
    return wait.name == EMPTY_STRING ? NO_WAIT : profile_wait(profile, &wait);
}
