#include "runtime/cpython/frames.h"

#include "base/hash.h"

#include <sys/param.h>

enum {
    PAGE = 4096,
    USUAL_CHUNK = 16 << 10,
    MAX_CHUNK_BYTES = PYTHON_MAX_CHUNKS * USUAL_CHUNK, /* of all chunks together */
    CHUNK_GROWTH = 2048, /* that is allowed for since the request was made */
    CHUNK_MARGIN = 512,  /* a running thread pushes frames even while it is read */
    MAX_READS = 1024,    /* for frames outside the chunks */
    MAX_ATTEMPTS = 4,
    FINGERPRINTED_FRAMES = 2,
    FINGERPRINTED_NAME = 64,
};

/* The bytes of the chunks follow it, and then the frames. */
struct head {
    uint64_t current, top, cframe;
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
    *copy = (struct python_copy){head.current,
                                 head.top,
                                 head.cframe,
                                 head.is_cut,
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

void python_copy_hints(const struct python_copy *copy, struct python_hints *hints)
{
    hints->count = 0;
    for (uint32_t i = 0; i < python_copy_depth(copy) && hints->count < PYTHON_MAX_HINTS; i++) {
        const uint64_t address = python_copy_frame(copy, i).address;

        if (!python_copy_holds(copy, address))
            hints->frames[hints->count++] = address;
    }
}

uint64_t python_chunk_start(const struct python_layout *layout, const struct python_chunk *chunk)
{
    const bool is_oldest = python_copied_word(layout, chunk->bytes, CHUNK_PREVIOUS) == 0;

    return python_field_address(layout, chunk->address, CHUNK_DATA) + (is_oldest ? PYTHON_WORD : 0);
}

/* Capturing */

struct capture {
    const struct python_request *request;
    const struct python_layout *layout;
    const struct remote *remote;
    struct python_thread thread; /* as it was last seen */
    struct head head;
    struct buffer *bytes;

    /* What the first read got, in this order. Each may be cut short. */
    struct buffer room;
    struct span state, cframe, chunk, hinted;

    uint32_t reads, next_hint;
    uint64_t page_start;
    struct span page;
    char page_room[PAGE + PYTHON_MAX_HEADER];
};

struct python_thread python_thread_decode(const struct python_layout *layout, uint64_t address,
                                          struct span state)
{
    struct python_thread thread = {address, python_copied_word(layout, state, THREAD_INTERPRETER),
                                   .pthread = python_copied_word(layout, state, THREAD_PTHREAD)};

    if (layout->at[THREAD_CFRAME])
        thread.cframe = python_copied_word(layout, state, THREAD_CFRAME);
    if (layout->at[THREAD_CHUNK]) {
        thread.chunk = python_copied_word(layout, state, THREAD_CHUNK);
        thread.top = python_copied_word(layout, state, THREAD_CHUNK_TOP);
    }
    return thread;
}

/* Reads, as nearly at one moment as can be, all that is expected to be needed. */
static void read_expected(struct capture *capture)
{
    enum { STATE, CFRAME, CHUNK, FIRST_HINT };
    const struct python_layout *layout = capture->layout;
    const struct python_thread *thread = &capture->thread;
    const struct python_hints *hints = &capture->request->hints;
    const uint64_t used = MIN(thread->top - thread->chunk, MAX_CHUNK_BYTES);
    struct remote_range ranges[FIRST_HINT + PYTHON_MAX_HINTS] = {
        [STATE] = {thread->state,
                   (size_t)MAX(layout->at[THREAD_PTHREAD], layout->at[THREAD_CHUNK_TOP]) +
                       PYTHON_WORD},
        [CFRAME] = {thread->cframe,
                    thread->cframe ? (size_t)layout->at[CFRAME_FRAME] + PYTHON_WORD : 0},
        [CHUNK] = {thread->chunk,
                   MIN(used + CHUNK_GROWTH, howmany(used, USUAL_CHUNK) * USUAL_CHUNK)},
    };

    for (size_t i = 0; i < hints->count; i++)
        ranges[FIRST_HINT + i] = (struct remote_range){hints->frames[i], header_size(layout)};

    char *room =
        buffer_reserve(&capture->room, ranges[STATE].size + ranges[CFRAME].size +
                                           ranges[CHUNK].size + hints->count * header_size(layout));
    capture->hinted = (struct span){
        room, remote_gather(capture->remote, ranges, FIRST_HINT + hints->count, room)};
    capture->state = span_take_head(&capture->hinted, ranges[STATE].size);
    capture->cframe = span_take_head(&capture->hinted, ranges[CFRAME].size);
    capture->chunk = span_take_head(&capture->hinted, ranges[CHUNK].size);
}

static uint64_t current_frame(const struct capture *capture, uint64_t expected_cframe)
{
    const struct python_layout *layout = capture->layout;
    const uint64_t cframe = capture->thread.cframe;

    if (layout->at[THREAD_FRAME])
        return python_copied_word(layout, capture->state, THREAD_FRAME);
    if (cframe == expected_cframe)
        return python_copied_word(layout, capture->cframe, CFRAME_FRAME);
    return peek_word(capture->remote, python_field_address(layout, cframe, CFRAME_FRAME));
}

/* The older chunks change only when the newest is given up. False if one has gone. */
static bool copy_chunks(struct capture *capture, uint64_t start_of_newest)
{
    const struct python_layout *layout = capture->layout;
    struct head *head = &capture->head;
    const struct span newest =
        span_head(capture->chunk, MIN(head->top - start_of_newest, MAX_CHUNK_BYTES) + CHUNK_MARGIN);
    uint64_t address = python_copied_word(layout, newest, CHUNK_PREVIOUS);
    uint64_t room = MAX_CHUNK_BYTES;

    buffer_add(capture->bytes, newest);
    head->chunks[head->chunk_count++] = (struct remote_range){start_of_newest, newest.length};
    while (address != 0) {
        const uint64_t words =
            peek_word(capture->remote, python_field_address(layout, address, CHUNK_TOP));
        const uint64_t size = (uint64_t)layout->at[CHUNK_DATA] + words * PYTHON_WORD;
        const size_t start = capture->bytes->length;

        if (head->chunk_count == PYTHON_MAX_CHUNKS || words > room || size > room) {
            head->is_cut = true;
            break;
        }
        if (!peek_bytes(capture->remote, address, size, capture->bytes))
            return false;
        head->chunks[head->chunk_count++] = (struct remote_range){address, size};
        address = python_copied_word(layout, span_skip(buffer_span(capture->bytes), start),
                                     CHUNK_PREVIOUS);
        room -= size;
    }
    return true;
}

/* Frames that no hint foretold are often neighbours, so they are read by the page. */
static bool find_outside(struct capture *capture, uint64_t address, struct python_frame *frame)
{
    const struct python_layout *layout = capture->layout;
    const struct python_hints *hints = &capture->request->hints;

    for (uint32_t i = 0; i < hints->count; i++) {
        const uint32_t hint = (capture->next_hint + i) % (uint32_t)hints->count;

        if (hints->frames[hint] == address &&
            decode(layout, address, span_skip(capture->hinted, hint * header_size(layout)), address,
                   frame)) {
            capture->next_hint = hint + 1;
            return true;
        }
    }
    if (decode(layout, capture->page_start, capture->page, address, frame))
        return true;
    capture->reads++;
    capture->page_start = address - address % PAGE;
    capture->page = (struct span){
        capture->page_room, remote_copy(capture->remote, capture->page_start, capture->page_room,
                                        MAX(PAGE, address % PAGE + header_size(layout)))};
    return decode(layout, capture->page_start, capture->page, address, frame);
}

/* Follows the chain outwards. False if a frame on the heap has returned, and so lost its caller. */
static bool copy_chain(struct capture *capture, size_t start)
{
    const struct python_layout *layout = capture->layout;
    ARRAY(struct python_frame) frames = {0};
    struct python_copy copy = {0};
    struct python_frame frame;
    bool is_sound = true;

    memcpy(capture->bytes->data + start, &capture->head, sizeof capture->head);
    python_copy_parse(&copy, span_skip(buffer_span(capture->bytes), start));
    for (uint64_t address = capture->head.current; address != 0; address = frame.previous) {
        if (frames.count == PYTHON_MAX_FRAMES || capture->reads == MAX_READS) {
            capture->head.is_cut = true;
            break;
        }
        if (!python_frame_in_copy(layout, &copy, address, &frame) &&
            !find_outside(capture, address, &frame))
            break;
        if (frames.count > 0 && frames.items[frames.count / 2].address == address) {
            frames.count = 0; /* the chain is a ring */
            break;
        }
        if (!layout->at[THREAD_CHUNK] && (frames.count > 0 || frame.previous == 0))
            is_sound = is_sound && frame.is_executing;
        if (frames.count < FINGERPRINTED_FRAMES && frame.owner != OWNED_BY_EVALUATOR)
            frame.fingerprint = python_fingerprint(layout, capture->remote, frame.code);
        ARRAY_PUSH(&frames, frame);
    }
    if (frames.count > 0)
        buffer_add(capture->bytes,
                   (struct span){(char *)frames.items, frames.count * sizeof frame});
    ARRAY_FREE(&frames);
    return is_sound;
}

/*
 * False if the thread has moved too far for what was read to be of use. One that has moved once
 * more is running, and then the outer part of its stack is better than a later, calmer one.
 */
static bool attempt(struct capture *capture, bool is_first)
{
    const struct python_thread expected = capture->thread;
    const struct python_thread *thread = &capture->thread;
    const size_t start = capture->bytes->length;

    read_expected(capture);
    capture->thread = python_thread_decode(capture->layout, expected.state, capture->state);
    if (thread->pthread != expected.pthread)
        return true;
    if ((is_first || python_copied_word(capture->layout, capture->chunk, CHUNK_SIZE) == 0) &&
        (thread->chunk != expected.chunk || thread->top - thread->chunk > capture->chunk.length))
        return false;
    capture->head = (struct head){current_frame(capture, expected.cframe), .top = thread->top,
                                  .cframe = thread->cframe};
    capture->page.length = 0;
    buffer_add(capture->bytes, (struct span){(char *)&capture->head, sizeof capture->head});
    if ((expected.chunk != 0 && !copy_chunks(capture, expected.chunk)) ||
        !copy_chain(capture, start))
        return false;
    memcpy(capture->bytes->data + start, &capture->head, sizeof capture->head);
    return true;
}

void python_capture(const struct python_request *request, const struct remote *remote,
                    struct buffer *bytes)
{
    struct capture capture = {request, &request->layout, remote, request->thread, .bytes = bytes};
    const size_t start = bytes->length;

    for (unsigned count = 1; !attempt(&capture, count == 1); count++) {
        buffer_resize(bytes, start);
        if (count == MAX_ATTEMPTS) {
            buffer_add(bytes, (struct span){(char *)&(struct head){0}, sizeof(struct head)});
            break;
        }
    }
    buffer_free(&capture.room);
}
