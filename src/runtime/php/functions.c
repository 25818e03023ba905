#include "runtime/php/functions.h"

#include "base/text.h"
#include "runtime/peek.h"

/* These offsets are the same from PHP 7.4 to 8.5. */
enum {
    WORD = 8,

    FUNCTION_NAME = 8,
    FUNCTION_SCOPE = 16,
    FUNCTION_COMMON_END = 24,
    CLASS_NAME = 8,
    STRING_TYPE = 4,
    STRING_LENGTH = 16,
    STRING_TEXT = 24,

    /* That of the file is not. It is the first string in this range, and the lines follow it. */
    FILE_FIRST = 112,
    FILE_LAST = 208,

    INTERNAL_FUNCTION = 1,
    USER_FUNCTION = 2,
    EVAL_CODE = 4,
    TYPE_STRING = 6,
    TYPE_MASK = 0xf,
};

enum { MAX_STRING = 4096, MAX_FUNCTIONS = 1 << 16 };

enum part { PART_COMMON, PART_PLACE, PART_CLASS, PART_NAME, PART_FILE, PART_COUNT };

void php_functions_free(struct php_functions *functions)
{
    ARRAY_FREE(&functions->rows);
    map_free(&functions->row_of_address);
}

/* The range has the string's final NUL too. */
static bool find_string(const struct remote *remote, uint64_t address, struct remote_range *text)
{
    char bytes[STRING_TEXT];
    const struct span header = {bytes, remote_copy(remote, address, bytes, sizeof bytes)};
    const uint64_t length = peek_copy(header, STRING_LENGTH, WORD);

    if ((peek_copy(header, STRING_TYPE, 1) & TYPE_MASK) != TYPE_STRING ||
        length - 1 >= MAX_STRING || peek(remote, address + STRING_TEXT + length, 1) != 0)
        return false;
    *text = (struct remote_range){address + STRING_TEXT, length + 1};
    return true;
}

static bool find_file(const struct remote *remote, uint64_t address, struct span header,
                      struct php_function *function)
{
    for (uint64_t at = FILE_FIRST; at <= FILE_LAST; at += WORD) {
        function->first_line = (uint32_t)peek_copy(header, at + WORD, 4);
        function->last_line = (uint32_t)peek_copy(header, at + WORD + 4, 4);
        function->parts[PART_PLACE] = (struct remote_range){address + at, 2 * WORD};
        if (function->first_line > 0 && function->first_line <= function->last_line &&
            find_string(remote, peek_copy(header, at, WORD), &function->parts[PART_FILE]))
            return true;
    }
    return false;
}

static bool find_parts(const struct remote *remote, uint64_t address, struct php_function *function)
{
    char bytes[FILE_LAST + 2 * WORD];
    const struct span header = {bytes, remote_copy(remote, address, bytes, sizeof bytes)};
    const uint64_t type = peek_copy(header, 0, 1), name = peek_copy(header, FUNCTION_NAME, WORD);
    const uint64_t scope = name ? peek_copy(header, FUNCTION_SCOPE, WORD) : 0;
    struct remote_range *parts = function->parts;

    parts[PART_COMMON] =
        (struct remote_range){address + FUNCTION_NAME, FUNCTION_COMMON_END - FUNCTION_NAME};
    if ((name && !find_string(remote, name, &parts[PART_NAME])) ||
        (scope && !find_string(remote, peek_word(remote, scope + CLASS_NAME), &parts[PART_CLASS])))
        return false;
    return type == INTERNAL_FUNCTION || ((type == USER_FUNCTION || type == EVAL_CODE) &&
                                         find_file(remote, address, header, function));
}

/* The name of an anonymous class goes on after a NUL, with its file. */
static struct span text_of(const struct php_function *function, struct span parts, enum part part)
{
    for (size_t i = 0; i < part; i++)
        parts = span_skip(parts, function->parts[i].size);
    parts = span_head(parts, function->parts[part].size);
    return (struct span){parts.data, strnlen(parts.data, parts.length)};
}

/* A string that was freed may have been written over in part. */
static bool is_intact(const struct php_function *function, struct span parts, enum part part)
{
    const size_t size = function->parts[part].size;

    return size == 0 || text_of(function, parts, part).length == size - 1;
}

static void name_function(struct php_function *function, struct span parts, struct profile *profile)
{
    const struct span class = text_of(function, parts, PART_CLASS);
    const struct span file = text_of(function, parts, PART_FILE);
    struct buffer text = {0};

    text_add_valid(&text, class);
    buffer_add_text(&text, class.length ? "::" : "");
    text_add_valid(&text, text_of(function, parts, PART_NAME));
    buffer_add_text(&text, text.length == 0 && file.length ? "{main}" : "");
    function->name = profile_string(profile, buffer_span(&text));
    function->file = profile_string(profile, file);
    buffer_free(&text);
}

const struct php_function *php_functions_find(struct php_functions *functions,
                                              const struct remote *remote, uint64_t address,
                                              struct profile *profile)
{
    char bytes[PART_COUNT * (MAX_STRING + 1)];
    struct php_function fresh = {0};
    uint32_t row = map_get(&functions->row_of_address, address);

    if (row != NO_INDEX) {
        const struct php_function *known = &functions->rows.items[row];

        if (hash_bytes(bytes, remote_gather(remote, known->parts, PART_COUNT, bytes)) ==
            known->hash)
            return known;
    }
    if (!find_parts(remote, address, &fresh))
        return NULL;

    const struct span parts = {bytes, remote_gather(remote, fresh.parts, PART_COUNT, bytes)};
    if (!is_intact(&fresh, parts, PART_NAME) || !is_intact(&fresh, parts, PART_FILE))
        return NULL;
    fresh.hash = hash_bytes(parts.data, parts.length);
    name_function(&fresh, parts, profile);
    if (row == NO_INDEX) {
        if (functions->rows.count == MAX_FUNCTIONS)
            php_functions_free(functions);
        row = *map_slot(&functions->row_of_address, address) = functions->rows.count;
        ARRAY_PUSH(&functions->rows, fresh);
    }
    functions->rows.items[row] = fresh;
    return &functions->rows.items[row];
}
