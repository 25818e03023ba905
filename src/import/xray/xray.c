/* XRay's binary logs: basic mode, versions 1 to 3, and the flight recorder, versions 1 to 5. */
#include "base/i18n.h"
#include "import/xray/xray_log.h"

#include <endian.h>
#include <inttypes.h>
#include <sys/param.h>

enum { HEADER_BYTES = 32, BASIC_BYTES = 32, FUNCTION_BYTES = 8, METADATA_BYTES = 16 };
enum { BASIC_AHEAD = 16 * BASIC_BYTES, LATEST_VERSION = 5 };

enum mode { MODE_BASIC, MODE_FLIGHT_RECORDER };
enum basic_type { BASIC_FUNCTION, BASIC_ARGUMENT };
enum call_kind { CALL_ENTER, CALL_EXIT, CALL_TAIL_EXIT, CALL_ENTER_WITH_ARGUMENT };

enum metadata_kind {
    METADATA_NEW_BUFFER,
    METADATA_END_OF_BUFFER,
    METADATA_NEW_CPU,
    METADATA_TSC_WRAP,
    METADATA_WALL_TIME,
    METADATA_CUSTOM_EVENT,
    METADATA_ARGUMENT,
    METADATA_EXTENTS,
    METADATA_TYPED_EVENT,
    METADATA_PID,
};

struct reader {
    struct import *import;
    struct xray_log *log;
    unsigned version;
    bool cut_short;

    /* Of the flight recorder's current buffer. */
    uint64_t left; /* bytes */
    uint32_t pid, tid;
    uint64_t time;
    bool has_thread, has_time, has_calls;
};

static uint16_t u16_at(struct span bytes, size_t offset)
{
    uint16_t value;

    memcpy(&value, bytes.data + offset, sizeof value);
    return le16toh(value);
}

static uint32_t u32_at(struct span bytes, size_t offset)
{
    uint32_t value;

    memcpy(&value, bytes.data + offset, sizeof value);
    return le32toh(value);
}

static uint64_t u64_at(struct span bytes, size_t offset)
{
    return (uint64_t)u32_at(bytes, offset + 4) << 32 | u32_at(bytes, offset);
}

static bool refuse(const struct reader *reader, const char *reason)
{
    const struct input *input = reader->import->input;

    return FAIL(reader->import->error, _("%s: bad XRay log at offset %" PRIu64 ": %s"),
                input_name(input), input_offset(input), reason);
}

/* `ahead` is how far beyond the input's position the record lies. */
static void skip_record(const struct reader *reader, size_t ahead, const char *reason)
{
    const struct input *input = reader->import->input;

    notes_add(&reader->import->profile->notes, NOTE_SKIPPED_RECORDS,
              _("%s: at offset %" PRIu64 ": %s"), input_name(input), input_offset(input) + ahead,
              reason);
}

/* At least `wanted` bytes, or none at the end. */
static struct span peek(struct reader *reader, size_t wanted)
{
    const struct span bytes = input_peek(reader->import->input, wanted);

    if (bytes.length >= wanted)
        return bytes;
    reader->cut_short |= bytes.length > 0;
    return (struct span){0};
}

static bool is_exit(unsigned kind)
{
    return kind == CALL_EXIT || kind == CALL_TAIL_EXIT;
}

/* Basic mode */

static void read_basic(struct reader *reader)
{
    for (struct span bytes; (bytes = peek(reader, BASIC_BYTES)).length > 0;) {
        size_t at = 0;
        for (; at + BASIC_BYTES <= bytes.length; at += BASIC_BYTES) {
            const unsigned type = u16_at(bytes, at), kind = (uint8_t)bytes.data[at + 3];
            const uint32_t function = u32_at(bytes, at + 4);
            if (at + BASIC_AHEAD + BASIC_BYTES <= bytes.length)
                xray_log_prefetch(reader->log, u32_at(bytes, at + BASIC_AHEAD + 4));
            if (type == BASIC_ARGUMENT)
                continue;
            if (type != BASIC_FUNCTION || kind > CALL_ENTER_WITH_ARGUMENT || function == 0) {
                skip_record(reader, at, _("the record is of an unknown kind"));
                continue;
            }
            xray_log_switch(reader->log, reader->version >= 3 ? u32_at(bytes, at + 20) : 0,
                            u32_at(bytes, at + 16));
            xray_log_event(reader->log, u64_at(bytes, at + 8), function, is_exit(kind));
        }
        input_consume(reader->import->input, at);
    }
}

/* The flight recorder */

static void consume(struct reader *reader, size_t count)
{
    input_consume(reader->import->input, count);
    reader->left -= count;
}

/* Passes over bytes of the buffer, as far as there are any. */
static void pass_over(struct reader *reader, uint64_t count)
{
    count = MIN(count, reader->left);
    for (struct span bytes; count > 0 && (bytes = peek(reader, 1)).length > 0;) {
        const size_t step = MIN(count, bytes.length);
        consume(reader, step);
        count -= step;
    }
}

static bool is_metadata(char first_byte)
{
    return first_byte & 1;
}

static enum metadata_kind metadata_kind(struct span record)
{
    return (uint8_t)record.data[0] >> 1;
}

