#include "import/io/input.h"

#include "base/i18n.h"
#include "import/io/decoder.h"

#include <errno.h>
#include <poll.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    CHUNK_BYTES = 128 << 10, /* small enough to be parsed while it is in the cache */
    MAX_LAYERS = 4,
    MOST_AT_ONCE = 512 << 20, /* about a second's work, which cannot be interrupted */
    LIKELY_EXPANSION = 32,    /* a file that claims more may be damaged, or several streams */
};

/* The first layer holds the file's own bytes, and each other decodes the one below it. */
struct layer {
    struct decoder *decoder;
    struct buffer bytes;
    size_t start;    /* of the bytes not yet passed */
    uint64_t passed; /* before those that are held */
    bool ended;
};

struct input {
    const char *name;
    const struct import_options *options;
    struct notes *notes;
    struct import_progress progress;
    struct layer layers[MAX_LAYERS], *top;
    struct input_relay relay;        /* in place of the descriptor, if it is set */
    _Atomic uint64_t free_expansion; /* what compressed data may grow to, whatever its size */
    _Atomic int most_expansion;      /* and how many times its size beyond that */
    uint64_t line_number, lines_with_text;
    bool unwrapped, line_is_open, cut_short, failed;
    struct notes *shared_notes, own_notes; /* while any thread may read; see input_share */
    struct error error;
};

#define STOP(input, ...) ((input)->failed = true, error_format(&(input)->error, __VA_ARGS__))

static struct span unread(const struct layer *layer)
{
    return span_skip(buffer_span(&layer->bytes), layer->start);
}

static uint64_t layer_offset(const struct layer *layer)
{
    return layer->passed + layer->start;
}

static uint64_t layer_size(const struct layer *layer)
{
    return layer->passed + layer->bytes.length;
}

static void drop_passed(struct layer *layer)
{
    const struct span kept = unread(layer);

    if (layer->start == 0)
        return;
    memmove(layer->bytes.data, kept.data, kept.length);
    buffer_resize(&layer->bytes, kept.length);
    layer->passed += layer->start;
    layer->start = 0;
}

static bool readable(int descriptor, int milliseconds)
{
    return poll(&(struct pollfd){.fd = descriptor, .events = POLLIN}, 1, milliseconds) > 0;
}

static bool is_read_from_start(const struct input *input)
{
    return lseek(input->progress.descriptor, 0, SEEK_CUR) == (off_t)input->progress.done;
}

static bool call_before_read(const struct input *input, uint64_t done)
{
    const struct import_options *options = input->options;
    const struct import_progress progress = {input->progress.descriptor, done,
                                             input->progress.size};

    return !options->before_read || options->before_read(options->context, &progress);
}

static void read_more(struct input *input, struct layer *layer)
{
    const int descriptor = input->progress.descriptor;

    if ((!input->shared_notes || input->progress.size == 0) &&
        !call_before_read(input, input->progress.done)) {
        input->failed = true;
        return;
    }
    const ssize_t count = read(descriptor, buffer_reserve(&layer->bytes, CHUNK_BYTES), CHUNK_BYTES);
    if (count >= 0) {
        buffer_resize(&layer->bytes, layer->bytes.length + (size_t)count);
        input->progress.done += (uint64_t)count;
        layer->ended = count == 0;
    } else if (errno == EAGAIN) {
        readable(descriptor, -1);
    } else if (errno != EINTR) {
        STOP(input, _("cannot read %s: %s"), input->name, strerror(errno));
    }
}

/* At the end, the origin's fate becomes this input's. */
static void relay_more(struct input *input, struct layer *layer)
{
    const struct input *origin = input->relay.origin;

    if (input->relay.add_more(input->relay.context, &layer->bytes))
        return;
    layer->ended = true;
    input->cut_short = origin->cut_short;
    input->failed = origin->failed;
    input->error = origin->error;
}

static void check_expansion(struct input *input, const struct layer *layer)
{
    if (layer_size(layer) > input->free_expansion &&
        layer_size(layer) / (uint64_t)input->most_expansion > layer_offset(&input->layers[0]))
        STOP(input,
             _("%s expands to more than %d times its size, past the limit for compressed data; "
               "if you trust it, unpack it first"),
             input->name, input->most_expansion);
}

/* False if nothing can be done until the layer below has more. */
static bool decode_more(struct input *input, struct layer *layer)
{
    struct layer *below = layer - 1;
    const char *codec = decoder_name(layer->decoder);
    const uint64_t before = layer_offset(below) + layer_size(layer);
    struct span source = unread(below);

    const enum decoding result = decoder_run(layer->decoder, &source, &layer->bytes, CHUNK_BYTES);
    below->start = below->bytes.length - source.length;
    const unsigned long long offset = layer_offset(below);
    check_expansion(input, layer);
    if (result == DECODING_DAMAGED) {
        STOP(input, _("%s: the %s data is damaged near offset %llu"), input->name, codec, offset);
    } else if (result == DECODING_TOO_LARGE) {
        STOP(input,
             _("%s: the %s data needs more memory than the limit of %d MiB; unpack it first"),
             input->name, codec, 1 << (LIMIT_DECODER_MEMORY_LOG2 - 20));
    } else if (result == DECODING_TRAILER) {
        notes_add(input->notes, NOTE_SKIPPED_RECORDS,
                  _("%s: what follows the %s data at offset %llu is left out"), input->name, codec,
                  offset);
        layer->ended = true;
    } else if (offset + layer_size(layer) == before) {
        layer->ended = below->ended;
        if (layer->ended && result == DECODING_PARTIAL) {
            notes_add(input->notes, NOTE_CUT_SHORT,
                      _("%s: the %s data is cut short at offset %llu"), input->name, codec, offset);
            input->cut_short = true;
        }
        return layer->ended;
    }
    return true;
}

