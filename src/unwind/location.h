/*
 * A location is an address in an ELF file at which a thread was seen, or to which it will return.
 * It is examined once for the rule that leads to its caller. It holds in every process that maps
 * the file, and stays meaningful after they are gone.
 */
#ifndef TPROF_UNWIND_LOCATION_H
#define TPROF_UNWIND_LOCATION_H

#include "base/map.h"
#include "target/target.h"
#include "unwind/frame_table.h"

typedef uint32_t location_id;

/* These stand for every address outside all mappings, and in code that no ELF file holds. */
enum { UNMAPPED_LOCATION, GENERATED_LOCATION };

/* An ELF file with its unwind tables, which are read when first needed. */
struct code_file {
    const struct arch *arch;
    struct binary *binary;
    bool is_recorded;
    struct map locations;
    struct frame_table *eh_frame, *debug_frame;
    bool has_read_eh_frame, has_read_debug_frame;
};

/* What a location's rule rests on. */
enum evidence {
    EVIDENCE_NONE,    /* a habit of compilers, to be checked against the caller */
    EVIDENCE_MACHINE, /* the instructions */
    EVIDENCE_TABLE,
};

struct location {
    struct code_file *file; /* NULL for the two that stand for many */
    uint64_t address;       /* in the file; for a return address, inside the call */
    uint64_t function;      /* its start, or zero */
    struct rule rule;
    enum evidence evidence;
    bool is_provisional;       /* the symbols of a large file were still being read */
    struct frame_table *table; /* for RULE_EXPRESSION */
    struct arch_branch call;   /* the one that returns here */
};

/* The locations seen in the targets of one file cache. */
struct locations {
    ARRAY(struct location) rows;
    ARRAY(struct code_file *) files; /* by a mapping's `file`; NULL until one is needed */
};

void locations_init(struct locations *locations);
void locations_free(struct locations *locations);

/* The location of an address in a resolved mapping: a return address, or the next instruction. */
location_id locations_at(struct locations *locations, const struct target *target,
                         const struct mapping *mapping, uint64_t address, bool is_return);

/* The function's symbol as the linker spells it, or an empty span. */
struct span location_symbol(const struct location *location);

/* The start of the function that the file's .eh_frame has around the address, or zero. */
uint64_t code_file_tabled_function(struct code_file *file, uint64_t address);

/* Where the function that starts at the address ends, or that address if nothing tells. */
uint64_t code_file_function_end(struct code_file *file, uint64_t start);

/* What the instructions say, from the start of a function up to `end`. */
struct arch_prologue code_file_prologue(const struct code_file *file, uint64_t start, uint64_t end);

/* The call that ends at an address, if there is one. */
struct arch_branch code_file_call(const struct code_file *file, uint64_t return_address);

/* The jump at an address, if there is one. */
struct arch_branch code_file_jump(const struct code_file *file, uint64_t address);

#endif
