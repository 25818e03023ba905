#include "import/io/json.h"

#include "base/i18n.h"

#include <inttypes.h>

enum { MAX_BANNER_LINES = 40 };

/* Finding the start */

static bool starts_document(struct span text)
{
    const bool is_list = span_take_prefix(&text, "[");

    text = span_trim_start(text);
    if (span_take_prefix(&text, "{")) {
        text = span_trim_start(text);
        return span_starts_with(text, "\"") || span_starts_with(text, "}");
    }
    return is_list && span_is(span_trim_end(text), "]");
}

/* Removes the lines above the document. */
static bool take_banner(struct span *text)
{
    struct span line;

    for (unsigned lines = 0; lines < MAX_BANNER_LINES; lines++) {
        *text = span_trim_start(*text);
        if (starts_document(*text))
            return true;
        if (!span_take_until(text, '\n', &line) || memchr(line.data, '\0', line.length))
            break;
    }
    return false;
}

bool json_begins(struct span head)
{
    return take_banner(&head);
}

bool json_has_key(struct span head, const char *key)
{
    struct json_token token;
    bool found = false;

    if (!take_banner(&head) || !span_starts_with(head, "{") || !span_find(head, key))
        return false;

    struct json_scanner scanner = {.rest = head};
    while (!found && json_scanner_next(&scanner, &token) == JSON_SCANNED && scanner.depth > 0)
        found = token.depth == 1 && span_is(token.key, key);
    json_scanner_free(&scanner);
    return found;
}

/* Reading */

static uint64_t offset_of(const struct json *json)
{
    return input_offset(json->import->input) + json->held - json->scanner.rest.length;
}

static void fail(struct json *json, const char *reason)
{
    error_format(json->import->error, _("%s:%" PRIu64 ": bad JSON at offset %" PRIu64 ": %s"),
                 input_name(json->import->input), json->scanner.newlines + 1, offset_of(json),
                 reason);
    json->progress = JSON_FAILED;
}

/* Gives back what has been scanned, and holds at least `wanted` bytes unless the input ends. */
static struct span hold(struct json *json, size_t wanted)
{
    struct input *input = json->import->input;

    input_consume(input, json->held - json->scanner.rest.length);
    json->scanner.rest = input_peek(input, wanted);
    json->held = json->scanner.rest.length;
    return json->scanner.rest;
}

/* An incomplete token is scanned anew, so the bytes that are held grow by a share of it. */
static void read_more(struct json *json)
{
    const size_t length = json->scanner.rest.length;

    if (length > LIMIT_LINE_BYTES)
        fail(json, _("a token is longer than the limit of 64 MiB"));
    else if (hold(json, length + length / 4 + 1).length <= length)
        json->progress = JSON_CUT_SHORT;
}

/* An editor ends a file with a newline, even within a string. */
static bool only_blanks_follow(struct json *json)
{
    const size_t length = json->scanner.rest.length;

    return span_trim(json->scanner.rest).length == 0 &&
           span_trim(hold(json, length + 1)).length == 0;
}

/* Deals with all but a token in the middle of the document, and is as json_advance. */
bool json_recover(struct json *json, enum json_scan result)
{
    while (json->progress == JSON_READING) {
        switch (result) {
        case JSON_SCANNED:
            if (json->scanner.depth == 0)
                json->progress = JSON_FINISHED;
            return true;
        case JSON_INCOMPLETE:
            read_more(json);
            break;
        case JSON_DAMAGED:
            if (only_blanks_follow(json))
                json->progress = JSON_CUT_SHORT;
            else
                fail(json, _("this character has no place there"));
            break;
        case JSON_TOO_DEEP:
            fail(json, _("its nesting is deeper than the limit of 1,000 levels"));
        }
        if (json->progress == JSON_READING)
            result = json_scanner_next(&json->scanner, &json->token);
    }
    json->token = (struct json_token){.kind = JSON_END};
    json->exhausted = true;
    return false;
}

struct json *json_open(struct import *import)
{
    struct json *json = memory_zeroed(1, sizeof *json);

    json->import = import;

    const struct span head = hold(json, DETECT_BYTES);
    struct span document = head, line;
    if (take_banner(&document)) {
        for (struct span banner = span_between(head.data, document.data);
             span_take_until(&banner, '\n', &line);)
            json->scanner.newlines++;
        json->scanner.rest = document;
    }
    json_advance(json);
    return json;
}

static void count_trailing_lines(struct json *json)
{
    struct input *input = json->import->input;
    uint64_t number = json->scanner.newlines + 1;

    hold(json, 0);
    for (struct span line; input_line(input, &line); number++)
        if (line.length)
            notes_add(&json->import->profile->notes, NOTE_SKIPPED_LINES,
                      _("%s:%" PRIu64 ": text after the end of the JSON"), input_name(input),
                      number);
}

bool json_close(struct json *json)
{
    const struct input *input = json->import->input;

    while (json_advance(json))
        continue;
    if (json->progress == JSON_FINISHED)
        count_trailing_lines(json);
    if (json->progress == JSON_CUT_SHORT && !input_failed(input))
        notes_add(&json->import->profile->notes, NOTE_CUT_SHORT,
                  _("%s: the JSON is cut short at offset %" PRIu64), input_name(input),
                  input_offset(input) + json->held);

    const bool usable = json->progress != JSON_FAILED && !input_failed(input);
    json_scanner_free(&json->scanner);
    free(json);
    return usable;
}

uint32_t json_index(const struct json *json)
{
    int64_t index;

    return json_integer(json, &index) && index >= 0 && index < NO_INDEX ? (uint32_t)index
                                                                        : NO_INDEX;
}

void json_skip_record(struct json *json, const char *reason)
{
    struct notes *notes = &json->import->profile->notes;

    if (!notes_want_detail(notes, NOTE_SKIPPED_RECORDS)) {
        notes_count(notes, NOTE_SKIPPED_RECORDS, 1);
        return;
    }
    notes_add(notes, NOTE_SKIPPED_RECORDS, _("%s:%" PRIu64 ": before offset %" PRIu64 ": %s"),
              input_name(json->import->input), json->scanner.newlines + 1, offset_of(json),
              _(reason));
}
