/* How a file is to be read, and the limits on it. */
#ifndef TPROF_IMPORT_IO_OPTIONS_H
#define TPROF_IMPORT_IO_OPTIONS_H

#include "base/error.h"
#include "model/profile.h"

/* Past these a file is refused. doc/formats.md lists them. */
enum {
    LIMIT_LINE_BYTES = 64 << 20, /* also one JSON token, one XML token, one protobuf record */
    LIMIT_STACK_DEPTH = 1000000,
    LIMIT_INLINED_CALLS = 256,  /* at one address */
    LIMIT_NESTING = 1000,       /* of JSON and XML */
    LIMIT_ENTITY_BYTES = 256,   /* the text that an XML entity stands for */
    LIMIT_ENTITY_EXPANSION = 4, /* of a document by its entities */
    /* Compressed data may grow to this size, and beyond it by this factor. */
    LIMIT_EXPANDED_BYTES = 128 << 20,
    LIMIT_EXPANSION = 300,
};

struct import_progress {
    int descriptor; /* about to be read */
    uint64_t done;  /* bytes of the file, before any decompression */
    uint64_t size;  /* zero for a pipe */
};

struct import_options {
    const char *format;    /* a name from import_format_name, or NULL to go by the content */
    const char *instr_map; /* names for an XRay log, or NULL */
    /*
     * Called before each read, if set. It may wait for the descriptor, and meanwhile show the
     * profile, add rows to it, and clear or merge its samples. False abandons the import.
     */
    bool (*before_read)(void *context, const struct import_progress *progress);
    void *context;
    /* Nothing will ask when a sample was, so those of one stack and thread may be merged. */
    bool totals_only;
    bool omits_slices;   /* nor for the single calls of a trace, which then only widen its span of
                            time */
    const char *sysroot; /* where the files that perf.data or a core names are, or NULL */
};

#endif
