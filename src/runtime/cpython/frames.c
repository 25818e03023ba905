#include "runtime/cpython/frames.h"

#include "base/hash.h"

#include <sys/param.h>

enum {
    PAGE = 4096,
    USUAL_CHUNK = 16 << 10,
    MAX_CHUNK_BYTES = PYTHON_MAX_CHUNKS * USUAL_CHUNK, /* of all chunks together */
    CHUNK_MARGIN = 512, /* a running thread may have pushed frames since its top was read */
    MAX_READS = 1024,   /* for frames outside the chunks */
    MAX_ATTEMPTS = 4,
    FINGERPRINTED_FRAMES = 3,
    FINGERPRINTED_NAME = 64,
};

/* The bytes of the chunks follow it, and then the frames. */
struct head {
    uint64_t current, top;
    uint32_t is_cut, chunk_count;
    struct remote_range chunks[PYTHON_MAX_CHUNKS];
};

/* Frames */

static size_t header_size(const struct python_layout *layout)
{
    return (size_t)(layout->at[FRAME_LOCALS] ? layout->at[FRAME_LOCALS]
                                             : layout->at[FRAME_STATE] + 1);
}

static int8_t copied_byte(const struct python_layout *layout, struct span copy,
                          enum python_field field)
{
    return (int8_t)peek_copy(copy, (uint64_t)layout->at[field], 1);
}

static void decode_heap_frame(const struct python_layout *layout, struct span header,
                              struct python_frame *frame)
{
    const int32_t index = python_copied_int(layout, header, FRAME_INSTRUCTION);

    frame->instruction = (uint64_t)MAX(index, 0) * (layout->build.minor == 9 ? 1 : 2);
    frame->globals = python_copied_word(layout, header, FRAME_GLOBALS);
    frame->is_entry = true;
    frame->is_executing = copied_byte(layout, header, FRAME_STATE) == layout->at[EXECUTING_STATE];
}

static void decode_stack_frame(const struct python_layout *layout, struct span header,
                               struct python_frame *frame)
{
    const int8_t owner = copied_byte(layout, header, FRAME_OWNER);

    frame->instruction = python_copied_word(layout, header, FRAME_INSTRUCTION);
    if (layout->at[FRAME_BYTECODE_INDEX])
        frame->bytecode_index = (uint32_t)python_copied_int(layout, header, FRAME_BYTECODE_INDEX);
    if (owner == layout->at[OWNER_GENERATOR])
        frame->owner = OWNED_BY_GENERATOR;
    else if (layout->at[OWNER_EVALUATOR] && owner == layout->at[OWNER_EVALUATOR])
        frame->owner = OWNED_BY_EVALUATOR;
    frame->is_entry = layout->at[FRAME_IS_ENTRY] && copied_byte(layout, header, FRAME_IS_ENTRY);
    frame->is_executing =
        layout->at[FRAME_STATE] &&
        python_copied_int(layout, header, FRAME_STATE) == layout->at[EXECUTING_STATE];
}

/* `bytes` are those from `start` on. */
static bool decode(const struct python_layout *layout, uint64_t start, struct span bytes,
                   uint64_t address, struct python_frame *frame)
{
    const struct span header = span_skip(bytes, address - start);

    if (address % PYTHON_WORD != 0 || header.length < header_size(layout))
        return false;
    memset(frame, 0, sizeof *frame); /* its padding is sent too */
    frame->address = address;
    frame->previous = python_copied_word(layout, header, FRAME_PREVIOUS);
    frame->code = python_copied_word(layout, header, FRAME_CODE) & ~(uint64_t)PYTHON_TAGS;
    if (layout->at[THREAD_CHUNK])
        decode_stack_frame(layout, header, frame);
    else
        decode_heap_frame(layout, header, frame);
    return true;
}

bool python_frame_in_copy(const struct python_layout *layout, const struct python_copy *copy,
                          uint64_t address, struct python_frame *frame)
{
    for (uint32_t i = 0; i < copy->chunk_count; i++)
        if (decode(layout, copy->chunks[i].address, copy->chunks[i].bytes, address, frame))
            return true;
    return false;
}

bool python_frame_read(const struct python_layout *layout, const struct remote *remote,
                       uint64_t address, struct python_frame *frame)
{
    char bytes[PYTHON_MAX_HEADER];
    const struct span header = {bytes, remote_copy(remote, address, bytes, header_size(layout))};

    return decode(layout, address, header, address, frame);
}

