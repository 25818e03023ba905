#include "sampler/waits/objects.h"

#include "base/units.h"
#include "sampler/waits/peers.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>
#include <time.h>

/* Look-ups may run this far ahead of their share of the time. */
#define BURST (2 * NS_PER_SECOND)

enum {
    TIME_SHARE = 10, /* one part in so many */
    MOST_KNOWN = 8192,
    MOST_SEARCHED = 3000, /* descriptors, for the other end of a pipe */
    /* The profile keeps every name for good. */
    MOST_TRANSIENT = 200,
    MOST_NAMES = 4096,
};

void objects_free(struct objects *objects)
{
    sockets_free(&objects->sockets);
    map_free(&objects->known);
    map_free(&objects->transient);
    ARRAY_FREE(&objects->named);
}

bool objects_can_afford(const struct objects *objects)
{
    return objects->paid_until < units_now() + BURST;
}

void objects_pay(struct objects *objects, int64_t cost)
{
    objects->paid_until = MAX(objects->paid_until, units_now()) + cost * TIME_SHARE;
}

static bool admit_transient(struct objects *objects, uint64_t key)
{
    if (objects->transient.entries.count < MOST_TRANSIENT)
        *map_slot(&objects->transient, key) = 0;
    return map_get(&objects->transient, key) != NO_INDEX;
}

void objects_add_process(struct objects *objects, pid_t pid, struct buffer *name)
{
    struct task_stat stat = {.name = "process"};

    procfs_stat((struct task_id){pid, pid}, -1, &stat);
    buffer_add_text(name, stat.name);
    if (admit_transient(objects, (uint64_t)pid << 16))
        buffer_printf(name, " (%d)", pid);
}

/* Like thread names, these words are data, and are not translated. */
static void add_other_end(struct objects *objects, pid_t waiter, const char *link, bool is_written,
                          struct buffer *name)
{
    const pid_t pid =
        peers_find_holder(waiter, link, is_written ? S_IRUSR : S_IWUSR, MOST_SEARCHED);

    if (pid == 0)
        return;
    buffer_add_text(name, is_written ? " to " : " from ");
    objects_add_process(objects, pid, name);
}

static struct wait describe_socket(struct objects *objects, pid_t waiter,
                                   const struct open_file *file, const struct socket_facts *facts,
                                   struct buffer *name)
{
    const bool is_listener = facts->role == SOCKET_LISTENER && !file->is_written;
    char link[48];

    buffer_add_text(name, facts->address[0] ? facts->address : "socket");
    if (facts->port && facts->role == SOCKET_ACCEPTED && !admit_transient(objects, facts->port)) {
        buffer_add_text(name, ":*");
    } else if (facts->port) {
        buffer_printf(name, ":%u", facts->port);
    } else if (!facts->address[0] && facts->peer) {
        snprintf(link, sizeof link, "socket:[%" PRIu64 "]", facts->peer);
        add_other_end(objects, waiter, link, file->is_written, name);
    }
    return (struct wait){.kind = is_listener      ? WAIT_LISTENER
                                 : facts->is_unix ? WAIT_UNIX_SOCKET
                                                  : WAIT_SOCKET,
                         .idle = facts->role != SOCKET_CLIENT && !file->is_written};
}

/* False if the answer is only for now, as that for a named pipe or a UDP socket is. */
static bool look_up(struct objects *objects, struct task_id id, const struct open_file *file,
                    struct wait *wait, struct buffer *name)
{
    struct span link = span_of(file->link);
    struct socket_facts facts;
    uint64_t inode = 0;

