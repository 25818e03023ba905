/* yajl pushes the tokens of one chunk into a queue, and the format's reader pulls them out. */
#include "import/io/json.h"

#include "base/i18n.h"

#include <inttypes.h>
#include <sys/param.h>
#include <yajl/yajl_parse.h>

enum { CHUNK_BYTES = 16 << 10, MAX_BANNER_LINES = 40 };

enum token_kind { TOKEN_TEXT, TOKEN_LITERAL, TOKEN_OBJECT, TOKEN_ARRAY, TOKEN_END };

struct token {
    struct span key, text;
    uint32_t end; /* within the chunk */
    uint16_t depth;
    uint8_t kind;
};

enum progress { READING, FINISHED, CUT_SHORT, FAILED };

struct json {
    struct import *import;
    yajl_handle parser;
    enum progress progress;
    bool exhausted; /* a loop wanted more than there was */

    struct span chunk; /* borrowed from the input */
    size_t resumed_at; /* where in the chunk the parser began */
    size_t unfinished; /* bytes before the chunk that may belong to its first token */
    uint64_t line;     /* of the byte `counted` of the chunk */
    size_t counted;

    ARRAY(struct token) tokens;
    uint32_t current;
    struct buffer copies; /* of the texts that do not lie in the chunk; never moves within one */
    struct span key;      /* waits for its value */
    struct buffer held_key;
    size_t key_end;
    uint16_t depth;
    uint8_t containers[LIMIT_NESTING];
};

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

struct key_search {
    const char *wanted;
    unsigned depth;
    bool found;
};

static int search_enter(void *context)
{
    return ++((struct key_search *)context)->depth <= LIMIT_NESTING;
}

static int search_leave(void *context)
{
    return --((struct key_search *)context)->depth > 0;
}

static int search_key(void *context, const unsigned char *key, size_t length)
{
    struct key_search *search = context;

    search->found =
        search->depth == 1 && span_is((struct span){(const char *)key, length}, search->wanted);
    return !search->found;
}

static yajl_handle new_parser(const yajl_callbacks *callbacks, void *context)
{
    yajl_handle parser = yajl_alloc(callbacks, NULL, context);

    if (!parser)
        memory_exhausted();
    yajl_config(parser, yajl_dont_validate_strings, 1);
    return parser;
}

static yajl_status feed(yajl_handle parser, struct span text)
{
    return yajl_parse(parser, (const unsigned char *)text.data, text.length);
}

bool json_has_key(struct span head, const char *key)
{
    static const yajl_callbacks callbacks = {
        .yajl_start_map = search_enter, .yajl_map_key = search_key, .yajl_end_map = search_leave};
    struct key_search search = {.wanted = key};

    if (!take_banner(&head) || !span_starts_with(head, "{") || !span_find(head, key))
        return false;
    yajl_handle parser = new_parser(&callbacks, &search);
    feed(parser, head);
    yajl_free(parser);
    return search.found;
}

/* Filling the queue */

static size_t parsed_bytes(const struct json *json)
{
    return MIN(json->resumed_at + yajl_get_bytes_consumed(json->parser), json->chunk.length);
}

/* Positions must not decrease within a chunk. */
static uint64_t line_at(struct json *json, size_t position)
{
    struct span text = span_skip(span_head(json->chunk, position), json->counted);

    json->counted = MAX(json->counted, position);
    for (struct span line; span_take_until(&text, '\n', &line);)
        json->line++;
    return json->line;
}

/* The queue is dropped: nothing will come of a damaged file. */
static void fail(struct json *json, const char *reason)
{
    const size_t position = parsed_bytes(json);
    const struct input *input = json->import->input;

    error_format(json->import->error, _("%s:%" PRIu64 ": bad JSON at offset %" PRIu64 ": %s"),
                 input_name(input), line_at(json, position), input_offset(input) + position,
                 reason);
    json->progress = FAILED;
    json->tokens.count = 0;
}

static struct span keep(struct json *json, const void *text, size_t length)
{
    if ((uintptr_t)text - (uintptr_t)json->chunk.data < json->chunk.length)
        return (struct span){text, length};
    buffer_add(&json->copies, (struct span){text, length});
    return span_skip(buffer_span(&json->copies), json->copies.length - length);
}

static int push(struct json *json, enum token_kind kind, struct span text)
{
    const uint32_t end = (uint32_t)parsed_bytes(json);

    ARRAY_PUSH(&json->tokens, (struct token){json->key, text, end, json->depth, (uint8_t)kind});
    json->key = (struct span){0};
    return 1;
}

static int on_null(void *json)
{
    return push(json, TOKEN_LITERAL, (struct span){0});
}

