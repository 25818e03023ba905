/* What the readers of several formats make of a frame in a file. */
#ifndef TPROF_IMPORT_BUILD_SYMBOL_H
#define TPROF_IMPORT_BUILD_SYMBOL_H

#include "arch/vector.h"
#include "import/build/text_index.h"
#include "runtime/symbol_name.h"

/* symbol_text_frame() for a slice. Traces repeat few names very often, so `known` remembers them.
 */
frame_id symbol_slice_frame(struct profile *profile, struct text_index *known, struct span name);

/*
 * Adds the frame to a stack. A name such as "a->b", from a JVM's symbol map, is a and the
 * function b that was inlined into it.
 */
stack_id symbol_add_calls(struct profile *profile, stack_id caller, const struct frame_info *info);

/* The name without a "+0x1f" at its end. */
static inline struct span symbol_without_offset(struct span name)
{
    size_t digits = name.length;

    if (digits >= VECTOR_BYTES) {
        const uint32_t are_hex = vector_hex_digits(vector_load(span_end(name) - VECTOR_BYTES));
        digits -= (size_t)__builtin_clz(~(are_hex << VECTOR_BYTES));
    }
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

#endif
