/* A file's unwind tables, .eh_frame or .debug_frame, in memory and indexed by function. */
#ifndef TPROF_UNWIND_FRAME_TABLE_H
#define TPROF_UNWIND_FRAME_TABLE_H

#include "symbols/image.h"
#include "unwind/rule.h"

struct frame_table;

/* Each is NULL where the file has no such table. */
struct frame_table *frame_table_from_eh_frame(const struct image *image, const struct arch *arch);
struct frame_table *frame_table_from_debug_frame(const struct image *image,
                                                 const struct arch *arch);
void frame_table_free(struct frame_table *table);

/* The start of the function that covers the address, or zero. The table may be NULL. */
uint64_t frame_table_function(struct frame_table *table, uint64_t address);

/* The rule for an address that the table covers. */
struct rule frame_table_rule(struct frame_table *table, uint64_t address);

struct word_reader {
    bool (*read)(void *context, uint64_t address, uint64_t *word);
    void *context;
};

/* For RULE_EXPRESSION: changes the registers into the caller's, or leaves them and is false. */
bool frame_table_step(struct frame_table *table, uint64_t address, struct registers *registers,
                      struct word_reader stack);

#endif