/* Adds to the top layer, reading only once the decoders have run dry. False at the end. */
static bool fill(struct input *input)
{
    const uint64_t before = layer_size(input->top);
    struct layer *layer = input->top;

    while (!input->failed && !input->top->ended && layer_size(input->top) == before) {
        drop_passed(layer);
        if (!layer->decoder) {
            (input->relay.origin ? relay_more : read_more)(input, layer);
            layer = input->top;
        } else {
            layer = decode_more(input, layer) ? input->top : layer - 1;
        }
    }
    return !input->failed && layer_size(input->top) > before;
}

static struct span gather(struct input *input, size_t wanted)
{
    while (unread(input->top).length < wanted && fill(input))
        continue;
    return input->failed ? span_of("") : unread(input->top);
}

static void unwrap(struct input *input)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    struct decoder *decoder;

    input->unwrapped = true;
    while (input->top < input->layers + MAX_LAYERS - 1 &&
           (decoder = decoder_for(gather(input, DECODER_MAGIC_BYTES))))
        (++input->top)->decoder = decoder;
    if ((decoder = decoder_for(gather(input, DECODER_MAGIC_BYTES))))
        STOP(input, _("%s is packed more often than the limit of %d times; unpack it first"),
             input->name, MAX_LAYERS - 1);
    decoder_free(decoder);
    if (span_starts_with(gather(input, strlen(byte_order_mark)), byte_order_mark))
        input_consume(input, strlen(byte_order_mark));
}

struct input *input_new(int descriptor, struct span bytes, const char *name,
                        const struct import_options *options, struct notes *notes)
{
    struct input *input = memory_zeroed(1, sizeof *input);
    struct stat status;

    input->name = name;
    input->options = options;
    input->notes = notes;
    input->free_expansion = LIMIT_EXPANDED_BYTES;
    input->most_expansion = LIMIT_EXPANSION;
    input->progress.descriptor = descriptor;
    if (descriptor >= 0 && fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode))
        input->progress.size = (uint64_t)status.st_size;
    input->top = input->layers;
    input->top->ended = descriptor < 0;
    buffer_add(&input->top->bytes, bytes);
    return input;
}

struct input *input_new_relay(struct input_relay relay)
{
    const struct input *origin = relay.origin;
    struct input *input = input_new(-1, span_of(""), origin->name, origin->options, origin->notes);

    input->relay = relay;
    input->progress.descriptor = origin->progress.descriptor;
    input->unwrapped = true;
    input->top->ended = false;
    input->top->passed = input_offset(origin);
    return input;
}

void input_end_relay(struct input *input)
{
    struct input *origin = input->relay.origin;

    origin->lines_with_text = input->lines_with_text;
    origin->failed = input->failed;
    origin->error = input->error;
    input_free(input);
}

bool input_is_packed(const struct input *input)
{
    return input->top != input->layers;
}

void input_free(struct input *input)
{
    for (struct layer *layer = input->layers; layer <= input->top; layer++) {
        decoder_free(layer->decoder);
        buffer_free(&layer->bytes);
    }
    free(input);
}

struct span input_peek(struct input *input, size_t wanted)
{
    if (!input->unwrapped)
        unwrap(input);
    return gather(input, wanted);
}

void input_unpack_whole(struct input *input)
{
    const uint64_t size = input->progress.size;
    const int descriptor = input->progress.descriptor;
    struct layer *layer = input->top;
    struct buffer packed = {0}, whole = {0};

    if (layer != input->layers + 1 || layer->ended || !decoder_can_run_whole(layer->decoder) ||
        size == 0 || size > MOST_AT_ONCE || !is_read_from_start(input))
        return;
    if (pread(descriptor, buffer_reserve(&packed, size), size, 0) == (ssize_t)size &&
        decoder_run_whole((struct span){packed.data, size}, &whole,
                          MIN(LIKELY_EXPANSION * size, MOST_AT_ONCE)) &&
        whole.length >= layer_offset(layer)) {
        buffer_free(&layer->bytes);
        *layer = (struct layer){layer->decoder, whole, layer_offset(layer), .ended = true};
        whole = (struct buffer){0};
        input->progress.done = size;
    }
    buffer_free(&whole);
    buffer_free(&packed);
}

bool input_is_whole(const struct input *input)
{
    return input->top->ended;
}

