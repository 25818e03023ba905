/*
 * What a descriptor is open on, in words. Sockets and pipes are known by their inodes, which are
 * not used again, so a descriptor that is closed and reused is never given its old name.
 */
#ifndef TPROF_SAMPLER_WAITS_OBJECTS_H
#define TPROF_SAMPLER_WAITS_OBJECTS_H

#include "base/units.h"
#include "model/profile.h"
#include "sampler/waits/sockets.h"

/*
 * A name may be read too early: a child has not made its exec yet, or a socket its connection. It
 * is read again each time that its age has doubled, from the first of these ages to the second.
 */
#define OBJECTS_FIRST_DOUBT (20 * NS_PER_MS)
#define OBJECTS_LAST_DOUBT (500 * NS_PER_MS)

/* A descriptor, as its link in /proc had it. */
struct open_file {
    int descriptor;
    bool is_written; /* the thread waits for room, or for a write to end */
    char link[256];
};

struct named_object {
    struct wait wait;
    int64_t since, until; /* by units_now; the first is when it was first named */
};

/* Set `profile` and zero the rest. */
struct objects {
    struct profile *profile;
    struct socket_table sockets;
    struct map known; /* by the hash of a link, or a set's key: a row of `named` */
    ARRAY(struct named_object) named;
    uint32_t name_count;
    struct map transient; /* the names with a pid or a client's port that have been given out */
    int64_t paid_until;   /* look-ups may take a part of the time; see objects_can_afford */
};

void objects_free(struct objects *objects);

/*
 * Whether a wait on it is idle is settled, but for a pipe's reader, which is left not idle. Sets
 * `is_provisional` if the name may yet change.
 */
struct wait objects_name(struct objects *objects, struct task_id id, const struct open_file *file,
                         bool *is_provisional);

/* For a set of descriptors. The first is NULL if it is not known, or no longer. */
const struct wait *objects_recall(const struct objects *objects, uint64_t key, int64_t now);
void objects_remember(struct objects *objects, uint64_t key, const struct named_object *named);

/* The name's string, or that of "others" once there are too many. */
string_id objects_intern(struct objects *objects, struct span name);

/* Appends "name (pid)", or only the name once many have been given out. */
void objects_add_process(struct objects *objects, pid_t pid, struct buffer *name);

/* Slow look-ups ask first, and then pay for the time that they took. */
bool objects_can_afford(const struct objects *objects);
void objects_pay(struct objects *objects, int64_t cost);

#endif
