#include "base/command_line.h"

#include <strings.h>

enum { LONGEST_NUMBER = 3, LONGEST_SUBCOMMAND = 10 };

#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"
#define NAME_BYTES LOWER UPPER DIGITS "_.-"

/* What the words so far say of the next one. */
struct position {
    unsigned index;
    bool in_title;    /* after "postgres:" and before any option: it describes the process */
    bool after_label; /* after a word such as "--password" */
};

static bool consists_of(struct span text, const char *bytes)
{
    for (size_t i = 0; i < text.length; i++)
        if (!strchr(bytes, text.data[i]))
            return false;
    return text.length > 0;
}

static bool labels_secret(struct span name)
{
    static const char *const signs[] = {"pass", "pw", "secret", "token", "key", "auth", "cred"};

    for (; name.length; name = span_skip(name, 1))
        for (size_t i = 0; i < COUNT_OF(signs); i++)
            if (name.length >= strlen(signs[i]) &&
                strncasecmp(name.data, signs[i], strlen(signs[i])) == 0)
                return true;
    return false;
}

static bool has_known_extension(struct span name)
{
    static const char *const extensions[] = {
        ".a",    ".c",   ".C",   ".cc",    ".cfg",  ".cjs",  ".conf", ".cpp",   ".cs",  ".csv",
        ".cu",   ".cxx", ".erl", ".ex",    ".f",    ".f90",  ".go",   ".gz",    ".h",   ".hpp",
        ".hs",   ".i",   ".ini", ".jar",   ".java", ".js",   ".json", ".kt",    ".log", ".lua",
        ".m",    ".mjs", ".mk",  ".ml",    ".o",    ".php",  ".pl",   ".py",    ".R",   ".rb",
        ".rs",   ".s",   ".S",   ".scala", ".sh",   ".so",   ".sql",  ".swift", ".tar", ".tex",
        ".toml", ".ts",  ".txt", ".war",   ".xml",  ".yaml", ".yml",  ".zig",   ".zip"};

    for (size_t i = 0; i < COUNT_OF(extensions); i++)
        if (span_ends_with(name, extensions[i]))
            return true;
    return false;
}

/* A key in base64 can start with a slash, but hardly with a folder's name in lower case. */
static bool is_path(struct span text)
{
    struct span rest = text, folder;

    if (!consists_of(text, NAME_BYTES "/+"))
        return false;
    if (span_take_prefix(&rest, "/") && span_take_until(&rest, '/', &folder) && folder.length > 1 &&
        consists_of(folder, LOWER))
        return true;
    return span_starts_with(text, "./") || span_starts_with(text, "../") ||
           has_known_extension(text);
}

/* As in "127.0.0.1:6379" and "*:80". */
static bool is_address(struct span text)
{
    struct span host;

    return span_take_until(&text, ':', &host) && consists_of(text, DIGITS) &&
           (span_is(host, "*") || (consists_of(host, DIGITS ".") && span_find(host, ".")));
}

static bool is_harmless(struct span value)
{
    return value.length == 0 || is_path(value) || is_address(value) ||
           (value.length <= LONGEST_NUMBER && consists_of(value, DIGITS ".-"));
}

/*
 * The start of a word that names its value: "--user=", "USER=", "-u", or all of "--user". The
 * equals signs at the end of base64 make no name.
 */
static struct span label_of(struct span word)
{
    const bool is_long = span_starts_with(word, "--");
    struct span value = word, name;

    if (!is_long && span_starts_with(word, "-"))
        return span_head(word, 2);
    if (!span_take_until(&value, '=', &name))
        return span_head(word, is_long && consists_of(word, NAME_BYTES) ? word.length : 0);

    const bool named = consists_of(name, NAME_BYTES) &&
                       (is_long || (value.length > 0 && !consists_of(value, "=")));
    return span_head(word, named ? name.length + 1 : 0);
}

/* Whether a word without a label is there to say what the process does. */
static bool is_description(const struct position *at, struct span word)
{
    if (at->index == 0 || at->in_title)
        return !span_find(word, "://") && !span_find(word, "=") &&
               !(span_find(word, ":") && span_find(word, "@"));
    return at->index == 1 && word.length <= LONGEST_SUBCOMMAND && consists_of(word, LOWER) &&
           !labels_secret(word);
}

static void add_masked(struct buffer *out, struct position *at, struct span word)
{
    const struct span label =
        at->index == 0 || at->after_label ? span_head(word, 0) : label_of(word);
    const struct span value = span_skip(word, label.length);
    const bool secret = at->after_label || (value.length && labels_secret(label));
    const bool kept =
        !secret && (is_harmless(value) || (label.length == 0 && is_description(at, word)));

    buffer_add(out, label);
    buffer_add(out, kept ? value : span_of(COMMAND_LINE_MASK));
    at->after_label = at->index > 0 && consists_of(word, LOWER UPPER "_-") && labels_secret(word) &&
                      (span_starts_with(word, "-") || at->in_title || at->index == 1);
    at->in_title =
        at->index == 0 ? span_ends_with(word, ":") : at->in_title && !span_starts_with(word, "-");
}

void command_line_add(struct buffer *out, struct span words, enum command_line_form form)
{
    struct position at = {0};
    struct span first = words, word;

    if (!span_take_until(&words, '\0', &first))
        words.length = 0;
    while (first.length || words.length) {
        if (!span_take_word(&first, &word)) {
            first.length = 0;
            if (!span_take_until(&words, '\0', &word)) {
                word = words;
                words.length = 0;
            }
        }
        if (span_trim(word).length == 0)
            continue;
        buffer_add_text(out, at.index ? " " : "");
        if (form == COMMAND_LINE_WHOLE)
            buffer_add(out, word);
        else
            add_masked(out, &at, word);
        at.index++;
    }
}

void command_line_add_list(struct buffer *out, char *const *words, enum command_line_form form)
{
    struct buffer joined = {0};

    for (; *words; words++)
        buffer_add(&joined, (struct span){*words, strlen(*words) + 1});
    command_line_add(out, buffer_span(&joined), form);
    buffer_free(&joined);
}
