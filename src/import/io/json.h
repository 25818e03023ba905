/*
 * A streaming JSON reader. It stands on one value at a time, and passes over whatever is not read:
 *
 *     for (struct json_loop members = json_object(json); json_next(&members);)
 *         if (json_key_is(json, "name"))
 *             json_string(json, &name);
 *
 * Every loop ends early where the input is damaged or cut short; json_close tells which.
 */
#ifndef TPROF_IMPORT_IO_JSON_H
#define TPROF_IMPORT_IO_JSON_H

#include "import/io/reader.h"

struct json;

struct json_loop {
    struct json *json; /* NULL once there is no more */
    uint32_t depth;
};

/* Whether an object or a list of objects begins near the top, below any prompt or banner. */
bool json_begins(struct span head);

/* Whether the outermost object has this key within `head`. */
bool json_has_key(struct span head, const char *key);

/* Stands on the outermost value. */
struct json *json_open(struct import *import);

/* Reads to the end and frees the reader. False, with the error, for damage; a cut is noted. */
bool json_close(struct json *json);

/* Loops over the current value's members or items; over nothing if it is of another type. */
struct json_loop json_object(struct json *json);
struct json_loop json_array(struct json *json);
bool json_next(struct json_loop *loop);

/* Whether the loops so far ended at their brackets, and not with the input. */
bool json_whole(const struct json *json);

/* The current value's key, empty in an array. Like every span here, it is good until json_next. */
struct span json_key(const struct json *json);

static inline bool json_key_is(const struct json *json, const char *key)
{
    return span_is(json_key(json), key);
}

/* These leave *value alone and are false if the current value is of another type. */

/* A string, or a number as it is spelled. */
bool json_string(const struct json *json, struct span *value);

/* A number, bare or quoted, times 10^scale and rounded. False on overflow too. */
bool json_decimal(const struct json *json, unsigned scale, int64_t *value);

static inline bool json_integer(const struct json *json, int64_t *value)
{
    return json_decimal(json, 0, value);
}

/* Counts the record that was just read as skipped, for a reason marked with N_. */
void json_skip_record(struct json *json, const char *reason);

#endif
