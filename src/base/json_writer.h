/* Writes JSON as it goes. Inside an array, pass NULL for the key. It does not lock the stream. */
#ifndef TPROF_BASE_JSON_WRITER_H
#define TPROF_BASE_JSON_WRITER_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Set `out` and zero the rest. */
struct json_writer {
    FILE *out;
    unsigned depth;
    bool after_value;
};

void json_open_object(struct json_writer *json, const char *key);
void json_close_object(struct json_writer *json);
void json_open_array(struct json_writer *json, const char *key);
void json_close_array(struct json_writer *json);

/* A NULL text is null. */
void json_put_text(struct json_writer *json, const char *key, const char *text);

/* An empty name is null. */
void json_put_name(struct json_writer *json, const char *key, const char *name);
void json_put_integer(struct json_writer *json, const char *key, int64_t value);

/* The value where it is known, and otherwise null. */
void json_put_optional(struct json_writer *json, const char *key, int64_t value, bool known);

/* value / 10^scale */
void json_put_decimal(struct json_writer *json, const char *key, int64_t value, unsigned scale);
void json_put_boolean(struct json_writer *json, const char *key, bool value);
void json_put_null(struct json_writer *json, const char *key);

#endif
