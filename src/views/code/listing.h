/*
 * The machine code of one function, from the file that the profile names, with the weight of each
 * instruction. The file and its instructions are kept while the same code is asked for again.
 */
#ifndef TPROF_VIEWS_CODE_LISTING_H
#define TPROF_VIEWS_CODE_LISTING_H

#include "analysis/analysis.h"
#include "arch/disassembly.h"
#include "symbols/binary.h"
#include "views/draw/display.h"

/* Where an instruction is in the function's source. */
struct source_place {
    char *file; /* NULL where unknown */
    uint32_t line;
};

/* A zeroed listing is empty. */
struct code_listing {
    struct error problem;             /* why there are no instructions */
    const char *problem_code;         /* the same for JSON; NULL where there is none */
    struct instructions instructions; /* by address */
    struct source_place *places;      /* by instruction, as are the tallies */
    struct tally *tallies;

    struct binary *binary;
    module_id module;
    function_id function;
};

/* Brings the listing up to date for this function and analysis. */
void listing_load(struct code_listing *listing, const struct analysis *analysis,
                  const struct display *display, function_id function);
void listing_free(struct code_listing *listing);

/* The instruction that holds the address, or NO_INDEX. */
uint32_t listing_find(const struct code_listing *listing, uint64_t address);

/* Appends the name of the function that begins at the address, if there is one. */
void listing_add_symbol(const struct code_listing *listing, uint64_t address, struct buffer *out);

/* Whether the frame has an address in a file. */
bool listing_has_code(const struct frame *frame);

#endif
