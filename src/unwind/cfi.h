/*
 * The inside of a frame table, for the two interpreters of call frame information. libunwind is
 * built for one processor, the host's. libdw reads any and is several times as fast, which tells
 * when a whole recording is read at once, but it evaluates no expressions.
 */
#ifndef TPROF_UNWIND_CFI_H
#define TPROF_UNWIND_CFI_H

#include "symbols/image.h"
#include "unwind/rule.h"

/* The records of .eh_frame, or those of .debug_frame with their links turned into the former's. */
struct cfi {
    const struct arch *arch;
    uint64_t address; /* of `records` */
    struct buffer records;
    bool is_debug_frame;
    void *libunwind, *libdw; /* their states; NULL unless they were opened */
};

struct cfi_range {
    uint64_t start, end;
};

/* `record` is the address of the FDE that covers the address of the code. */
struct cfi_interpreter {
    void (*open)(struct cfi *cfi, const struct image *image);
    void (*close)(struct cfi *cfi);
    /* The code that the record describes; empty if it cannot be read. */
    struct cfi_range (*range)(const struct cfi *cfi, uint64_t record);
    struct rule (*rule)(const struct cfi *cfi, uint64_t record, uint64_t address);
    /* As frame_table_step. Only one that gives RULE_EXPRESSION has it. */
    bool (*step)(const struct cfi *cfi, uint64_t record, uint64_t address,
                 struct registers *registers, struct word_reader stack);
};

extern const struct cfi_interpreter cfi_libunwind, cfi_libdw;

#endif
