#include "runtime/symbol_name.h"

#include "symbols/demangle.h"

#include <inttypes.h>

/* What a spelling says, as parts of its text. */
struct parts {
    struct span name, file;
    uint32_t line;
    enum frame_kind kind; /* FRAME_USER where nothing marks it */
    bool has_mark;        /* the text ends in one such as "_[j]" */
};

/* Lines and kinds */

static bool take_last_number(struct span *text, uint32_t *number)
{
    const char *colon = span_find_last(*text, ':');
    uint64_t value;

    if (!colon)
        return false;
    struct span digits = span_between(colon + 1, span_end(*text));
    if (!span_take_unsigned(&digits, 10, &value) || digits.length > 0 || value > UINT32_MAX)
        return false;
    *text = span_between(text->data, colon);
    *number = (uint32_t)value;
    return true;
}

static bool has_letter(struct span text)
{
    for (size_t i = 0; i < text.length; i++)
        if ((unsigned)((text.data[i] | 0x20) - 'a') < 26)
            return true;
    return false;
}

static bool resembles_path(struct span text)
{
    return (span_find(text, ".") || span_find(text, "/") || span_starts_with(text, "<")) &&
           has_letter(text);
}

/* async-profiler marks the interpreter with 0 and the first compiler with 1. */
static void take_mark(struct parts *parts)
{
    struct span name = parts->name;
    enum frame_kind kind = frame_kind_take_suffix(&name);

    if (kind == FRAME_USER && span_take_suffix(&name, "_[0]"))
        kind = FRAME_SCRIPT;
    else if (kind == FRAME_USER && span_take_suffix(&name, "_[1]"))
        kind = FRAME_JIT;
    /* The mark of a thread is for recordings alone. */
    if (kind != FRAME_USER && kind != FRAME_THREAD)
        *parts = (struct parts){.name = name, .kind = kind, .has_mark = true};
}

/* "work (app.py:3)" of py-spy and VizTracer, and "App.work(App.java:3)". */
static bool take_place_in_parentheses(struct parts *parts)
{
    const struct span text = parts->name;
    const char *open = symbol_last_group(text);

    if (!open || open == text.data ||
        !symbol_split_place(span_between(open + 1, span_end(text) - 1), &parts->file, &parts->line))
        return false;
    parts->name = span_trim_end(span_between(text.data, open));
    return has_letter(parts->file);
}

/* "work - app.rb:3" of rbspy. */
static bool take_place_after_dash(struct parts *parts)
{
    const struct span text = parts->name;
    const char *dash = is_digit(span_end(text)[-1]) ? span_find(text, " - ") : NULL;

    if (!dash || dash == text.data)
        return false;
    parts->name = span_between(text.data, dash);
    return symbol_split_place(span_between(dash + 3, span_end(text)), &parts->file, &parts->line) &&
           resembles_path(parts->file);
}

/* "app.py:work:3" of Austin, and "App.work:3_[j]" of async-profiler. */
static bool take_place_after_colon(struct parts *parts)
{
    if (!take_last_number(&parts->name, &parts->line) || span_find(parts->name, " "))
        return false;

    const char *colon = span_find_last(parts->name, ':');
    if (!colon)
        return parts->has_mark;
    parts->file = span_between(parts->name.data, colon);
    parts->name = span_between(colon + 1, span_end(parts->name));
    return span_ends_with(parts->file, ".py") && parts->name.length > 0;
}

/* "py::work:/srv/app.py", from the perf map of CPython. */
static bool take_python_map_name(struct parts *parts)
{
    parts->file = parts->name;
    return span_take_prefix(&parts->file, "py::") &&
           span_take_until(&parts->file, ':', &parts->name) && parts->name.length > 0 &&
           !span_starts_with(parts->file, ":") && resembles_path(parts->file);
}

/* "JS:*work /srv/app.js:3:14", from the perf map of V8. A tilde marks the interpreter. */
static bool take_v8_map_name(struct parts *parts)
{
    static const char *const tags[] = {
        "JS:", "LazyCompile:", "Function:", "Script:", "Eval:", "InterpretedFunction:"};
    struct span text = parts->name;
    size_t tag = 0;

    while (tag < COUNT_OF(tags) && !span_take_prefix(&text, tags[tag]))
        tag++;
    if (tag == COUNT_OF(tags) || text.length == 0 || text.data[0] == ':')
        return false;

    const bool has_tier = (text.data[0] && strchr("~^+*", text.data[0]));
    if (has_tier && !parts->has_mark)
        parts->kind = text.data[0] == '~' ? FRAME_SCRIPT : FRAME_JIT;
    text = span_skip(text, has_tier);
    if (has_tier)
        span_take_prefix(&text, "'"); /* compiled for one closure */
    parts->name = text;

    /* Both a name ("get size") and a path may hold blanks. */
    const char *blank = span_find(text, " /");
    blank = blank ? blank : span_find(text, " file://");
    blank = blank ? blank : span_find_last(text, ' ');
    if (!blank ||
        !symbol_split_place(span_between(blank + 1, span_end(text)), &parts->file, &parts->line))
        return has_tier;
    span_take_prefix(&parts->file, "file://");
    parts->name = span_between(text.data, blank);
    return true;
}

