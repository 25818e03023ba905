#include "import/build/symbol.h"

#include "import/io/options.h"

frame_id symbol_slice_frame(struct profile *profile, struct text_index *known, struct span name)
{
    const uint64_t hash = text_index_hash(name, 0);
    const frame_id frame = text_index_get(known, hash);

    return frame != NO_INDEX ? frame
                             : text_index_add(known, hash, symbol_text_frame(profile, name));
}

/* Pieces of a line */

/* The arrow before an inlined callee, or NULL. C++ and regular expressions have arrows too. */
static const char *find_inlining(struct span name)
{
    const char *arrow = span_find(name, "->");

    if (!arrow || arrow == name.data || arrow + 2 == span_end(name))
        return NULL;
    const struct span caller = span_between(name.data, arrow);
    const bool before_letter = (unsigned)((arrow[2] | 0x20) - 'a') < 26 || arrow[2] == '_';
    return before_letter && !span_ends_with(caller, "operator") && !span_find(caller, " ") &&
                   !span_find(caller, "RegExp:")
               ? arrow
               : NULL;
}

/* "Ljava/io/File;::read" has the L of a type's signature before its class. */
static struct span without_signature_mark(struct span name, bool compiled)
{
    const char *slash = span_starts_with(name, "L") ? span_find(name, "/") : NULL;

    if (!slash || (!compiled && !span_find(name, ";")))
        return name;
    const struct span package = span_between(name.data, slash);
    return span_find(package, " ") || span_find(package, ":") ? name : span_skip(name, 1);
}

stack_id symbol_add_calls(struct profile *profile, stack_id caller, const struct frame_info *info)
{
    struct frame_info call = *info;
    struct span rest = info->name;

    for (int calls = 0;; calls++) {
        const char *arrow = calls < LIMIT_INLINED_CALLS ? find_inlining(rest) : NULL;
        call.name = without_signature_mark(arrow ? span_between(rest.data, arrow) : rest,
                                           info->kind == FRAME_JIT);
        caller = profile_stack(profile, caller, symbol_frame(profile, call));
        if (!arrow)
            return caller;
        call.kind = FRAME_INLINED;
        rest = span_between(arrow + 2, span_end(rest));
    }
}

struct span symbol_without_address(struct span text)
{
    enum { FEWEST_DIGITS = 6 }; /* "add" and "face" are names */
    struct span rest = text;
    uint64_t address;

    span_take_prefix(&rest, "0x");
    if (!span_take_unsigned(&rest, 16, &address) || text.length - rest.length < FEWEST_DIGITS ||
        rest.length == 0 || !is_blank(rest.data[0]))
        return text;
    return span_trim_start(rest);
}

bool symbol_is_kernel_module(struct span path)
{
    const struct span file = span_basename(path);

    return span_starts_with(file, "[kernel.") || span_starts_with(file, "[guest.kernel") ||
           span_starts_with(file, "vmlinux") || span_ends_with(file, ".ko") ||
           span_find(file, ".ko.");
}

bool symbol_is_kernel_address(struct span text)
{
    span_take_prefix(&text, "0x");
    /* A failed unwinding ends in an address of all ones. */
    return symbol_count_hex_digits(text) == 16 && span_starts_with(text, "ffff") &&
           !span_starts_with(text, "ffffffffffffffff");
}
