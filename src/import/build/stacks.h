/* What the readers of stacks in text have in common. */
#ifndef TPROF_IMPORT_BUILD_STACKS_H
#define TPROF_IMPORT_BUILD_STACKS_H

#include "base/units.h"
#include "model/profile.h"

/* The frame for a name that may end in "_[k]", "_[j]" or "_[i]". */
struct frame_info stacks_annotated_frame(struct span name);

/*
 * Adds the frame to a stack. A name such as "a->b", from a JVM's symbol map, is a and the
 * function b that was inlined into it.
 */
stack_id stacks_add_calls(struct profile *profile, stack_id caller, const struct frame_info *info);

/* What stands for a function that has no name: "[libc.so.6]", or "[unknown]". */
string_id stacks_name_by_module(struct profile *profile, module_id module);

static inline bool stacks_is_hex(char c)
{
    return is_digit(c) || (unsigned)((c | 0x20) - 'a') < 6;
}

/* The name without a "+0x1f" at its end. */
static inline struct span stacks_without_offset(struct span name)
{
    size_t digits = name.length;

    while (digits > 0 && stacks_is_hex(name.data[digits - 1]))
        digits--;
    name.length = span_ends_with(span_head(name, digits), "+0x") ? digits - 3 : name.length;
    return name;
}

/* The text without a leading address, if a name follows that. */
struct span stacks_without_address(struct span text);

/* The parenthesis that opens the group at the end of the text, or NULL. */
const char *stacks_last_group(struct span text);

/* Splits "FILE:LINE" or "FILE:LINE:COLUMN". */
bool stacks_split_place(struct span text, struct span *file, uint32_t *line);

/* profile_metric for what a file calls them. Ticks come without the rate of their clock. */
metric_id stacks_metric(struct profile *profile, struct span name, struct span unit);

/* Whether the text is one unsigned decimal, of any size. */
bool stacks_is_number(struct span text);

/* The fewest decimals that hold such a number, as far as any scale can. */
unsigned stacks_decimals(struct span number);

/* A figure without its thousands' commas. With `decimal_comma`, "1,5" and "1.234,5" are fractions.
 */
struct figure stacks_plain_figure(struct span figure, bool decimal_comma);

/* Adds a number to a weight, and raises the metric's scale to hold its fraction. */
void stacks_add_number(struct profile *profile, sample_id sample, metric_id metric,
                       struct span number);

/* Lets a stack that comes again share its sample. A zeroed tally is empty. */
struct stacks_tally {
    struct index_list sample_of_stack[2]; /* outside and in the base */
};

/* A sample without a time for this stack and thread. */
sample_id stacks_tally_sample(struct stacks_tally *tally, struct profile *profile, stack_id stack,
                              thread_id thread);
void stacks_tally_free(struct stacks_tally *tally);

#endif
