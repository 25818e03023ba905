#include "base/json_writer.h"

#include "base/text.h"
#include "base/units.h"

/* The items of the outermost object's lists each get a line, for grep and for the eye. */
static void begin_value(struct json_writer *json, const char *key)
{
    if (json->after_value)
        putc_unlocked(',', json->out);
    if (!key && json->depth == 2)
        putc_unlocked('\n', json->out);
    if (key) {
        text_write_json(json->out, key);
        putc_unlocked(':', json->out);
    }
    json->after_value = true;
}

static void open_container(struct json_writer *json, const char *key, char bracket)
{
    begin_value(json, key);
    putc_unlocked(bracket, json->out);
    json->after_value = false;
    json->depth++;
}

static void close_container(struct json_writer *json, char bracket)
{
    putc_unlocked(bracket, json->out);
    json->after_value = true;
    if (--json->depth == 0)
        putc_unlocked('\n', json->out);
}

void json_open_object(struct json_writer *json, const char *key)
{
    open_container(json, key, '{');
}

void json_close_object(struct json_writer *json)
{
    close_container(json, '}');
}

void json_open_array(struct json_writer *json, const char *key)
{
    open_container(json, key, '[');
}

void json_close_array(struct json_writer *json)
{
    close_container(json, ']');
}

static void put_literal(struct json_writer *json, const char *key, const char *literal)
{
    begin_value(json, key);
    fputs_unlocked(literal, json->out);
}

void json_put_null(struct json_writer *json, const char *key)
{
    put_literal(json, key, "null");
}

void json_put_text(struct json_writer *json, const char *key, const char *text)
{
    begin_value(json, key);
    if (text)
        text_write_json(json->out, text);
    else
        fputs_unlocked("null", json->out);
}

void json_put_name(struct json_writer *json, const char *key, const char *name)
{
    json_put_text(json, key, *name ? name : NULL);
}

void json_put_decimal(struct json_writer *json, const char *key, int64_t value, unsigned scale)
{
    put_literal(json, key, units_exact(value, scale).text);
}

void json_put_integer(struct json_writer *json, const char *key, int64_t value)
{
    json_put_decimal(json, key, value, 0);
}

void json_put_optional(struct json_writer *json, const char *key, int64_t value, bool known)
{
    put_literal(json, key, known ? units_exact(value, 0).text : "null");
}

void json_put_boolean(struct json_writer *json, const char *key, bool value)
{
    put_literal(json, key, value ? "true" : "false");
}
