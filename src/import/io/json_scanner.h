/*
 * The syntax of JSON (RFC 8259), one member or item at a time, over bytes that may end anywhere.
 * It also takes a comma after an array's last item, which tracers write.
 */
#ifndef TPROF_IMPORT_IO_JSON_SCANNER_H
#define TPROF_IMPORT_IO_JSON_SCANNER_H

#include "import/io/options.h"

enum json_kind {
    JSON_STRING,
    JSON_NUMBER,
    JSON_TRUE,
    JSON_FALSE,
    JSON_NULL,
    JSON_OBJECT, /* these two are the opening bracket alone */
    JSON_ARRAY,
    JSON_END,
};

struct json_token {
    struct span key, text; /* in the scanned bytes or, where they had escapes, in the scanner */
    uint32_t depth;        /* of the containers around it */
    enum json_kind kind;
};

enum json_scan {
    JSON_SCANNED,
    JSON_INCOMPLETE, /* nothing was taken: try again with more bytes */
    JSON_DAMAGED,    /* `rest` begins at the damage */
    JSON_TOO_DEEP,
};

/* Set `rest` and zero the other fields. */
struct json_scanner {
    struct span rest;
    uint64_t newlines; /* before `rest` */
    uint32_t depth;
    bool after_value;
    char closers[LIMIT_NESTING + 1]; /* by depth */
    struct buffer key, text;
};

/* Takes the next token. The document has ended once the depth is zero again. */
enum json_scan json_scanner_next(struct json_scanner *scanner, struct json_token *token);

void json_scanner_free(struct json_scanner *scanner);

#endif
