/* The three forms in which a code object maps its instructions to lines. */
#ifndef TPROF_RUNTIME_CPYTHON_LINES_H
#define TPROF_RUNTIME_CPYTHON_LINES_H

#include "base/span.h"

/* The line of the instruction `offset` bytes into the code; zero if it has none. */
uint32_t python_line(unsigned minor, struct span table, uint32_t first_line, uint32_t offset);

#endif