static int on_boolean(void *json, int value)
{
    (void)value;
    return on_null(json);
}

static int on_number(void *json, const char *text, size_t length)
{
    return push(json, TOKEN_TEXT, keep(json, text, length));
}

static int on_string(void *json, const unsigned char *text, size_t length)
{
    return push(json, TOKEN_TEXT, keep(json, text, length));
}

static int on_key(void *context, const unsigned char *text, size_t length)
{
    struct json *json = context;

    json->key = keep(json, text, length);
    json->key_end = parsed_bytes(json);
    return 1;
}

static int enter(struct json *json, enum token_kind kind)
{
    if (json->depth == LIMIT_NESTING) {
        fail(json, _("its nesting is deeper than the limit of 1,000 levels"));
        return 0;
    }
    push(json, kind, (struct span){0});
    json->containers[json->depth++] = (uint8_t)kind;
    return 1;
}

static int on_object(void *json)
{
    return enter(json, TOKEN_OBJECT);
}

static int on_array(void *json)
{
    return enter(json, TOKEN_ARRAY);
}

static int on_end(void *context)
{
    struct json *json = context;

    json->depth--;
    push(json, TOKEN_END, (struct span){0});
    if (json->depth == 0)
        json->progress = FINISHED;
    return json->depth > 0;
}

static const yajl_callbacks queue_callbacks = {
    .yajl_null = on_null,
    .yajl_boolean = on_boolean,
    .yajl_number = on_number,
    .yajl_string = on_string,
    .yajl_start_map = on_object,
    .yajl_map_key = on_key,
    .yajl_end_map = on_end,
    .yajl_start_array = on_array,
    .yajl_end_array = on_end,
};

/*
 * Tracers put a comma after every event, the last too. yajl cannot go on from there, so a new
 * parser is led to the same depth and given the rest.
 */
static bool resume_after_last_comma(struct json *json, const char *complaint)
{
    const struct span parsed = span_head(json->chunk, parsed_bytes(json));
    const uint16_t depth = json->depth;
    const uint32_t queued = json->tokens.count;

    if (!strstr(complaint, "unallowed token") || !span_ends_with(parsed, "]") || depth == 0 ||
        depth > 2 || json->containers[depth - 1] != TOKEN_ARRAY ||
        (depth == 2 && json->containers[0] != TOKEN_OBJECT))
        return false;
    yajl_free(json->parser);
    json->parser = new_parser(&queue_callbacks, json);
    json->depth = 0;
    feed(json->parser, span_of(depth == 1 ? "[" : "{\"\":["));
    json->tokens.count = queued;
    json->resumed_at = parsed.length - 1;
    return true;
}

/* An editor ends a file with a newline, even within a string. */
static bool only_blanks_follow(struct json *json, const char *complaint)
{
    const size_t position = parsed_bytes(json);
    const struct span rest = span_skip(json->chunk, position);

    return strstr(complaint, "lexical") && rest.length > 0 && span_trim(rest).length == 0;
}

/* Whether parsing can go on within the chunk. */
static bool recover(struct json *json)
{
    char *complaint = (char *)yajl_get_error(json->parser, 0, NULL, 0);
    struct buffer reason = {0};

    if (!complaint)
        memory_exhausted();
    buffer_add(&reason, span_trim(span_of(complaint)));
    yajl_free_error(json->parser, (unsigned char *)complaint);

    const bool resumed = resume_after_last_comma(json, reason.data);
    if (!resumed && only_blanks_follow(json, reason.data))
        json->progress = CUT_SHORT;
    else if (!resumed)
        fail(json, reason.data);
    buffer_free(&reason);
    return resumed;
}

/* Gives the chunk back to the input, and keeps of it only a key that waits for its value. */
static void release_chunk(struct json *json)
{
    const size_t last_token =
        MAX(json->key_end, json->tokens.count ? ARRAY_LAST(&json->tokens).end : 0);

    if (json->key.length && json->key.data != json->held_key.data) {
        buffer_clear(&json->held_key);
        buffer_add(&json->held_key, json->key);
        json->key = buffer_span(&json->held_key);
    }
    json->unfinished = (last_token ? 0 : json->unfinished) + json->chunk.length - last_token;
    line_at(json, json->chunk.length);
    input_consume(json->import->input, json->chunk.length);
    json->chunk = (struct span){0};
    json->tokens.count = json->current = 0;
    json->counted = json->resumed_at = json->key_end = 0;
}

