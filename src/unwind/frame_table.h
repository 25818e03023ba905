/* A file's unwind tables, .eh_frame or .debug_frame, in memory and indexed by function. */
#ifndef TPROF_UNWIND_FRAME_TABLE_H
#define TPROF_UNWIND_FRAME_TABLE_H

#include "unwind/cfi.h"

struct frame_table;

/* Each is NULL where the file has no such table. That of a recorded process tries libdw first. */
struct frame_table *frame_table_from_eh_frame(const struct image *image, const struct arch *arch,
                                              bool is_recorded);
struct frame_table *frame_table_from_debug_frame(const struct image *image, const struct arch *arch,
                                                 bool is_recorded);
void frame_table_free(struct frame_table *table);

/* The function that covers the address, or zeroes. The table may be NULL. */
struct cfi_range frame_table_range(struct frame_table *table, uint64_t address);

/* The rule for an address that the table covers. */
struct rule frame_table_rule(struct frame_table *table, uint64_t address);

/* For RULE_EXPRESSION: changes the registers into the caller's, or leaves them and is false. */
bool frame_table_step(struct frame_table *table, uint64_t address, struct registers *registers,
                      struct word_reader stack);

#endif
