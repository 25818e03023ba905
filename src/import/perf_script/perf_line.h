/* The syntax of the lines that `perf script` prints. Every field may be left out with -F. */
#ifndef TPROF_IMPORT_PERF_SCRIPT_PERF_LINE_H
#define TPROF_IMPORT_PERF_SCRIPT_PERF_LINE_H

#include "model/profile.h"

/* "COMM PID/TID [CPU] TIME: PERIOD EVENT: PAYLOAD" */
struct perf_header {
    struct span comm;
    int64_t pid, tid; /* or NO_TASK */
    int64_t cpu;      /* or -1 */
    int64_t time;     /* nanoseconds, or NO_TIME */
    bool has_period;
    uint64_t period; /* UINT64_MAX if it is even larger */
    struct span event, payload;
};

/* "ADDRESS SYMBOL+OFFSET (MODULE)" */
struct perf_frame {
    struct span address, symbol, module;
    bool has_module;
};

/* "FILE:LINE (inlined)", under a frame. The file is empty where perf found none. */
struct perf_source {
    struct span file;
    uint32_t line;
    bool inlined;
};

/* A header with a time or an event. */
bool perf_line_header(struct span line, struct perf_header *header);

/* A header with neither. Many other lines look like one, unless it has a frame or frames follow. */
bool perf_line_bare_header(struct span line, struct perf_header *header);

bool perf_line_frame(struct span line, struct perf_frame *frame);

/* The frame that a sample without a call chain has in its header. */
bool perf_line_payload_frame(const struct perf_header *header, struct perf_frame *frame);

bool perf_line_source(struct span line, struct perf_source *source);

#endif
