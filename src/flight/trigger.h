/*
 * The conditions of --when, watched over the samples as they come. An event is a condition turning
 * true: one that stays true is one event, for each thread or process that it is true of.
 */
#ifndef TPROF_FLIGHT_TRIGGER_H
#define TPROF_FLIGHT_TRIGGER_H

#include "base/error.h"
#include "model/profile.h"

#include <sys/types.h>

enum trigger_kind { TRIGGER_CPU, TRIGGER_STALL, TRIGGER_RSS, TRIGGER_DEADLOCK, TRIGGER_END };

struct trigger {
    enum trigger_kind kind;
    int64_t limit;    /* nanoseconds of CPU in a second; nanoseconds; bytes */
    const char *text; /* as it was given; borrowed */
};

bool trigger_parse(struct trigger *trigger, const char *text, struct error *error);

/* The start of each kind's text, such as "cpu>"; NULL past the last. */
const char *trigger_prefix(size_t kind);

/* Reads "4096", "500M" or "1.5GiB", in powers of 1024. */
bool trigger_parse_size(struct span text, int64_t *bytes);

/* How long before it is noticed an event may have begun. */
int64_t trigger_lead(const struct trigger *trigger);

struct event {
    const struct trigger *trigger; /* NULL while there is none */
    int64_t task;                  /* the tid or pid that it is about, or NO_TASK */
    int64_t start, end;            /* `end` is zero while it goes on */
};

/* What has come since the last look: the profile's samples and readings from these rows on. */
struct batch {
    const struct profile *profile;
    sample_id first_sample;
    uint32_t first_reading;
    const bool *threads, *processes; /* by row, those that the conditions are about */
    bool is_last;
};

struct trigger_watch;

/* Borrows the trigger. */
struct trigger_watch *trigger_watch_new(const struct trigger *trigger);
void trigger_watch_free(struct trigger_watch *watch);

/* Sets `event` if there was none and one begins, and its end if it was this trigger's. */
void trigger_watch_update(struct trigger_watch *watch, const struct batch *batch,
                          struct event *event);

/* The time that a thread has had on a CPU so far; negative once it has ended. */
typedef int64_t run_time_reader(pid_t pid, pid_t tid);

/* The same as an update, for what samples cannot tell. It does nothing before its time. */
void trigger_watch_poll(struct trigger_watch *watch, run_time_reader *read, int64_t now,
                        struct event *event);
int64_t trigger_watch_next_poll(const struct trigger_watch *watch);

#endif
