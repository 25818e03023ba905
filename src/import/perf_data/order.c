#include "import/perf_data/order.h"

#include "base/i18n.h"

#include <zstd.h>

enum {
    MAX_QUEUED = 512 << 20, /* for a file that marks no rounds */
    FOLDER_ROUND = 1 << 20, /* how much is read from a folder's files between two sorts */
    EXPANDED_STEP = 256 << 10,
    MAX_EXPANSION = 5000, /* stacks repeat, so perf.data packs far better than text */
};

struct source {
    struct input *input;
    uint64_t end; /* its offset, or zero */
    bool has_ended;
    uint64_t latest;

    /* All compressed records are one stream, and a record may lie across two of them. */
    ZSTD_DStream *zstd;
    struct buffer packed, expanded;
    size_t packed_taken, expanded_taken;
    uint64_t expanded_in_all;
    bool may_have_more;
};

struct queued {
    uint64_t time;
    uint64_t arrival;
    char *bytes;
    size_t size;
};

struct order {
    struct import *import;
    struct data_header *header;
    ARRAY(struct source) sources;
    ARRAY(struct queued) queue; /* sorted up to `ready` */
    uint32_t next, ready;
    uint64_t arrivals, queued_bytes;
    uint64_t latest_of_last_round;
};

struct order *order_new(struct import *import, struct data_header *header)
{
    struct order *order = memory_zeroed(1, sizeof *order);

    order->import = import;
    order->header = header;
    return order;
}

void order_free(struct order *order)
{
    for (uint32_t i = 0; i < order->sources.count; i++) {
        ZSTD_freeDStream(order->sources.items[i].zstd);
        buffer_free(&order->sources.items[i].packed);
        buffer_free(&order->sources.items[i].expanded);
    }
    for (uint32_t i = 0; i < order->queue.count; i++)
        free(order->queue.items[i].bytes);
    ARRAY_FREE(&order->sources);
    ARRAY_FREE(&order->queue);
    free(order);
}

static void discard(struct input *input, uint64_t size)
{
    for (struct span bytes; size > 0 && (bytes = span_head(input_peek(input, 1), size)).length > 0;
         size -= bytes.length)
        input_consume(input, bytes.length);
}

void order_add_input(struct order *order, struct input *input, uint64_t offset, uint64_t size)
{
    discard(input, offset);
    ARRAY_PUSH(&order->sources, (struct source){input, .end = size ? offset + size : 0});
}

/* Reading */

static struct perf_event_header head_of(struct span bytes)
{
    struct perf_event_header head = {0};

    if (bytes.length >= sizeof head)
        memcpy(&head, bytes.data, sizeof head);
    return head;
}

/* Nothing tells where the record after a damaged one begins. */
static bool stop(struct order *order, struct source *source, const char *reason)
{
    if (reason)
        notes_add(&order->import->profile->notes, NOTE_CUT_SHORT, _("%s: at byte %llu: %s"),
                  input_name(source->input), (unsigned long long)input_offset(source->input),
                  _(reason));
    source->has_ended = true;
    return false;
}

static bool expand_more(struct order *order, struct source *source)
{
    struct buffer *expanded = &source->expanded;

    if (source->expanded_taken > 0) {
        memmove(expanded->data, expanded->data + source->expanded_taken,
                expanded->length - source->expanded_taken);
        buffer_resize(expanded, expanded->length - source->expanded_taken);
        source->expanded_taken = 0;
    }

    ZSTD_inBuffer in = {source->packed.data, source->packed.length, source->packed_taken};
    ZSTD_outBuffer out = {buffer_reserve(expanded, EXPANDED_STEP), EXPANDED_STEP, 0};

    if (!source->zstd && !(source->zstd = ZSTD_createDStream()))
        memory_exhausted();
    if (ZSTD_isError(ZSTD_decompressStream(source->zstd, &out, &in)))
        return stop(order, source, N_("the compressed records are damaged"));
    buffer_resize(expanded, expanded->length + out.pos);
    source->packed_taken = in.pos;
    source->may_have_more = in.pos < in.size || out.pos == out.size;
    source->expanded_in_all += out.pos;
    if (source->expanded_in_all >
        LIMIT_EXPANDED_BYTES + MAX_EXPANSION * input_offset(source->input))
        return stop(order, source, N_("the compressed records expand beyond the limit"));
    return true;
}

static bool take_expanded(struct order *order, struct source *source, struct span *record)
{
    for (;;) {
        const struct span rest = span_skip(buffer_span(&source->expanded), source->expanded_taken);
        const size_t size = head_of(rest).size;

        if (rest.length >= sizeof(struct perf_event_header) &&
            size < sizeof(struct perf_event_header))
            return stop(order, source, N_("the compressed records are damaged"));
        if (size > 0 && size <= rest.length) {
            *record = span_head(rest, size);
            source->expanded_taken += size;
            return true;
        }
        if (!source->may_have_more || !expand_more(order, source))
            return false;
    }
}

