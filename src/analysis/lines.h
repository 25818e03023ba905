/* The weight of each source line of a function. In recursion a stack counts once for a line. */
#ifndef TPROF_ANALYSIS_LINES_H
#define TPROF_ANALYSIS_LINES_H

#include "analysis/analysis.h"

struct source_line {
    string_id file;
    uint32_t number; /* zero where unknown */
    struct tally tally;
};

struct source_lines {
    struct source_line *items;
    uint32_t count, capacity;
};

/* Replaces `lines` with those that have weight, in the order of file and number. */
void lines_of_function(const struct analysis *analysis, function_id function,
                       struct source_lines *lines);

/* Of the functions that have lines, the one with most weight of its own; or NO_INDEX. */
function_id lines_hottest_function(const struct analysis *analysis);

/* The same of the functions whose frames are wanted. */
function_id lines_hottest_with(const struct analysis *analysis,
                               bool (*wanted)(const struct frame *frame));

/* By rewritten stack, which unlike a node still knows its line and address. The caller frees it. */
struct weights *lines_weigh_stacks(const struct analysis *analysis, enum side side);

#endif
