#include "symbols/demangle.h"

#include <setjmp.h>

#define HAVE_DECL_BASENAME 1 /* or libiberty declares its own */
#ifdef HAVE_LIBIBERTY_DEMANGLE_H
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

/* The demangler's stack grows with the symbol, and its output can grow exponentially. */
enum { MAX_SYMBOL = 4096, MAX_GROWTH = 64 };

/* What compilers put after the name of a copy or a part of a function. */
static const struct {
    const char *text;
    bool needs_number;
} copy_marks[] = {
    {".cold", false},    {".part", true},        {".isra", true},        {".constprop", true},
    {".lto_priv", true}, {".localalias", false}, {".specialized", true}, {".llvm", true},
    {".__uniq", true},   {".abi0", false},
};

struct sink {
    struct buffer *out;
    size_t limit;
    jmp_buf overflow;
};

bool demangle_applies(struct span symbol)
{
    return span_starts_with(symbol, "_Z") || span_starts_with(symbol, "_R");
}

/* Takes a dot and digits off the end. */
static bool take_number(struct span *name)
{
    struct span rest = *name;

    while (rest.length > 0 && is_digit(rest.data[rest.length - 1]))
        rest.length--;
    if (rest.length == name->length || !span_take_suffix(&rest, "."))
        return false;
    *name = rest;
    return true;
}

static bool take_copy_mark(struct span *name)
{
    struct span rest = *name;
    bool is_numbered = false;

    while (take_number(&rest))
        is_numbered = true;
    for (size_t i = 0; i < COUNT_OF(copy_marks); i++) {
        if ((is_numbered || !copy_marks[i].needs_number) &&
            span_take_suffix(&rest, copy_marks[i].text)) {
            if (rest.length > 0)
                *name = rest;
            return rest.length > 0;
        }
    }
    return false;
}

/* gcc's nested and OpenMP functions have dots too, but end in a number. */
static bool is_linker_name(struct span name)
{
    const bool may_have_dots =
        demangle_applies(name) || take_number(&(struct span){name.data, name.length});

    for (size_t i = 0; i < name.length; i++)
        if (strchr(" /()<>:;", name.data[i]) || (name.data[i] == '.' && !may_have_dots))
            return false;
    return true;
}

/* Only a C, C++ or Rust name has these suffixes: in Go's "net/http.cold" it is the function. */
static struct span without_suffixes(struct span symbol)
{
    const char *version = span_find(span_skip(symbol, 1), "@");
    struct span name = version ? span_between(symbol.data, version) : symbol;

    span_take_suffix(&symbol, ".abi0");
    while (take_copy_mark(&name))
        continue;
    return is_linker_name(name) ? name : symbol;
}

struct span demangle_original(struct span name)
{
    if (span_ends_with(name, "]")) {
        const char *clone = span_find(name, " [clone .");
        return clone && clone > name.data ? span_between(name.data, clone) : name;
    }

    struct span numbered = name;
    span_take_suffix(&numbered, ".cold");
    if (demangle_applies(name) || !take_number(&numbered) ||
        (span_find(name, "@") && !span_find(name, "@@")))
        return name;
    return without_suffixes(name);
}

static void collect(const char *text, size_t length, void *context)
{
    struct sink *sink = context;

    if (sink->out->length + length > sink->limit)
        longjmp(sink->overflow, 1);
    buffer_add(sink->out, (struct span){text, length});
}

/* Rust goes first, because its older names are valid C++ names too. */
static bool add_demangled(struct buffer *out, const char *symbol)
{
    const size_t start = out->length;
    struct sink sink = {.out = out, .limit = start + MAX_GROWTH * strlen(symbol)};

    if (setjmp(sink.overflow))
        return false;
    if (rust_demangle_callback(symbol, 0, collect, &sink))
        return true;
    buffer_resize(out, start);
    return cplus_demangle_v3_callback(symbol, DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT,
                                      collect, &sink);
}

static void add_name(struct buffer *out, struct span symbol)
{
    const size_t start = out->length;

    if (demangle_applies(symbol) && symbol.length < MAX_SYMBOL) {
        char terminated[MAX_SYMBOL];

        memcpy(terminated, symbol.data, symbol.length);
        terminated[symbol.length] = '\0';
        if (add_demangled(out, terminated))
            return;
        buffer_resize(out, start);
    }
    buffer_add(out, symbol);
}

void demangle(struct buffer *out, struct span symbol)
{
    const bool is_stub = span_take_suffix(&symbol, "@plt");

    add_name(out, without_suffixes(symbol));
    if (is_stub)
        buffer_add_text(out, "@plt");
}
