/* A Perfetto trace: a run of packets, each from some writer's sequence, some of them compressed. */
#include "base/i18n.h"
#include "import/build/scheduler.h"
#include "import/io/protobuf_stream.h"
#include "import/perfetto/perfetto_kernel.h"
#include "import/perfetto/perfetto_samples.h"
#include "import/perfetto/perfetto_tracks.h"

#include <sys/param.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

enum { TRACE_PACKET = 1 };

enum {
    PACKET_BUNDLE = 1,
    PACKET_PROCESS_TREE = 2,
    PACKET_SNAPSHOT = 6,
    PACKET_TIME = 8,
    PACKET_SEQUENCE = 10,
    PACKET_TRACK_EVENT = 11,
    PACKET_INTERNED = 12,
    PACKET_FLAGS = 13,
    PACKET_CONFIG = 33,
    PACKET_HEAP_PROFILE = 37,
    PACKET_CLEARED = 41,
    PACKET_AFTER_LOSS = 42,
    PACKET_PROCESS = 43,
    PACKET_THREAD = 44,
    PACKET_SYSTEM_INFO = 45,
    PACKET_DEFLATED = 50,
    PACKET_STREAMING_PROFILE = 54,
    PACKET_HEAP_GRAPH = 56,
    PACKET_CLOCK = 58,
    PACKET_DEFAULTS = 59,
    PACKET_TRACK = 60,
    PACKET_SYMBOLS = 61,
    PACKET_SAMPLE = 66,
    PACKET_WRITER = 79,
    PACKET_ZSTD = 133,
};
enum { FLAG_CLEARED = 1, FLAG_NEEDS_STATE = 2 };
enum { DEFAULTS_TRACK_EVENT = 11, DEFAULTS_TRACK = 11, DEFAULTS_CLOCK = 58 };
enum { DEFAULTS_SAMPLE = 12, DEFAULTS_TIMEBASE = 1 };
enum { INTERNED_EVENT_NAME = 2, INTERNED_KERNEL_SYMBOL = 26 };
enum { ENTRY_ID = 1, ENTRY_TEXT };

/* A packet's own fields, which may come in any order around its data. */
struct packet_header {
    uint64_t reading, flags;
    uint32_t sequence, clock, writer;
    bool has_time, after_loss;
    struct span interned, defaults;
    struct protobuf_field data;
};

struct packet_stream {
    struct perfetto trace;
    struct protobuf_stream stream;
    ARRAY(struct perfetto_sequence) sequences;
    struct map sequence_of_id;
    struct buffer expanded;
    uint64_t expanded_total;
};

enum expansion { EXPANDED, EXPANSION_DAMAGED, EXPANSION_TOO_LARGE };

static void read_snapshot(struct perfetto *trace, const struct perfetto_packet *packet,
                          struct span message)
{
    trace->damaged |= !perfetto_clocks_snapshot(&trace->clocks, packet->sequence->id, message);
}

static void skip_profile(struct perfetto *trace, const struct perfetto_packet *packet,
                         struct span message)
{
    (void)packet;
    (void)message;
    notes_add(&trace->import->profile->notes, NOTE_SKIPPED_RECORDS,
              _("%s has profiles of the heap or of Chrome; 'traceconv profile' converts them"),
              input_name(trace->import->input));
}

static perfetto_reader *reader_of(uint32_t field)
{
    static perfetto_reader *const readers[] = {
        [PACKET_BUNDLE] = perfetto_read_bundle,
        [PACKET_PROCESS_TREE] = perfetto_read_process_tree,
        [PACKET_SNAPSHOT] = read_snapshot,
        [PACKET_TRACK_EVENT] = perfetto_read_track_event,
        [PACKET_PROCESS] = perfetto_read_process,
        [PACKET_THREAD] = perfetto_read_thread,
        [PACKET_SYSTEM_INFO] = perfetto_read_system_info,
        [PACKET_TRACK] = perfetto_read_track,
        [PACKET_SYMBOLS] = perfetto_read_symbols,
        [PACKET_SAMPLE] = perfetto_read_sample,
        [PACKET_HEAP_PROFILE] = skip_profile,
        [PACKET_STREAMING_PROFILE] = skip_profile,
        [PACKET_HEAP_GRAPH] = skip_profile,
    };

    return field < COUNT_OF(readers) ? readers[field] : NULL;
}