static bool take_plain(struct order *order, struct source *source, struct span *record)
{
    if (source->end != 0 && input_offset(source->input) >= source->end)
        return stop(order, source, NULL);

    const struct span start = input_peek(source->input, sizeof(struct perf_event_header));
    const size_t size = head_of(start).size;

    if (start.length == 0 && source->end == 0)
        return stop(order, source, NULL);
    if (start.length >= sizeof(struct perf_event_header) && size < sizeof(struct perf_event_header))
        return stop(order, source, N_("a record is damaged"));
    *record = span_head(input_peek(source->input, size), size);
    if (size == 0 || record->length < size)
        return stop(order, source, N_("the recording is cut short"));
    input_consume(source->input, size);
    return true;
}

/* The source's next record, which is good until the next call. */
static bool take_record(struct order *order, struct source *source, struct span *record)
{
    while (!take_expanded(order, source, record)) {
        if (source->has_ended || !take_plain(order, source, record))
            return false;

        const uint32_t type = head_of(*record).type;
        struct fields fields = {.rest = span_skip(*record, sizeof(struct perf_event_header))};

        if (type == RECORD_TRACING_DATA)
            discard(source->input, fields_32(&fields));
        if (type != RECORD_COMPRESSED && type != RECORD_COMPRESSED2)
            return true;
        buffer_clear(&source->packed);
        buffer_add(&source->packed, type == RECORD_COMPRESSED
                                        ? fields.rest
                                        : fields_take(&fields, fields_64(&fields)));
        source->packed_taken = 0;
        source->may_have_more = true;
    }
    return true;
}

/* Sorting */

static int compare_queued(const void *left, const void *right, void *unused)
{
    const struct queued *a = left, *b = right;

    (void)unused;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->arrival, b->arrival);
}

static void release_up_to(struct order *order, uint64_t time)
{
    ARRAY_SORT(&order->queue, compare_queued, NULL);
    while (order->ready < order->queue.count && order->queue.items[order->ready].time <= time)
        order->ready++;
}

static void enqueue(struct order *order, struct source *source, struct span record)
{
    struct queued queued = {record_time(order->header, record), order->arrivals++,
                            memory_resize(NULL, record.length, 1), record.length};

    memcpy(queued.bytes, record.data, record.length);
    ARRAY_PUSH(&order->queue, queued);
    order->queued_bytes += record.length + sizeof queued;
    if (queued.time > source->latest)
        source->latest = queued.time;
}

/* The one that is furthest behind, or NULL once all have ended. */
static struct source *next_source(const struct order *order)
{
    struct source *found = NULL;

    for (uint32_t i = 0; i < order->sources.count; i++) {
        struct source *source = &order->sources.items[i];

        if (!source->has_ended && (!found || source->latest < found->latest))
            found = source;
    }
    return found;
}

/* Reads until some records can no longer be overtaken. A sort takes in more than it leaves. */
static void fill(struct order *order)
{
    const uint64_t left_bytes = order->queued_bytes;
    const uint32_t left = order->queue.count;
    struct source *source;
    struct span record = {0};

    while (order->ready == 0 && (source = next_source(order))) {
        if (order->queued_bytes > MAX_QUEUED) {
            release_up_to(order, 0);
            order->ready = (order->queue.count + 1) / 2;
        } else if (order->sources.count > 1 &&
                   order->queued_bytes > 2 * left_bytes + FOLDER_ROUND) {
            release_up_to(order, source->latest);
            return;
        } else if (take_record(order, source, &record)) {
            const struct perf_event_header head = head_of(record);

            if (head.type < RECORD_ATTR) {
                enqueue(order, source, record);
            } else if (head.type == RECORD_BUILD_ID) {
                data_header_add(order->header, head.type, head.misc,
                                span_skip(record, sizeof head));
            } else if (head.type == RECORD_FINISHED_ROUND && order->sources.count == 1 &&
                       order->queue.count > left + left / 8) {
                release_up_to(order, order->latest_of_last_round);
                order->latest_of_last_round = source->latest;
                return;
            }
        }
    }
    if (order->ready == 0)
        release_up_to(order, UINT64_MAX);
}

static void drop_released(struct order *order)
{
    for (uint32_t i = 0; i < order->ready; i++) {
        order->queued_bytes -= order->queue.items[i].size + sizeof(struct queued);
        free(order->queue.items[i].bytes);
    }
    order->queue.count -= order->ready;
    if (order->ready > 0)
        memmove(order->queue.items, order->queue.items + order->ready,
                order->queue.count * sizeof(struct queued));
    order->next = order->ready = 0;
}

bool order_next(struct order *order, struct span *record)
{
    while (order->next == order->ready) {
        drop_released(order);
        if (order->queue.count == 0 && !next_source(order))
            return false;
        fill(order);
    }

    const struct queued *queued = &order->queue.items[order->next++];
    *record = (struct span){queued->bytes, queued->size};
    return true;
}
