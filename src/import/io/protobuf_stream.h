/* The outermost fields of a protobuf message, one at a time, as the input delivers them. */
#ifndef TPROF_IMPORT_IO_PROTOBUF_STREAM_H
#define TPROF_IMPORT_IO_PROTOBUF_STREAM_H

#include "base/protobuf.h"
#include "import/io/reader.h"

/* Set `import` and zero the rest. */
struct protobuf_stream {
    struct import *import;
    uint64_t offset; /* of the field last returned, for messages */
    bool failed;     /* on damage or a field past the limit; the import's error is set */
};

/*
 * The next field, good until the next call. It waits for no byte beyond that field. False at the
 * end or on failure; a last field that is not whole ends the stream with NOTE_CUT_SHORT.
 */
bool protobuf_stream_next(struct protobuf_stream *stream, struct protobuf_field *field);

/* Fails the stream over the field last returned, and is false. */
bool protobuf_stream_damaged(struct protobuf_stream *stream);

#endif