uint32_t python_fingerprint(const struct python_layout *layout, const struct remote *remote,
                            uint64_t code)
{
    char bytes[PYTHON_MAX_HEADER];
    struct span copy = {bytes, remote_copy(remote, code, bytes, sizeof bytes)};
    const uint64_t name = python_copied_word(layout, copy, CODE_NAME);
    const uint64_t words[] = {name, python_copied_word(layout, copy, CODE_FILE),
                              python_copied_word(layout, copy, CODE_LINES),
                              (uint32_t)python_copied_int(layout, copy, CODE_FIRST_LINE)};

    copy.length = remote_copy(remote, name, bytes, sizeof bytes);

    const struct span text =
        span_head(span_skip(copy, (size_t)layout->at[STRING_ASCII_DATA]),
                  MIN(python_copied_word(layout, copy, STRING_LENGTH), FINGERPRINTED_NAME));
    return (hash_bytes(words, sizeof words) ^ hash_bytes(text.data, text.length)) | 1;
}

/* The copy */

bool python_copy_parse(struct python_copy *copy, struct span bytes)
{
    struct head head;

    if (bytes.length < sizeof head)
        return false;
    memcpy(&head, bytes.data, sizeof head);
    *copy = (struct python_copy){head.current, head.top, head.is_cut,
                                 .frames = span_skip(bytes, sizeof head),
                                 .chunk_count = head.chunk_count};
    for (uint32_t i = 0; i < head.chunk_count; i++) {
        copy->chunks[i] = (struct python_chunk){head.chunks[i].address,
                                                span_head(copy->frames, head.chunks[i].size)};
        copy->frames = span_skip(copy->frames, head.chunks[i].size);
    }
    return true;
}

struct python_frame python_copy_frame(const struct python_copy *copy, uint32_t depth)
{
    struct python_frame frame;

    memcpy(&frame, copy->frames.data + depth * sizeof frame, sizeof frame);
    return frame;
}

bool python_copy_holds(const struct python_copy *copy, uint64_t address)
{
    for (uint32_t i = 0; i < copy->chunk_count; i++)
        if (address - copy->chunks[i].address < copy->chunks[i].bytes.length)
            return true;
    return false;
}

uint64_t python_chunk_start(const struct python_layout *layout, const struct python_chunk *chunk)
{
    const bool is_oldest = python_copied_word(layout, chunk->bytes, CHUNK_PREVIOUS) == 0;

    return python_field_address(layout, chunk->address, CHUNK_DATA) + (is_oldest ? PYTHON_WORD : 0);
}

/* Capturing */

struct capture {
    const struct python_layout *layout;
    const struct remote *remote;
    struct buffer *bytes;
    bool wants_fingerprints;
    struct head head;
};

static uint64_t current_frame(const struct capture *capture, struct span state)
{
    const struct python_layout *layout = capture->layout;

    if (layout->at[THREAD_FRAME])
        return python_copied_word(layout, state, THREAD_FRAME);

    const uint64_t cframe = python_copied_word(layout, state, THREAD_CFRAME);
    return peek_word(capture->remote, python_field_address(layout, cframe, CFRAME_FRAME));
}

/* Keeps what is a chunk's own of the bytes that were just read. Returns the chunk before it. */
static uint64_t keep_chunk(struct capture *capture, uint64_t address, struct span chunk)
{
    const size_t size = MIN(chunk.length, python_copied_word(capture->layout, chunk, CHUNK_SIZE));
    const uint64_t previous = python_copied_word(capture->layout, chunk, CHUNK_PREVIOUS);

    memmove(capture->bytes->data + capture->bytes->length, chunk.data, size);
    buffer_resize(capture->bytes, capture->bytes->length + size);
    capture->head.chunks[capture->head.chunk_count++] = (struct remote_range){address, size};
    return previous;
}

/* These change only when the newest is given up. False if one has gone. */
static bool copy_older_chunks(struct capture *capture, uint64_t address)
{
    const struct python_layout *layout = capture->layout;
    uint64_t room = MAX_CHUNK_BYTES;

    while (address != 0) {
        const uint64_t words =
            peek_word(capture->remote, python_field_address(layout, address, CHUNK_TOP));
        const uint64_t size = (uint64_t)layout->at[CHUNK_DATA] + words * PYTHON_WORD;

        if (capture->head.chunk_count == PYTHON_MAX_CHUNKS || words > room || size > room) {
            capture->head.is_cut = true;
            break;
        }

        char *bytes = buffer_reserve(capture->bytes, size);
        if (!remote_read(capture->remote, address, bytes, size))
            return false;
        address = keep_chunk(capture, address, (struct span){bytes, size});
        room -= size;
    }
    return true;
}

