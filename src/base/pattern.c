#include "base/pattern.h"

#include "base/i18n.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum { MATCH_LIMIT = 2000000, JIT_STACK_FIRST = 32 << 10, JIT_STACK_MOST = 8 << 20 };

struct pattern {
    unsigned shares;
    char *source;
    pcre2_code *code;
    pcre2_match_data *data;
    pcre2_match_context *limits;
    pcre2_jit_stack *stack;
    const atomic_bool *give_up;
};

static struct pattern *compile(const char *source, uint32_t options, struct error *error)
{
    int fault;
    PCRE2_SIZE offset;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)source, PCRE2_ZERO_TERMINATED,
                                     options | PCRE2_UTF | PCRE2_UCP | PCRE2_NEVER_BACKSLASH_C,
                                     &fault, &offset, NULL);

    if (!code) {
        PCRE2_UCHAR reason[128];
        pcre2_get_error_message(fault, reason, sizeof reason);
        error_format(error, _("bad pattern: %s, at offset %zu of '%.200s'"), (const char *)reason,
                     offset, source);
        return NULL;
    }
    pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);

    struct pattern *pattern = memory_zeroed(1, sizeof *pattern);
    *pattern = (struct pattern){
        .shares = 1,
        .source = memory_string(source),
        .code = code,
        .data = pcre2_match_data_create(1, NULL),
        .limits = pcre2_match_context_create(NULL),
        .stack = pcre2_jit_stack_create(JIT_STACK_FIRST, JIT_STACK_MOST, NULL),
    };
    if (!pattern->data || !pattern->limits)
        memory_exhausted();
    pcre2_set_match_limit(pattern->limits, MATCH_LIMIT);
    pcre2_jit_stack_assign(pattern->limits, NULL, pattern->stack);
    return pattern;
}

/* The capitals of escapes such as \S and \p{L} do not count. */
static bool holds_capital(const char *source)
{
    struct error unused;
    struct pattern *capital =
        compile("(?:\\\\[pP]\\{[^}]*\\}|\\\\.)(*SKIP)(*FAIL)|\\p{Lu}", 0, &unused);
    const bool found = capital && pattern_find(capital, span_of(source)) == MATCH_YES;

    pattern_release(capital);
    return found;
}

struct pattern *pattern_new(const char *source, struct error *error)
{
    struct pattern *exact = compile(source, 0, error);

    if (!exact || holds_capital(source))
        return exact;
    pattern_release(exact);
    return compile(source, PCRE2_CASELESS, error);
}

struct pattern *pattern_either(const char *first, const char *second, struct error *error)
{
    const bool exact = holds_capital(first);
    char *source = exact == holds_capital(second) ? memory_format("%s|%s", first, second)
                   : exact                        ? memory_format("%s|(?i:%s)", first, second)
                                                  : memory_format("(?i:%s)|%s", first, second);
    struct pattern *pattern = pattern_new(source, error);

    free(source);
    return pattern;
}

struct pattern *pattern_share(struct pattern *pattern)
{
    if (pattern)
        pattern->shares++;
    return pattern;
}

void pattern_release(struct pattern *pattern)
{
    if (!pattern || --pattern->shares > 0)
        return;
    pcre2_jit_stack_free(pattern->stack);
    pcre2_match_context_free(pattern->limits);
    pcre2_match_data_free(pattern->data);
    pcre2_code_free(pattern->code);
    free(pattern->source);
    free(pattern);
}

const char *pattern_source(const struct pattern *pattern)
{
    return pattern->source;
}

void pattern_give_up_while(struct pattern *pattern, const atomic_bool *flag)
{
    pattern->give_up = flag;
}

static enum match run(const struct pattern *pattern, struct span text, uint32_t options)
{
    if (pattern->give_up && *pattern->give_up)
        return MATCH_TOO_COSTLY;

    const int result = pcre2_match(pattern->code, (PCRE2_SPTR)text.data, text.length, 0,
                                   options | PCRE2_NO_UTF_CHECK, pattern->data, pattern->limits);

    return result >= 0 ? MATCH_YES : result == PCRE2_ERROR_NOMATCH ? MATCH_NO : MATCH_TOO_COSTLY;
}

enum match pattern_find(const struct pattern *pattern, struct span text)
{
    return run(pattern, text, 0);
}

enum match pattern_match_whole(const struct pattern *pattern, struct span text)
{
    return run(pattern, text, PCRE2_ANCHORED | PCRE2_ENDANCHORED);
}

void pattern_add_literal(struct buffer *source, struct span text)
{
    for (size_t i = 0; i < text.length; i++) {
        const unsigned char byte = (unsigned char)text.data[i];
        if (byte < ' ' || byte == 0x7f)
            buffer_printf(source, "\\x%02x", byte);
        else if (strchr("\\^$.|?*+()[]{}", byte))
            buffer_printf(source, "\\%c", byte);
        else
            buffer_add_byte(source, text.data[i]);
    }
}