    if (span_take_prefix(&link, "socket:[") && span_take_unsigned(&link, 10, &inode)) {
        if ((sockets_recall(&objects->sockets, inode, &facts) && facts.role != SOCKET_LISTENER &&
             !facts.may_change) ||
            (objects_can_afford(objects) &&
             sockets_look_up(&objects->sockets, id, file->descriptor, inode, &facts))) {
            *wait = describe_socket(objects, id.pid, file, &facts, name);
            return (facts.address[0] || facts.peer) && !facts.may_change;
        }
        *wait = (struct wait){.kind = WAIT_SOCKET};
        buffer_add_text(name, "socket");
        return false;
    }
    if (span_take_prefix(&link, "anon_inode:")) {
        if (span_take_prefix(&link, "["))
            span_take_suffix(&link, "]");
        *wait = (struct wait){.kind = span_is(link, "signalfd") ? WAIT_SIGNAL : WAIT_OTHER,
                              .idle = !file->is_written};
        buffer_add(name, link);
        return true;
    }

    const struct descriptor_status status = procfs_descriptor_status(id, file->descriptor);
    if (span_starts_with(link, "pipe:[") || status.type == S_IFIFO) {
        const bool can_afford = objects_can_afford(objects);

        *wait = (struct wait){.kind = WAIT_PIPE};
        buffer_add_text(name, file->link[0] == '/' ? file->link : "pipe");
        if (can_afford)
            add_other_end(objects, id.pid, file->link, file->is_written, name);
        return can_afford && file->link[0] != '/';
    }

    *wait = (struct wait){.kind = status.is_terminal ? WAIT_TERMINAL : WAIT_FILE,
                          .idle = status.is_terminal && !file->is_written};
    buffer_add(name, link);
    return true;
}

const struct wait *objects_recall(const struct objects *objects, uint64_t key, int64_t now)
{
    const uint32_t row = map_get(&objects->known, key);

    return row != NO_INDEX && now < objects->named.items[row].until
               ? &objects->named.items[row].wait
               : NULL;
}

void objects_remember(struct objects *objects, uint64_t key, const struct named_object *named)
{
    if (objects->named.count == MOST_KNOWN) {
        map_free(&objects->known);
        objects->named.count = 0;
    }

    uint32_t *row = map_slot(&objects->known, key);
    if (*row == NO_INDEX) {
        *row = objects->named.count;
        ARRAY_EXTEND(&objects->named, *row + 1);
    }
    objects->named.items[*row] = *named;
}

string_id objects_intern(struct objects *objects, struct span name)
{
    const bool is_new = string_pool_find(&objects->profile->strings, name) == NO_INDEX;

    if (is_new && objects->name_count == MOST_NAMES)
        return profile_string(objects->profile, span_of("others"));
    objects->name_count += is_new;
    return profile_string(objects->profile, name);
}

static struct named_object name_afresh(struct objects *objects, struct task_id id,
                                       const struct open_file *file, int64_t since, int64_t now)
{
    const int64_t own_time = units_clock(CLOCK_THREAD_CPUTIME_ID), age = now - since;
    struct named_object named = {.since = since, .until = INT64_MAX};
    struct buffer name = {0};

    if (!look_up(objects, id, file, &named.wait, &name))
        named.until = now + OBJECTS_FIRST_DOUBT;
    else if (named.wait.kind == WAIT_PIPE && age < OBJECTS_LAST_DOUBT)
        named.until = now + MAX(OBJECTS_FIRST_DOUBT, age);
    objects_pay(objects, units_clock(CLOCK_THREAD_CPUTIME_ID) - own_time);
    named.wait.name = objects_intern(objects, buffer_span(&name));
    buffer_free(&name);
    return named;
}

struct wait objects_name(struct objects *objects, struct task_id id, const struct open_file *file,
                         bool *is_provisional)
{
    const size_t length = strlen(file->link);
    const uint64_t key =
        hash_pair(hash_bytes(file->link, length), hash_bytes(file->link + 1, length)) ^
        file->is_written;
    const int64_t now = units_now();
    const uint32_t row = map_get(&objects->known, key);
    struct named_object named =
        row == NO_INDEX ? (struct named_object){.since = now} : objects->named.items[row];

    if (now >= named.until) {
        named = name_afresh(objects, id, file, named.since, now);
        objects_remember(objects, key, &named);
    }
    *is_provisional |= named.until != INT64_MAX;
    return named.wait;
}
