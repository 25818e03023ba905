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

static const char *const copy_marks[] = {
    ".cold",       ".part.",        ".isra.", ".constprop.", ".lto_priv.",
    ".localalias", ".specialized.", ".llvm.", ".__uniq.",    ".abi0",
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

static bool is_copy_mark(struct span tail)
{
    for (size_t i = 0; i < COUNT_OF(copy_marks); i++) {
        struct span rest = tail;

        if (span_take_prefix(&rest, copy_marks[i]) &&
            (rest.length == 0 || rest.data[0] == '.' || is_digit(rest.data[0])))
            return true;
    }
    return false;
}

static struct span without_suffixes(struct span symbol)
{
    for (size_t i = 1; i < symbol.length; i++)
        if (symbol.data[i] == '@' || (symbol.data[i] == '.' && is_copy_mark(span_skip(symbol, i))))
            return span_head(symbol, i);
    return symbol;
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
    add_name(out, without_suffixes(symbol));
    if (span_ends_with(symbol, "@plt"))
        buffer_add_text(out, "@plt");
}
