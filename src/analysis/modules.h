/* Time by library, or by package for Python, Java, JavaScript and Go. */
#ifndef TPROF_ANALYSIS_MODULES_H
#define TPROF_ANALYSIS_MODULES_H

#include "analysis/functions.h"

struct module_summary {
    struct span name;   /* "libz.so.1", "net/http", "[kernel]", or NAME_UNKNOWN */
    struct tally tally; /* a stack counts once for the total, however often it enters the module */
    struct index_list functions; /* those with any weight, in no order */
};

struct modules {
    ARRAY(struct module_summary) rows; /* those with any weight, in no order */
    uint32_t *row_of_function;         /* NO_INDEX for a thread, or a function without weight */
    struct string_pool names;
};

void modules_init(struct modules *modules, const struct functions *functions);
void modules_free(struct modules *modules);

#endif
