#include "views/draw/shorten.h"

#include "base/text.h"

#include <ctype.h>

/* A longer name is cut first, so that a row costs no more than a screen can show. */
enum { LONGEST_NAME = 16384 };

/* Long names often differ only at their end. */
enum { ROOM_FOR_A_TAIL = 24 };

static bool fits(struct span text, size_t width)
{
    return text_head(text, width).length == text.length;
}

static bool ends_word(struct span text)
{
    const unsigned char last = text.length ? (unsigned char)text.data[text.length - 1] : ' ';

    return isalnum(last) || last >= 0x80 || strchr("_$>)]}", last);
}

/* The length of the brackets that `text` starts with, or zero if they never close. */
static size_t bracket_length(struct span text, char close)
{
    size_t depth = 0;

    for (size_t i = 0; i < text.length; i++) {
        const bool arrow = close == '>' && i > 0 && text.data[i - 1] == '-';
        if (text.data[i] == text.data[0])
            depth++;
        else if (text.data[i] == close && !arrow && --depth == 0)
            return i + 1;
    }
    return 0;
}

/* Copies "operator<<" or "operator()", whose signs are no brackets. */
static bool copy_operator(struct span *rest, struct buffer *out)
{
    const char *begin = rest->data;

    if (!span_take_prefix(rest, "operator"))
        return false;
    if (!span_take_prefix(rest, "()"))
        while (rest->length && strchr("<>=!+-*/%&|^~", rest->data[0]))
            *rest = span_skip(*rest, 1);
    if (span_starts_with(*rest, " <"))
        *rest = span_skip(*rest, 1);
    buffer_add(out, span_between(begin, rest->data));
    return true;
}

/* Removes brackets that follow a word; "(anonymous namespace)" and Go's "(*T)" follow none. */
static void drop_brackets(struct buffer *name, char open, char close)
{
    struct buffer kept = {0};
    bool balanced = true, after_operator = false;

    if (!strchr(buffer_text(name), open))
        return;
    for (struct span rest = buffer_span(name); rest.length;) {
        if (copy_operator(&rest, &kept)) {
            after_operator = true;
            continue;
        }
        const struct span before = buffer_span(&kept);
        const bool spaced = span_ends_with(before, " ") && !span_starts_with(rest, "(anonymous");
        const bool follows = after_operator || ends_word(before) ||
                             (open == '(' ? spaced : span_ends_with(before, "::"));
        const size_t length =
            rest.data[0] == open && follows && balanced ? bracket_length(rest, close) : 0;
        balanced &= length || rest.data[0] != open || !follows;
        after_operator = false;
        if (length == 0) {
            buffer_add_byte(&kept, rest.data[0]);
            rest = span_skip(rest, 1);
            continue;
        }
        rest = span_skip(rest, length);
        span_take_prefix(&rest, " const");

        struct span trimmed = span_trim_end(before);
        span_take_suffix(&trimmed, "::");
        buffer_resize(&kept, trimmed.length);
    }
    buffer_free(name);
    *name = kept;
}

/* The JVM's "read(Ljava/lang/String;I)V" becomes "read", also where a tool cut it short. */
static void drop_descriptor(struct buffer *name)
{
    const struct span whole = buffer_span(name);
    const char *open = span_find_last(whole, '(');

    if (!open || !ends_word(span_between(whole.data, open)))
        return;

    const char *close = strchr(open, ')'), *type = close ? close + 1 : open + 1;
    if (*type && strchr("VZBCSIJFDL[", *type) && !strchr(open, ' '))
        buffer_resize(name, (size_t)(open - whole.data));
}

/* "tick src/app.js:4:14" and "(anonymous app.js:1)" have a place, whose dots are no scopes. */
static const char *find_place(struct span name)
{
    const char *space = span_find_last(name, ' ');

    if (!space || space == name.data)
        return NULL;
    for (const char *c = space; c + 1 < span_end(name); c++)
        if (*c == '/' || (*c == ':' && is_digit(c[1])))
            return space;
    return NULL;
}