static bool is_compressed(uint32_t field)
{
    return field == PACKET_DEFLATED || field == PACKET_ZSTD;
}

static void take_field(struct packet_header *header, const struct protobuf_field *field)
{
    switch (field->number) {
    case PACKET_TIME:
        header->reading = field->value;
        header->has_time = true;
        break;
    case PACKET_CLOCK:
        header->clock = (uint32_t)field->value;
        break;
    case PACKET_SEQUENCE:
        header->sequence = (uint32_t)field->value;
        break;
    case PACKET_WRITER:
        header->writer = (uint32_t)field->value;
        break;
    case PACKET_FLAGS:
        header->flags |= field->value;
        break;
    case PACKET_CLEARED:
        header->flags |= field->value ? FLAG_CLEARED : 0;
        break;
    case PACKET_AFTER_LOSS:
        header->after_loss = field->value != 0;
        break;
    case PACKET_INTERNED:
        header->interned = field->bytes;
        break;
    case PACKET_DEFAULTS:
        header->defaults = field->bytes;
        break;
    default:
        if (reader_of(field->number) || is_compressed(field->number))
            header->data = *field;
    }
}

static bool parse_header(struct span packet, struct packet_header *header)
{
    struct protobuf_reader reader = protobuf_reader(packet);

    *header = (struct packet_header){0};
    for (struct protobuf_field field; protobuf_next(&reader, &field);)
        take_field(header, &field);
    return !reader.damaged && (header->data.number == 0 || header->data.wire == PROTOBUF_BYTES);
}

static void forget_interned(struct perfetto_sequence *sequence)
{
    map_free(&sequence->event_names);
    map_free(&sequence->kernel_symbols);
    perfetto_forget_callstacks(&sequence->callstacks);
}

/* The packet's sequence, after the loss or the fresh start that the packet tells of. */
static struct perfetto_sequence *enter_sequence(struct packet_stream *packets,
                                                const struct packet_header *header)
{
    uint32_t *row = map_slot(&packets->sequence_of_id, header->sequence);
    const bool is_new = *row == NO_INDEX;
    struct import *import = packets->trace.import;

    if (is_new) {
        *row = packets->sequences.count;
        ARRAY_PUSH(&packets->sequences,
                   (struct perfetto_sequence){.id = header->sequence, .thread_track = NO_INDEX});
    }

    struct perfetto_sequence *sequence = &packets->sequences.items[*row];
    if (header->after_loss && !is_new) {
        notes_add(&import->profile->notes, NOTE_LOST_EVENTS,
                  _("%s: packets were lost before offset %llu"), input_name(import->input),
                  (unsigned long long)packets->stream.offset);
        sequence->intact = false;
        sequence->losses++;
    }
    if (header->flags & FLAG_CLEARED) {
        forget_interned(sequence);
        sequence->default_clock = 0;
        sequence->default_track = 0;
        sequence->intact = true;
    }
    return sequence;
}

static void read_defaults(struct perfetto *trace, struct perfetto_sequence *sequence,
                          struct span message)
{
    struct protobuf_reader reader = protobuf_reader(message);
    struct perfetto_fields event;

    for (struct protobuf_field field; perfetto_next(trace, &reader, &field);) {
        if (field.number == DEFAULTS_CLOCK)
            sequence->default_clock = (uint32_t)field.value;
        if (field.number == DEFAULTS_SAMPLE)
            sequence->timebase = profile_string(trace->sched.profile,
                                                perfetto_first(field.bytes, DEFAULTS_TIMEBASE));
        if (field.number != DEFAULTS_TRACK_EVENT)
            continue;
        perfetto_fields(trace, field.bytes, &event);
        sequence->default_track = perfetto_number(&event, DEFAULTS_TRACK);
    }
}

static void read_interned(struct perfetto *trace, struct perfetto_sequence *sequence,
                          struct span message)
{
    struct protobuf_reader reader = protobuf_reader(message);
    struct perfetto_fields entry;

    for (struct protobuf_field field; perfetto_next(trace, &reader, &field);) {
        if (field.number != INTERNED_EVENT_NAME && field.number != INTERNED_KERNEL_SYMBOL)
            continue;
        perfetto_fields(trace, field.bytes, &entry);

        struct map *table = field.number == INTERNED_EVENT_NAME ? &sequence->event_names
                                                                : &sequence->kernel_symbols;
        *map_slot(table, perfetto_number(&entry, ENTRY_ID)) =
            profile_string(trace->sched.profile, perfetto_bytes(&entry, ENTRY_TEXT));
    }
}