/* Reads the function records that `bytes` begins with. False at a bad one. */
static bool read_functions(struct reader *reader, struct span bytes)
{
    size_t at = 0;

    if (!reader->has_thread || !reader->has_time)
        return false;
    if (!reader->has_calls) {
        xray_log_switch(reader->log, reader->pid, reader->tid);
        xray_log_begin_buffer(reader->log);
        reader->has_calls = true;
    }
    for (; at + FUNCTION_BYTES <= bytes.length && !is_metadata(bytes.data[at]);
         at += FUNCTION_BYTES) {
        const uint32_t word = u32_at(bytes, at), kind = word >> 1 & 7, function = word >> 4;
        if (kind > CALL_ENTER_WITH_ARGUMENT || function == 0)
            break;
        reader->time += u32_at(bytes, at + 4);
        xray_log_event(reader->log, reader->time, function, is_exit(kind));
    }
    consume(reader, at);
    return at > 0;
}

/* False if the record has no place in a buffer. */
static bool read_metadata(struct reader *reader, struct span record)
{
    uint64_t payload = 0;

    switch (metadata_kind(record)) {
    case METADATA_NEW_BUFFER:
        reader->tid = u32_at(record, 1);
        reader->has_thread = true;
        reader->has_calls = false;
        break;
    case METADATA_PID:
        reader->pid = u32_at(record, 1);
        break;
    case METADATA_NEW_CPU:
        reader->time = u64_at(record, 3);
        reader->has_time = true;
        break;
    case METADATA_TSC_WRAP:
        reader->time = u64_at(record, 1);
        reader->has_time = true;
        break;
    case METADATA_CUSTOM_EVENT:
    case METADATA_TYPED_EVENT:
        payload = u32_at(record, 1);
        if (reader->version >= 5)
            reader->time += (uint64_t)(int32_t)u32_at(record, 5);
        xray_log_custom_event(reader->log);
        break;
    case METADATA_END_OF_BUFFER:
        payload = reader->left;
        break;
    case METADATA_WALL_TIME:
    case METADATA_ARGUMENT:
        break;
    default:
        return false;
    }
    consume(reader, METADATA_BYTES);
    pass_over(reader, payload);
    return true;
}

/* Each buffer stands alone, so damage costs only the rest of one. */
static void read_buffer(struct reader *reader, uint64_t size)
{
    reader->left = size;
    reader->has_thread = reader->has_time = false;
    while (reader->left > 0) {
        struct span bytes = peek(reader, 1);
        const bool metadata = bytes.length > 0 && is_metadata(bytes.data[0]);
        const size_t needed = metadata ? METADATA_BYTES : FUNCTION_BYTES;

        bytes = span_head(peek(reader, MIN(needed, reader->left)), reader->left);
        if (bytes.length == 0) {
            reader->cut_short = true;
            return;
        }
        if (bytes.length >= needed &&
            (metadata ? read_metadata(reader, bytes) : read_functions(reader, bytes)))
            continue;
        skip_record(reader, 0, _("the rest of the buffer is damaged"));
        pass_over(reader, reader->left);
    }
}

/* From version 2 each buffer follows its size; before, all had the size in the header. */
static bool read_buffers(struct reader *reader, uint64_t fixed_size)
{
    for (struct span record;
         !reader->cut_short && (record = peek(reader, METADATA_BYTES)).length;) {
        const enum metadata_kind first =
            reader->version == 1 ? METADATA_NEW_BUFFER : METADATA_EXTENTS;

        if (!is_metadata(record.data[0]) || metadata_kind(record) != first)
            return refuse(reader, _("no buffer begins where the one before ends"));
        if (reader->version == 1) {
            read_buffer(reader, MAX(fixed_size, METADATA_BYTES));
        } else {
            const uint64_t size = u64_at(record, 1);
            input_consume(reader->import->input, METADATA_BYTES);
            read_buffer(reader, size);
        }
    }
    return true;
}

/* Both */

static bool is_header(struct span bytes)
{
    return bytes.length >= HEADER_BYTES && u16_at(bytes, 0) >= 1 &&
           u16_at(bytes, 0) <= LATEST_VERSION && u16_at(bytes, 2) <= MODE_FLIGHT_RECORDER;
}

static bool read_log(struct reader *reader)
{
    struct input *input = reader->import->input;
    const struct span header = input_peek(input, HEADER_BYTES);

    if (!is_header(header))
        return refuse(reader, _("the header is not that of a log of version 1 to 5"));

    const enum mode mode = u16_at(header, 2);
    const uint64_t buffer_size = u64_at(header, 16);
    reader->version = u16_at(header, 0);
    xray_log_describe(reader->log, u64_at(header, 8), mode == MODE_FLIGHT_RECORDER);
    input_consume(input, HEADER_BYTES);
    if (mode == MODE_BASIC)
        read_basic(reader);
    else if (!read_buffers(reader, buffer_size))
        return false;
    if (reader->cut_short)
        notes_add(&reader->import->profile->notes, NOTE_CUT_SHORT,
                  _("%s: the log is cut short at offset %" PRIu64), input_name(input),
                  input_offset(input));
    return !input_failed(input);
}

static bool read_file(struct import *import)
{
    struct reader reader = {.import = import, .log = xray_log_new(import)};
    const bool usable = reader.log && read_log(&reader) && xray_log_finish(reader.log);

    xray_log_free(reader.log);
    return usable;
}

/* There is no magic number, and the runtime leaves the header's spare bits as it found them. */
static enum likeness detect(struct span head)
{
    return is_header(head) ? LIKENESS_STRONG : LIKENESS_NONE;
}

const struct format xray_format = {
    .name = "xray",
    .description = N_("XRay logs of basic mode and of the flight recorder"),
    .detect = detect,
    .read = read_file,
};