void input_allow_expansion(struct input *input, uint64_t bytes)
{
    input = input->relay.origin ? input->relay.origin : input;
    if (bytes > input->free_expansion)
        input->free_expansion = bytes;
}

void input_allow_any_gzip(struct input *input)
{
    enum { BEST_OF_DEFLATE = 1032 };

    (input->relay.origin ? input->relay.origin : input)->most_expansion = BEST_OF_DEFLATE;
}

void input_consume(struct input *input, size_t count)
{
    input->top->start += count;
}

/* Buffers a whole line. Gives its length, which is all that is left if it has no ending. */
static size_t gather_line(struct input *input)
{
    size_t searched = 0;

    for (struct span held = input_peek(input, 1);
         held.length > searched && searched <= LIMIT_LINE_BYTES;
         held = gather(input, searched + 1)) {
        const char *end = memchr(held.data + searched, '\n', held.length - searched);
        if (end)
            return (size_t)(end - held.data);
        searched = held.length;
    }
    return searched;
}

bool input_refuse_carriage_returns(struct input *input)
{
    const struct span text = span_trim(unread(input->top));

    if (!span_find(text, "\r") || span_find(text, "\n") || memchr(text.data, '\0', text.length))
        return false;
    STOP(input, _("%s: lines end in a carriage return alone; change them to line feeds"),
         input->name);
    return true;
}

bool input_line(struct input *input, struct span *line)
{
    struct span held = unread(input->top);
    const char *end = memchr(held.data, '\n', held.length);
    const size_t length = end ? (size_t)(end - held.data) : gather_line(input);

    if (length > LIMIT_LINE_BYTES)
        STOP(input, _("%s:%llu: the line is longer than the limit of %d MiB"), input->name,
             (unsigned long long)input->line_number + 1, LIMIT_LINE_BYTES >> 20);
    held = unread(input->top);
    const bool open = length == held.length;
    if (open && input->line_number == 0)
        input_refuse_carriage_returns(input);
    if (input->failed || (open && (length == 0 || input->cut_short)))
        return false;
    input_consume(input, open ? length : length + 1);
    input->line_is_open = open;
    *line = span_trim_end(span_head(held, length));
    input_count_line(input, *line);
    return true;
}

void input_count_line(struct input *input, struct span line)
{
    input->line_number++;
    input->lines_with_text += line.length > 0;
}

/* The buffer that holds the records is handed over, so that only what follows them is copied. */
bool input_take_records(struct input *input, size_t (*whole_records)(struct span),
                        struct buffer *out)
{
    struct span held = input_peek(input, 1);
    size_t length;

    while ((length = whole_records(span_head(held, LIMIT_LINE_BYTES + 1))) == 0) {
        /* A long record is searched again each time, so a file's bytes at hand grow by a share. */
        const size_t had = held.length,
                     more = input->progress.size || had > CHUNK_BYTES ? had / 4 : 0;
        if (had > LIMIT_LINE_BYTES ||
            (held = gather(input, MIN(had + more, LIMIT_LINE_BYTES) + 1)).length <= had)
            return false;
    }
    drop_passed(input->top);

    struct buffer rest = *out;
    buffer_clear(&rest);
    buffer_add(&rest, span_skip(unread(input->top), length));
    *out = input->top->bytes;
    buffer_resize(out, length);
    input->top->bytes = rest;
    input->top->passed += length;
    return true;
}

void input_share(struct input *input)
{
    input->shared_notes = input->notes;
    input->notes = &input->own_notes;
}

bool input_report_progress(const struct input *input, uint64_t file_offset)
{
    return input->progress.size == 0 || call_before_read(input, file_offset);
}

void input_unshare(struct input *input, bool is_abandoned)
{
    input->notes = input->shared_notes;
    input->shared_notes = NULL;
    notes_merge(input->notes, &input->own_notes);
    notes_clear(&input->own_notes);
    input->failed |= is_abandoned;
}

uint64_t input_file_offset(const struct input *input)
{
    return input->progress.done;
}

uint64_t input_file_size(const struct input *input)
{
    return input->progress.size;
}

bool input_line_is_open(const struct input *input)
{
    return input->line_is_open;
}

bool input_wait(const struct input *input, int milliseconds)
{
    for (const struct layer *layer = input->layers; layer < input->top; layer++)
        if (unread(layer).length > 0)
            return true;
    return input->layers[0].ended || readable(input->progress.descriptor, milliseconds);
}

bool input_is_plain_file(const struct input *input)
{
    return input->top == input->layers && input->progress.size > 0 && is_read_from_start(input);
}

int input_descriptor(const struct input *input)
{
    return input->progress.descriptor;
}

uint64_t input_line_number(const struct input *input)
{
    return input->line_number;
}

uint64_t input_lines_with_text(const struct input *input)
{
    return input->lines_with_text;
}

uint64_t input_offset(const struct input *input)
{
    return layer_offset(input->top);
}

const char *input_name(const struct input *input)
{
    return input->name;
}

bool input_failed(const struct input *input)
{
    return input->failed;
}

const struct error *input_error(const struct input *input)
{
    return &input->error;
}