/* The thread may be running, so its state is read again in one call with the newest chunk. */
static bool copy_chunks(struct capture *capture, uint64_t state_address, struct span state)
{
    const struct python_layout *layout = capture->layout;
    const uint64_t chunk = python_copied_word(layout, state, THREAD_CHUNK);
    const uint64_t used = python_copied_word(layout, state, THREAD_CHUNK_TOP) - chunk;
    const struct remote_range ranges[] = {
        {state_address, state.length},
        {chunk, used < MAX_CHUNK_BYTES ? used + CHUNK_MARGIN : USUAL_CHUNK},
    };
    char *bytes = buffer_reserve(capture->bytes, ranges[0].size + ranges[1].size);
    const struct span both = {bytes, remote_gather(capture->remote, ranges, 2, bytes)};

    capture->head.current = current_frame(capture, both);
    capture->head.top = python_copied_word(layout, both, THREAD_CHUNK_TOP);
    if (chunk == 0)
        return true;
    return both.length > state.length &&
           copy_older_chunks(capture, keep_chunk(capture, chunk, span_skip(both, state.length)));
}

/*
 * Follows the chain outwards. Frames outside the chunks are often neighbours, so they are read by
 * the page. False if a frame on the heap returned meanwhile, and so lost its caller.
 */
static bool copy_chain(struct capture *capture, size_t start)
{
    const struct python_layout *layout = capture->layout;
    char page[PAGE + PYTHON_MAX_HEADER];
    struct span window = {page, 0};
    uint64_t window_start = 0, address = capture->head.current;
    ARRAY(struct python_frame) frames = {0};
    struct python_copy copy = {0};
    struct python_frame frame;
    bool is_sound = true;

    memcpy(capture->bytes->data + start, &capture->head, sizeof capture->head);
    python_copy_parse(&copy, span_skip(buffer_span(capture->bytes), start));
    for (uint32_t reads = 0; address != 0; address = frame.previous) {
        if (frames.count == PYTHON_MAX_FRAMES || reads == MAX_READS) {
            capture->head.is_cut = true;
            break;
        }
        if (!python_frame_in_copy(layout, &copy, address, &frame) &&
            !decode(layout, window_start, window, address, &frame)) {
            window_start = address - address % PAGE;
            window.length = remote_copy(capture->remote, window_start, page,
                                        MAX(PAGE, address % PAGE + header_size(layout)));
            reads++;
            if (!decode(layout, window_start, window, address, &frame))
                break;
        }
        if (!layout->at[THREAD_CHUNK] && (frames.count > 0 || frame.previous == 0))
            is_sound = is_sound && frame.is_executing;
        if (frames.count > 0 && frames.items[frames.count / 2].address == address) {
            frames.count = 0; /* the chain is a ring */
            break;
        }
        if (capture->wants_fingerprints && frames.count < FINGERPRINTED_FRAMES &&
            frame.owner != OWNED_BY_EVALUATOR)
            frame.fingerprint = python_fingerprint(layout, capture->remote, frame.code);
        ARRAY_PUSH(&frames, frame);
    }
    if (frames.count > 0)
        buffer_add(capture->bytes,
                   (struct span){(char *)frames.items, frames.count * sizeof frame});
    ARRAY_FREE(&frames);
    return is_sound;
}

/* False if the thread's running has left nothing that could be mended. */
static bool attempt(const struct python_request *request, const struct remote *remote,
                    struct buffer *bytes)
{
    const struct python_layout *layout = &request->layout;
    struct capture capture = {layout, remote, bytes,
                              .wants_fingerprints = request->wants_fingerprints};
    const size_t start = bytes->length;
    const size_t size =
        (size_t)MAX(layout->at[THREAD_PTHREAD], layout->at[THREAD_CHUNK_TOP]) + PYTHON_WORD;
    char room[PYTHON_MAX_HEADER];
    const struct span state = {room,
                               remote_copy(remote, request->state, room, MIN(size, sizeof room))};

    if (python_copied_word(layout, state, THREAD_PTHREAD) != request->pthread)
        return true;
    buffer_add(bytes, (struct span){(char *)&capture.head, sizeof capture.head});
    if (!layout->at[THREAD_CHUNK])
        capture.head.current = current_frame(&capture, state);
    else if (!copy_chunks(&capture, request->state, state))
        return false;
    if (!copy_chain(&capture, start))
        return false;
    memcpy(bytes->data + start, &capture.head, sizeof capture.head);
    return true;
}

void python_capture(const struct python_request *request, const struct remote *remote,
                    struct buffer *bytes)
{
    const size_t start = bytes->length;

    for (unsigned count = 0; count < MAX_ATTEMPTS && !attempt(request, remote, bytes); count++)
        buffer_resize(bytes, start);
}
