/*
 * The flight recorder. It holds the last seconds of a sampler's feed, and writes them as a
 * recording on request and around each event.
 *
 * An event's file has the kept seconds before it and a few after. Files are a pause apart: an event
 * that comes sooner is held until then, and further events before that share its file. So no event
 * is lost, and the window is never longer than twice the kept time and some seconds.
 *
 * Times are the profile's, and the caller tells the present one.
 */
#ifndef TPROF_FLIGHT_FLIGHT_H
#define TPROF_FLIGHT_FLIGHT_H

#include "analysis/query.h"
#include "flight/folder.h"
#include "flight/trigger.h"
#include "model/feed.h"

struct flight_options {
    int64_t keep; /* in nanoseconds; zero for no flight recorder */
    ARRAY(struct trigger) triggers;
    struct folder_limits limits;
};

/* What was written. The strings last until the next file. */
struct flight_file {
    const char *path;
    const char *event; /* such as "stall>2 in worker (4121)"; NULL for a request */
    unsigned removed;  /* older files, for the limits */
};

struct flight;

/* Borrows all. `path` is as for folder_init, and `scope` is what the conditions are about. */
struct flight *flight_new(const struct flight_options *options, const char *path,
                          const struct scope *scope, run_time_reader *read_run_time,
                          struct error *error);
void flight_free(struct flight *flight);

/* Takes what the feed has. False once that was its last. */
bool flight_take(struct flight *flight, struct feed *feed, int64_t now);

/* Looks for stalls. Returns when to call again, or to write an event, whichever is sooner. */
int64_t flight_poll(struct flight *flight, int64_t now);

/* The window, for its notes and its origin. */
const struct profile *flight_profile(const struct flight *flight);

/* Whether any thread so far was in the scope. */
bool flight_has_subject(const struct flight *flight);

/* Says that sampling is over: an event that is held is due at once. */
void flight_end(struct flight *flight);

/* When the event that is held should be written; INT64_MAX if there is none. */
int64_t flight_due(const struct flight *flight);

/* Writes that event, and lets go of it even if this fails. */
bool flight_write_event(struct flight *flight, int64_t now, struct flight_file *file,
                        struct error *error);

/* Writes the kept seconds. */
bool flight_write_now(struct flight *flight, struct flight_file *file, struct error *error);

/*
 * Stacks, threads and names stay in every table from the sampler's to the window's, long after
 * their last sample. Once there are too many, the caller closes the sampler, calls flight_renew,
 * and goes on with a new sampler and a new feed.
 */
bool flight_needs_renewal(const struct flight *flight);
void flight_renew(struct flight *flight);

/* Appends the processes of the last second, for the new sampler: some may have left their tree. */
void flight_list_living(const struct flight *flight, struct index_list *pids);

#endif