/* "void [app] App::Work()[OptimizedTier1]", from the perf map of .NET. */
static bool take_dotnet_tier(struct parts *parts)
{
    static const char *const tiers[] = {
        "[PreJIT]",
        "[MinOptJitted]",
        "[Optimized]",
        "[QuickJitted]",
        "[OptimizedTier1]",
        "[OptimizedTier1OSR]",
        "[ReadyToRun]",
        "[InstrumentedTier]",
        "[InstrumentedTierOptimized]",
        "[Tier0]",
        "[Tier1]",
    };

    for (size_t i = 0; span_end(parts->name)[-1] == ']' && i < COUNT_OF(tiers); i++) {
        if (span_take_suffix(&parts->name, tiers[i])) {
            parts->kind = FRAME_JIT;
            return parts->name.length > 0;
        }
    }
    return false;
}

static struct parts split_notation(struct span text)
{
    static bool (*const notations[])(struct parts *) = {
        take_v8_map_name,      take_python_map_name,   take_place_in_parentheses,
        take_place_after_dash, take_place_after_colon, take_dotnet_tier,
    };
    struct parts marked = {.name = text};

    take_mark(&marked);
    for (size_t i = 0; marked.name.length > 0 && i < COUNT_OF(notations); i++) {
        struct parts parts = marked;
        if (notations[i](&parts))
            return parts;
    }
    return marked;
}

static struct parts split(struct span text)
{
    struct parts parts = split_notation(text);
    const char *offset = demangle_applies(parts.name) ? span_find(parts.name, "+0x") : NULL;

    parts.name = demangle_original(offset ? span_between(parts.name.data, offset) : parts.name);
    return parts;
}

/* Mangling */

size_t symbol_count_hex_digits(struct span text)
{
    size_t count = 0;

    while (count < text.length && is_hex_digit(text.data[count]))
        count++;
    return count;
}

/* Removes the "::h0123456789abcdef" of Rust's older scheme, and LLVM's ".llvm.123" after it. */
static bool take_rust_hash(struct span *name)
{
    enum { DIGITS = 16 };
    const char *colon = span_find_last(*name, ':');

    if (!colon)
        return false;

    struct span hash = span_between(colon, span_end(*name));
    if (!span_take_prefix(&hash, ":h") || symbol_count_hex_digits(hash) != DIGITS ||
        (hash.length > DIGITS && hash.data[DIGITS] != '.') || colon == name->data ||
        colon[-1] != ':')
        return false;
    *name = span_between(name->data, colon - 1);
    return true;
}

/* A C++ demangler leaves Rust's escapes, as in "Vec$LT$T$GT$". Mangled anew, they can be undone. */
static bool add_unescaped(struct buffer *out, struct span path)
{
    struct buffer mangled = {0};
    const size_t start = out->length;

    buffer_add_text(&mangled, "_ZN");
    while (path.length > 0) {
        const char *end = span_find(path, "::");
        const struct span part = end ? span_between(path.data, end) : path;
        buffer_printf(&mangled, "%zu%.*s", part.length, SPAN_ARGS(part));
        path = span_skip(path, part.length + 2);
    }
    buffer_add_text(&mangled, "17h0123456789abcdefE");
    demangle(out, buffer_span(&mangled));
    buffer_free(&mangled);

    const struct span result = span_skip(buffer_span(out), start);
    const bool understood = !span_starts_with(result, "_ZN") && !span_find(result, "::h0123456789");
    if (!understood)
        buffer_resize(out, start);
    return understood;
}

/* Leaves out the hashes of Rust's newer scheme, as in "core[5a1bc3e9f02d7c44]::fmt". */
static void add_without_crate_hashes(struct buffer *out, struct span name)
{
    enum { FEWEST_DIGITS = 12 };

    for (struct span before; span_take_until(&name, '[', &before);) {
        const size_t digits = symbol_count_hex_digits(name);
        buffer_add(out, before);
        if (digits >= FEWEST_DIGITS && span_starts_with(span_skip(name, digits), "]::"))
            name = span_skip(name, digits + 1);
        else
            buffer_add_byte(out, '[');
    }
    buffer_add(out, name);
}

