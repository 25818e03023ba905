/* One frame of a backtrace by gdb, pstack or eu-stack. */
#ifndef TPROF_IMPORT_GDB_GDB_FRAME_H
#define TPROF_IMPORT_GDB_GDB_FRAME_H

#include "base/span.h"

struct gdb_frame {
    uint64_t level;
    struct span name, module, file; /* empty where unknown */
    uint32_t line;
    bool has_address;
    bool is_closed; /* it ends as only a whole frame does */
};

/* `text` has the lines that continue the frame joined to it, each with its indentation. */
bool gdb_frame_parse(struct span text, struct gdb_frame *frame);

#endif
