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

#include "import/io/json_scanner.h"
#include "import/io/reader.h"

/* The fields are this module's own. They are here so that the loops can be inlined. */
struct json {
    struct json_token token;
    struct json_scanner scanner;
    struct import *import;
    size_t held; /* bytes of the input, which end where the scanner's do */
    enum { JSON_READING, JSON_FINISHED, JSON_CUT_SHORT, JSON_FAILED } progress;
    bool exhausted; /* a loop wanted more than there was */
};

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

bool json_recover(struct json *json, enum json_scan result);

/* Goes to the next token, at any depth. */
static inline bool json_advance(struct json *json)
{
    if (json->progress != JSON_READING)
        return json_recover(json, JSON_INCOMPLETE);

    const enum json_scan result = json_scanner_next(&json->scanner, &json->token);
    return (result == JSON_SCANNED && json->scanner.depth > 0) || json_recover(json, result);
}

static inline enum json_kind json_kind(const struct json *json)
{
    return json->token.kind;
}

/* Loops over the current value's members or items; over nothing if it is of another type. */
static inline struct json_loop json_object(struct json *json)
{
    return (struct json_loop){json_kind(json) == JSON_OBJECT ? json : NULL, json->token.depth + 1};
}

static inline struct json_loop json_array(struct json *json)
{
    return (struct json_loop){json_kind(json) == JSON_ARRAY ? json : NULL, json->token.depth + 1};
}

static inline bool json_next(struct json_loop *loop)
{
    while (loop->json && json_advance(loop->json) && loop->json->token.depth >= loop->depth)
        if (loop->json->token.depth == loop->depth && json_kind(loop->json) != JSON_END)
            return true;
    loop->json = NULL;
    return false;
}

/* Whether the loops so far ended at their brackets, and not with the input. */
static inline bool json_whole(const struct json *json)
{
    return !json->exhausted;
}

/* The current value's key, empty in an array. Like every span here, it is good until json_next. */
static inline struct span json_key(const struct json *json)
{
    return json->token.key;
}

static inline bool json_key_is(const struct json *json, const char *key)
{
    return span_is(json_key(json), key);
}

/* These leave *value alone and are false if the current value is of another type. */

/* A string, or a number as it is spelled. */
static inline bool json_string(const struct json *json, struct span *value)
{
    if (json_kind(json) != JSON_STRING && json_kind(json) != JSON_NUMBER)
        return false;
    *value = json->token.text;
    return true;
}

/* A number, bare or quoted, times 10^scale and rounded. False on overflow too. */
static inline bool json_decimal(const struct json *json, unsigned scale, int64_t *value)
{
    return span_to_decimal(json->token.text, scale, value);
}

static inline bool json_integer(const struct json *json, int64_t *value)
{
    return json_decimal(json, 0, value);
}

/* A row of a table; NO_INDEX for null, a negative number and anything else. */
uint32_t json_index(const struct json *json);

/* Counts the record that was just read as skipped, for a reason marked with N_. */
void json_skip_record(struct json *json, const char *reason);

#endif