/* First the folders go. Then all of the place does, unless it is all that names the function. */
static void drop_place(struct buffer *name, size_t width)
{
    const struct span whole = buffer_span(name);
    const char *place = find_place(whole);
    struct buffer kept = {0};

    if (!place)
        return;

    const struct span function = span_between(whole.data, place);
    struct span file = span_between(place + 1, span_end(whole));
    buffer_add(&kept, function);
    buffer_add_text(&kept, span_take_prefix(&file, "(") ? " (" : " ");
    buffer_add(&kept, span_basename(file));
    if (!fits(buffer_span(&kept), width) && !span_find(function, "anonymous") &&
        ends_word(function))
        buffer_resize(&kept, function.length);
    buffer_free(name);
    *name = kept;
}

/* Rust's "<Type as Trait>::method" becomes "Type::method". */
static void drop_trait(struct buffer *name)
{
    const struct span whole = buffer_span(name);
    const size_t length = span_starts_with(whole, "<") ? bracket_length(whole, '>') : 0;
    const struct span method = span_skip(whole, length);

    if (length == 0 || !span_starts_with(method, "::"))
        return;

    const struct span inside = span_skip(span_head(whole, length - 1), 1);
    const char *as = span_find(inside, " as ");
    struct buffer kept = {0};
    buffer_add(&kept, as ? span_between(inside.data, as) : inside);
    buffer_add(&kept, method);
    buffer_free(name);
    *name = kept;
}

/* What follows a dot without being a name: a version, a compiler's clone, a file's ending. */
static bool is_suffix(struct span text)
{
    static const char *const suffixes[] = {"isra.", "part.", "constprop.", "cold", "lto_priv.",
                                           "llvm.", "so.",   "py:",        "js:"};

    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        if (span_starts_with(text, suffixes[i]))
            return true;
    return text.length == 0 || is_digit(text.data[0]);
}

static bool drop_scope(struct span *name)
{
    if (span_starts_with(*name, "[") || find_place(*name))
        return false;
    for (struct span rest = span_skip(*name, 1); rest.length; rest = span_skip(rest, 1)) {
        struct span inner = rest;
        while (inner.length && strchr(":./", inner.data[0]))
            inner = span_skip(inner, 1);
        if (inner.length < rest.length && !is_suffix(inner) &&
            !span_ends_with(span_between(name->data, rest.data), "operator")) {
            *name = inner;
            return true;
        }
    }
    return false;
}

static void strip(struct buffer *out, struct span name, size_t width)
{
    buffer_clear(out);

    buffer_add(out, span_head(name, LONGEST_NAME));
    if (!fits(buffer_span(out), width))
        drop_place(out, width);
    if (!fits(buffer_span(out), width)) {
        drop_descriptor(out);
        if (!find_place(buffer_span(out)))
            drop_brackets(out, '(', ')');
    }
    if (!fits(buffer_span(out), width)) {
        drop_trait(out);
        drop_brackets(out, '<', '>');
    }
}

void shorten(struct buffer *out, struct span name, size_t width, const char *ellipsis)
{
    strip(out, name, width);

    struct span kept = buffer_span(out);
    while (!fits(kept, width) && drop_scope(&kept))
        continue;

    const size_t mark = text_width(span_of(ellipsis));
    struct buffer result = {0};
    if (fits(kept, width) || width <= 2 * mark) {
        buffer_add(&result, text_head(kept, width));
    } else {
        const size_t tail = width >= ROOM_FOR_A_TAIL ? width / 3 : 0;
        buffer_add(&result, text_head(kept, width - mark - tail));
        buffer_add_text(&result, ellipsis);
        buffer_add(&result, text_tail(kept, tail));
    }
    buffer_free(out);
    *out = result;
}

size_t shorten_brief_width(struct span name)
{
    struct buffer stripped = {0};

    strip(&stripped, name, 0);

    struct span brief = buffer_span(&stripped);
    for (struct span inner = brief, innermost = brief; drop_scope(&innermost); inner = innermost)
        brief = inner;

    const size_t width = text_width(brief);
    buffer_free(&stripped);
    return width;
}