/* Appends the programmer's name. False, with nothing added, where the symbol already is that. */
static bool add_demangled(struct buffer *out, struct span symbol)
{
    const char *backquote = span_find_last(symbol, '`'); /* after DTrace's module */
    const struct span module = span_between(symbol.data, backquote ? backquote + 1 : symbol.data);
    struct span name = span_skip(symbol, module.length);

    if (span_starts_with(name, "__Z") || span_starts_with(name, "__R")) /* Mach-O */
        name = span_skip(name, 1);
    if (demangle_applies(name)) {
        buffer_add(out, module);
        demangle(out, name);
        if (!demangle_applies(span_skip(buffer_span(out), module.length)))
            return true;
        buffer_clear(out);
        return false;
    }

    const bool escaped = memchr(name.data, '$', name.length) &&
                         (span_find(name, "$LT$") || span_find(name, "$u7b$"));
    if (!take_rust_hash(&name) && !escaped &&
        !(memchr(name.data, '[', name.length) && span_find(name, "]::")))
        return false;
    buffer_add(out, module);
    if (!escaped || !add_unescaped(out, name))
        add_without_crate_hashes(out, name);
    return true;
}

/* Frames */

/* Interns the text, which it frees. */
static struct span keep(struct profile *profile, char *text)
{
    const struct span kept = profile_span(profile, profile_string(profile, span_of(text)));

    free(text);
    return kept;
}

struct span symbol_anonymous(struct profile *profile, struct span file, int64_t line)
{
    if (file.length == 0)
        return span_of("(anonymous)");
    return keep(profile, memory_format("(anonymous %.*s:%" PRId64 ")",
                                       SPAN_ARGS(span_basename(file)), line));
}

static struct span stand_in(struct profile *profile, const struct parts *parts, module_id module)
{
    const struct span path = profile_span(profile, profile->modules.items[module].path);

    if (parts->file.length > 0)
        return symbol_anonymous(profile, parts->file, parts->line);
    if (module == NO_MODULE)
        return span_of(NAME_UNKNOWN);
    if (span_starts_with(path, "[") && span_ends_with(path, "]"))
        return path;
    return keep(profile, memory_format("[%.*s]", SPAN_ARGS(span_basename(path))));
}

/* The text as folded stacks would have it, unless the name and the kind's mark say it all. */
static string_id spelling_of(struct profile *profile, const struct frame_info *info,
                             struct span text, const struct parts *parts)
{
    const struct span before = span_between(text.data, parts->name.data);
    const struct span after = span_between(span_end(parts->name), span_end(text));
    const char *mark = frame_kind_suffix(info->kind);

    if (before.length == 0 && (after.length == 0 || span_is(after, mark)))
        return EMPTY_STRING;

    struct buffer spelling = {0};
    buffer_add(&spelling, before);
    if (parts->name.length > 0)
        buffer_add(&spelling, info->name);
    buffer_add(&spelling, after);
    if (!parts->has_mark)
        buffer_add_text(&spelling, mark);

    const string_id id = profile_string(profile, buffer_span(&spelling));
    buffer_free(&spelling);
    return id;
}

static frame_id make_frame(struct profile *profile, struct frame_info info,
                           const struct parts *parts)
{
    const struct span text = info.name;
    struct buffer demangled = {0};

    if (parts->name.length == 0)
        info.name = stand_in(profile, parts, info.module);
    else
        info.name = add_demangled(&demangled, parts->name) ? buffer_span(&demangled) : parts->name;
    if (parts->has_mark)
        info.kind = parts->kind;
    if (text.length > 0)
        info.spelling = spelling_of(profile, &info, text, parts);
    if (info.kind == FRAME_USER)
        info.kind = parts->kind;
    if (info.file == EMPTY_STRING && (parts->file.length > 0 || parts->line > 0)) {
        info.file = profile_string(profile, parts->file);
        info.line = parts->line;
    }

    const frame_id frame = profile_frame(profile, &info);
    buffer_free(&demangled);
    return frame;
}

frame_id symbol_frame(struct profile *profile, struct frame_info info)
{
    const struct parts parts = split(info.name);

    return make_frame(profile, info, &parts);
}

frame_id symbol_text_frame(struct profile *profile, struct span name)
{
    struct parts parts = {.name = name};

    take_mark(&parts);

    const struct parts marked = parts;
    if (!take_place_in_parentheses(&parts) || !resembles_path(parts.file) ||
        span_find(parts.file, "://") || span_find(parts.name, " "))
        parts = marked;
    return make_frame(profile, (struct frame_info){.name = name}, &parts);
}

/* Places */

const char *symbol_last_group(struct span text)
{
    size_t open = 0;

    if (!span_ends_with(text, ")"))
        return NULL;
    for (size_t i = text.length; i-- > 0;) {
        if (text.data[i] == ')')
            open++;
        else if (text.data[i] == '(' && --open == 0)
            return text.data + i;
    }
    return NULL;
}

bool symbol_split_place(struct span text, struct span *file, uint32_t *line)
{
    if (!take_last_number(&text, line))
        return false;
    take_last_number(&text, line);
    *file = text;
    return true;
}
