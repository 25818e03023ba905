/*
 * Functions as files spell them. One function has many spellings: mangled, with Rust's hash, with
 * its line, or with the mark of a JIT's tier. Every reader makes its frames here, so that they all
 * become one function.
 */
#ifndef TPROF_IMPORT_BUILD_SYMBOL_H
#define TPROF_IMPORT_BUILD_SYMBOL_H

#include "import/build/text_index.h"
#include "model/profile.h"

/*
 * The frame for `info`, whose name is as the file spells it. A line or a kind in the name fills
 * those fields, and the frame's spelling keeps it for export. An empty name stands for the module.
 */
frame_id symbol_frame(struct profile *profile, struct frame_info info);

/* The same for the name of a trace's slice. That is free text, so less is read into it. Traces
 * repeat few names very often, so `known` remembers them. */
frame_id symbol_slice_frame(struct profile *profile, struct text_index *known, struct span name);

/*
 * Adds the frame to a stack. A name such as "a->b", from a JVM's symbol map, is a and the
 * function b that was inlined into it.
 */
stack_id symbol_add_calls(struct profile *profile, stack_id caller, const struct frame_info *info);

/* The name of a function of JavaScript that has none; its place tells it from others. */
struct span symbol_anonymous(struct profile *profile, struct span file, int64_t line);

/* The name without a "+0x1f" at its end. */
static inline struct span symbol_without_offset(struct span name)
{
    size_t digits = name.length;

    while (digits > 0 && is_hex_digit(name.data[digits - 1]))
        digits--;
    name.length = span_ends_with(span_head(name, digits), "+0x") ? digits - 3 : name.length;
    return name;
}

/* The text without a leading address, if a name follows that. */
struct span symbol_without_address(struct span text);

/* Whether this is what perf calls the kernel or one of its modules. */
bool symbol_is_kernel_module(struct span path);

/* Whether the text starts with an address in a 64-bit kernel. */
bool symbol_is_kernel_address(struct span text);

/* The parenthesis that opens the group at the end of the text, or NULL. */
const char *symbol_last_group(struct span text);

/* Splits "FILE:LINE" or "FILE:LINE:COLUMN". */
bool symbol_split_place(struct span text, struct span *file, uint32_t *line);

#endif
