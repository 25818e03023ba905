/*
 * Functions as files and perf maps spell them. One function has many spellings: mangled, with
 * Rust's hash, with its line, or with the mark of a JIT's tier. Every reader makes its frames here,
 * so that they all become one function.
 */
#ifndef TPROF_RUNTIME_SYMBOL_NAME_H
#define TPROF_RUNTIME_SYMBOL_NAME_H

#include "model/profile.h"

/*
 * The frame for `info`, whose name is as the file spells it. A line or a kind in the name fills
 * those fields, and the frame's spelling keeps it for export. An empty name stands for the module.
 */
frame_id symbol_frame(struct profile *profile, struct frame_info info);

/* The same for free text, such as the name of a slice, so less is read into it. */
frame_id symbol_text_frame(struct profile *profile, struct span name);

/* The name of a function of JavaScript that has none; its place tells it from others. */
struct span symbol_anonymous(struct profile *profile, struct span file, int64_t line);

/* How many hexadecimal digits the text starts with. */
size_t symbol_count_hex_digits(struct span text);

/* The parenthesis that opens the group at the end of the text, or NULL. */
const char *symbol_last_group(struct span text);

/* Splits "FILE:LINE" or "FILE:LINE:COLUMN". */
bool symbol_split_place(struct span text, struct span *file, uint32_t *line);

#endif