static void note_damage(const struct packet_stream *packets)
{
    const struct import *import = packets->trace.import;

    notes_add(&import->profile->notes, NOTE_SKIPPED_RECORDS,
              _("%s: the packet at offset %llu is damaged"), input_name(import->input),
              (unsigned long long)packets->stream.offset);
}

static void read_packet(struct packet_stream *packets, const struct packet_header *header)
{
    struct perfetto *trace = &packets->trace;
    struct perfetto_sequence *sequence = enter_sequence(packets, header);
    struct perfetto_packet packet = {sequence, NO_TIME,
                                     header->writer ? (int64_t)header->writer : NO_TASK};

    if (header->data.number == PACKET_TRACK_EVENT && header->flags & FLAG_NEEDS_STATE &&
        !sequence->intact) {
        notes_add(&trace->import->profile->notes, NOTE_SKIPPED_RECORDS,
                  _("%s: events depend on packets that were lost or overwritten"),
                  input_name(trace->import->input));
        return;
    }
    trace->damaged = false;
    if (header->defaults.length > 0)
        read_defaults(trace, sequence, header->defaults);
    if (header->interned.length > 0) {
        read_interned(trace, sequence, header->interned);
        perfetto_intern_callstacks(trace, &sequence->callstacks, header->interned);
    }
    if (header->has_time)
        packet.time = perfetto_clocks_convert(
            &trace->clocks, sequence->id, header->clock ? header->clock : sequence->default_clock,
            header->reading);
    if (header->data.number != 0)
        reader_of(header->data.number)(trace, &packet, header->data.bytes);
    if (trace->damaged)
        note_damage(packets);
}

static enum expansion expand_within(const struct protobuf_field *data, struct buffer *out,
                                    size_t room)
{
    char *target = buffer_reserve(out, room);

    if (data->number == PACKET_ZSTD) {
        room = ZSTD_decompress(target, room, data->bytes.data, data->bytes.length);
        if (ZSTD_isError(room))
            return ZSTD_getErrorCode(room) == ZSTD_error_dstSize_tooSmall ? EXPANSION_TOO_LARGE
                                                                          : EXPANSION_DAMAGED;
    } else {
        uLongf length = room;
        const int status = uncompress((Bytef *)target, &length, (const Bytef *)data->bytes.data,
                                      data->bytes.length);
        if (status != Z_OK)
            return status == Z_BUF_ERROR ? EXPANSION_TOO_LARGE : EXPANSION_DAMAGED;
        room = length;
    }
    buffer_resize(out, room);
    return EXPANDED;
}

/* The size is not told, so the room grows until it fits. */
static enum expansion expand(struct packet_stream *packets, const struct protobuf_field *data)
{
    enum { USUAL_RATIO = 16, GROWTH = 4 };
    enum expansion result = EXPANSION_TOO_LARGE;
    size_t room = 0;

    buffer_clear(&packets->expanded);
    while (result == EXPANSION_TOO_LARGE && room < LIMIT_LINE_BYTES) {
        room = room ? room * GROWTH : (data->bytes.length + 1) * USUAL_RATIO;
        room = MIN(room, LIMIT_LINE_BYTES);
        result = expand_within(data, &packets->expanded, room);
    }
    packets->expanded_total += result == EXPANDED ? packets->expanded.length : room;
    if (packets->expanded_total > LIMIT_EXPANDED_BYTES &&
        packets->expanded_total / LIMIT_EXPANSION > input_offset(packets->trace.import->input))
        return EXPANSION_TOO_LARGE;
    return result;
}

static bool read_compressed(struct packet_stream *packets, const struct protobuf_field *data)
{
    const struct import *import = packets->trace.import;
    const enum expansion result = expand(packets, data);
    struct protobuf_reader reader = protobuf_reader(buffer_span(&packets->expanded));
    struct packet_header header;

    if (result == EXPANSION_TOO_LARGE)
        return FAIL(import->error,
                    _("%s: the packet at offset %llu expands past the limit for compressed data"),
                    input_name(import->input), (unsigned long long)packets->stream.offset);
    for (struct protobuf_field field; protobuf_next(&reader, &field);) {
        if (field.number == TRACE_PACKET && parse_header(field.bytes, &header) &&
            !is_compressed(header.data.number))
            read_packet(packets, &header);
        else
            note_damage(packets);
    }
    if (result == EXPANSION_DAMAGED || reader.damaged)
        note_damage(packets);
    return true;
}

