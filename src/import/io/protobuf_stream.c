#include "import/io/protobuf_stream.h"

#include "base/i18n.h"

#include <inttypes.h>

bool protobuf_stream_damaged(struct protobuf_stream *stream)
{
    stream->failed = true;
    return FAIL(stream->import->error, _("%s: the record at offset %" PRIu64 " is damaged"),
                input_name(stream->import->input), stream->offset);
}

static bool refuse_long_field(struct protobuf_stream *stream)
{
    stream->failed = true;
    return FAIL(stream->import->error,
                _("%s: the record at offset %" PRIu64 " is longer than the limit of %d MiB"),
                input_name(stream->import->input), stream->offset, LIMIT_LINE_BYTES >> 20);
}

static void note_cut(const struct protobuf_stream *stream)
{
    struct notes *notes = &stream->import->profile->notes;

    /* A compressed stream that was cut has already said so. */
    if (notes->of[NOTE_CUT_SHORT].count == 0 && !input_failed(stream->import->input))
        notes_add(notes, NOTE_CUT_SHORT,
                  _("%s: the file ends within the record at offset %" PRIu64),
                  input_name(stream->import->input), stream->offset);
}

bool protobuf_stream_next(struct protobuf_stream *stream, struct protobuf_field *field)
{
    struct input *input = stream->import->input;

    stream->offset = input_offset(input);
    for (size_t wanted = 1; !stream->failed;) {
        const struct span buffered = input_peek(input, wanted);
        struct span rest = buffered;
        uint64_t missing;

        if (buffered.length < wanted) {
            if (buffered.length > 0)
                note_cut(stream);
            return false;
        }
        switch (protobuf_take_field(&rest, field, &missing)) {
        case PROTOBUF_WHOLE:
            input_consume(input, buffered.length - rest.length);
            return true;
        case PROTOBUF_DAMAGED:
            return protobuf_stream_damaged(stream);
        case PROTOBUF_CUT_SHORT:
            if (missing > LIMIT_LINE_BYTES || buffered.length + missing > LIMIT_LINE_BYTES)
                return refuse_long_field(stream);
            wanted = buffered.length + missing;
        }
    }
    return false;
}