static void parse_chunk(struct json *json)
{
    release_chunk(json);
    if (json->unfinished > LIMIT_LINE_BYTES) {
        fail(json, _("a token is longer than the limit of 64 MiB"));
        return;
    }

    /* yajl scans an unfinished token anew with each chunk, so chunks grow with the token. */
    const size_t wanted = json->unfinished / 8 + 1;
    json->chunk = span_head(input_peek(json->import->input, wanted), MAX(wanted, CHUNK_BYTES));
    if (json->chunk.length == 0) {
        json->progress = input_failed(json->import->input) ? FAILED : CUT_SHORT;
        return;
    }
    buffer_clear(&json->copies);
    buffer_reserve(&json->copies, json->unfinished + json->chunk.length);
    while (feed(json->parser, span_skip(json->chunk, json->resumed_at)) == yajl_status_error)
        if (!recover(json))
            break;
}

/* Emptying the queue */

static bool advance(struct json *json)
{
    json->current++;
    while (json->current >= json->tokens.count) {
        if (json->progress != READING) {
            json->current = json->tokens.count;
            json->exhausted = true;
            return false;
        }
        parse_chunk(json);
    }
    return true;
}

static const struct token *current(const struct json *json)
{
    static const struct token none = {.kind = TOKEN_END};

    return json->exhausted ? &none : &json->tokens.items[json->current];
}

struct json *json_open(struct import *import)
{
    struct json *json = memory_zeroed(1, sizeof *json);
    const struct span head = input_peek(import->input, DETECT_BYTES);
    struct span document = head;

    json->import = import;
    json->parser = new_parser(&queue_callbacks, json);
    json->line = 1;
    if (take_banner(&document))
        json->chunk = span_between(head.data, document.data);
    json->key_end = json->chunk.length;
    advance(json);
    return json;
}

static void count_trailing_lines(struct json *json)
{
    struct input *input = json->import->input;
    const size_t end = parsed_bytes(json);
    uint64_t number = line_at(json, end);

    input_consume(input, end);
    for (struct span line; input_line(input, &line); number++)
        if (line.length)
            notes_add(&json->import->profile->notes, NOTE_SKIPPED_LINES,
                      _("%s:%" PRIu64 ": text after the end of the JSON"), input_name(input),
                      number);
}

bool json_close(struct json *json)
{
    const struct input *input = json->import->input;

    while (advance(json))
        continue;
    if (json->progress == FINISHED)
        count_trailing_lines(json);
    if (json->progress == CUT_SHORT)
        notes_add(&json->import->profile->notes, NOTE_CUT_SHORT,
                  _("%s: the JSON is cut short at offset %" PRIu64), input_name(input),
                  input_offset(input) + json->chunk.length);

    const bool usable = json->progress != FAILED && !input_failed(input);
    yajl_free(json->parser);
    ARRAY_FREE(&json->tokens);
    buffer_free(&json->copies);
    buffer_free(&json->held_key);
    free(json);
    return usable;
}

static struct json_loop loop_over(struct json *json, enum token_kind kind)
{
    const struct token *token = current(json);

    return (struct json_loop){token->kind == kind ? json : NULL, token->depth + 1U};
}

struct json_loop json_object(struct json *json)
{
    return loop_over(json, TOKEN_OBJECT);
}

struct json_loop json_array(struct json *json)
{
    return loop_over(json, TOKEN_ARRAY);
}

bool json_next(struct json_loop *loop)
{
    while (loop->json && advance(loop->json)) {
        const struct token *token = current(loop->json);
        if (token->depth < loop->depth)
            break;
        if (token->depth == loop->depth && token->kind != TOKEN_END)
            return true;
    }
    loop->json = NULL;
    return false;
}

bool json_whole(const struct json *json)
{
    return !json->exhausted;
}

struct span json_key(const struct json *json)
{
    return current(json)->key;
}

bool json_string(const struct json *json, struct span *value)
{
    if (current(json)->kind != TOKEN_TEXT)
        return false;
    *value = current(json)->text;
    return true;
}

bool json_decimal(const struct json *json, unsigned scale, int64_t *value)
{
    struct span text = current(json)->text;
    const bool negative = span_take_prefix(&text, "-");
    int64_t magnitude;

    if (!span_take_decimal(&text, scale, &magnitude) || text.length)
        return false;
    *value = negative ? -magnitude : magnitude;
    return true;
}

void json_skip_record(struct json *json, const char *reason)
{
    const struct input *input = json->import->input;
    struct notes *notes = &json->import->profile->notes;
    const size_t position = current(json)->end;

    if (!notes_want_detail(notes, NOTE_SKIPPED_RECORDS)) {
        notes_count(notes, NOTE_SKIPPED_RECORDS, 1);
        return;
    }
    notes_add(notes, NOTE_SKIPPED_RECORDS, _("%s:%" PRIu64 ": before offset %" PRIu64 ": %s"),
              input_name(input), line_at(json, position), input_offset(input) + position,
              _(reason));
}