static bool read_packets(struct packet_stream *packets)
{
    struct packet_header header;

    for (struct protobuf_field field; protobuf_stream_next(&packets->stream, &field);) {
        if (field.number != TRACE_PACKET || field.wire != PROTOBUF_BYTES)
            return protobuf_stream_damaged(&packets->stream);
        if (!parse_header(field.bytes, &header))
            note_damage(packets);
        else if (!is_compressed(header.data.number))
            read_packet(packets, &header);
        else if (!read_compressed(packets, &header.data))
            return false;
    }
    return !packets->stream.failed && !input_failed(packets->trace.import->input);
}

static void free_packets(struct packet_stream *packets)
{
    struct perfetto *trace = &packets->trace;

    for (uint32_t row = 0; row < packets->sequences.count; row++)
        forget_interned(&packets->sequences.items[row]);
    ARRAY_FREE(&packets->sequences);
    map_free(&packets->sequence_of_id);
    buffer_free(&packets->expanded);
    sched_log_free(&trace->sched);
    perfetto_clocks_free(&trace->clocks);
    map_free(&trace->losses_of_cpu);
    ARRAY_FREE(&trace->compact_names);
    ARRAY_FREE(&trace->tracks);
    map_free(&trace->track_of_uuid);
    map_free(&trace->track_of_thread);
    map_free(&trace->own_pid);
    map_free(&trace->kernel_tid);
    perfetto_free_samples(&trace->samples);
}

static bool finish(struct perfetto *trace)
{
    perfetto_assign_tracks(trace);

    const bool only_samples = trace->samples.rows.count > 0 && trace->sched.kinds == 0 &&
                              !trace->has_calls && trace->sched.async.count == 0;
    return (only_samples || scheduler_replay(trace->import, &trace->sched, UNIT_NANOSECONDS)) &&
           perfetto_add_samples(trace);
}

static bool read_perfetto(struct import *import)
{
    struct packet_stream packets = {
        .trace = {.import = import, .sched.profile = import->profile},
        .stream.import = import,
    };

    trie_init(&packets.trace.samples.callstacks);
    const bool whole = read_packets(&packets) && finish(&packets.trace);
    free_packets(&packets);
    return whole;
}

/* Whether this is the start of a packet that is too long for the head to hold. */
static bool starts_long_packet(struct span head)
{
    uint64_t length, tag;

    if (!span_take_prefix(&head, "\n") || protobuf_take_varint(&head, &length) != PROTOBUF_WHOLE ||
        length < 0x80 || length <= head.length ||
        protobuf_take_varint(&head, &tag) != PROTOBUF_WHOLE)
        return false;

    const uint32_t field = (uint32_t)(tag >> 3);
    return tag == (PACKET_TIME << 3 | PROTOBUF_VARINT) ||
           ((tag & 7) == PROTOBUF_BYTES &&
            (reader_of(field) || is_compressed(field) || field == PACKET_CONFIG));
}

/* A pprof profile also starts with field 1, but has numbers where a packet has messages. */
static enum likeness detect_perfetto(struct span head)
{
    enum { ENOUGH_PACKETS = 3 };
    struct protobuf_reader reader = protobuf_reader(head);
    struct protobuf_field field;
    struct packet_header header;
    unsigned packets = 0;

    while (packets < ENOUGH_PACKETS && protobuf_next(&reader, &field) &&
           field.number == TRACE_PACKET && parse_header(field.bytes, &header))
        packets += header.data.number != 0 || header.sequence != 0;
    if (packets == ENOUGH_PACKETS)
        return LIKENESS_CERTAIN;
    return packets > 0 || starts_long_packet(head) ? LIKENESS_STRONG : LIKENESS_NONE;
}

const struct format perfetto_format = {
    .name = "perfetto",
    .description = N_("Perfetto's protobuf traces"),
    .detect = detect_perfetto,
    .read = read_perfetto,
};
