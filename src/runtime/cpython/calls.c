#include "runtime/cpython/calls.h"

struct reading {
    struct python_calls *calls;
    struct python_codes *codes;
    const struct python_layout *layout;
    const struct python_copy *copy;
    struct map depth_of_frame; /* of those in the copied chain that lie outside the chunks */
};

bool python_call_is_shown(const struct python_call *call)
{
    const struct python_code *code = call->position.code;

    if (call->frame.owner != OWNED_BY_THREAD || !code)
        return call->frame.owner != OWNED_BY_EVALUATOR;
    return call->position.offset >= (int64_t)code->first_traceable;
}

/* False unless the frame makes sense. */
static bool make_call(struct reading *reading, const struct python_frame *frame,
                      struct python_call *call)
{
    *call = (struct python_call){.frame = *frame};
    return frame->owner == OWNED_BY_EVALUATOR ||
           python_codes_locate(reading->codes, frame, &call->position);
}

/* The chain of a thread that stood still */

/* 3.11 shows a leftover as the current frame for a few instructions of each evaluator call. */
static bool is_chain_sound(const struct reading *reading)
{
    const struct python_copy *copy = reading->copy;
    const uint32_t depth = python_copy_depth(copy);

    if (copy->chunk_count == 0 || copy->current == 0)
        return true;
    if (copy->current - copy->chunks[0].address < copy->chunks[0].bytes.length &&
        copy->current >= copy->top)
        return false;
    if (copy->is_cut)
        return true;

    const uint64_t oldest =
        python_chunk_start(reading->layout, &copy->chunks[copy->chunk_count - 1]);
    for (uint32_t i = depth; i-- > 0;)
        if (python_copy_frame(copy, i).address == oldest)
            return true;
    return oldest == copy->top;
}

static void follow_chain(struct reading *reading)
{
    struct python_calls *calls = reading->calls;
    uint64_t caller = 0;

    for (uint32_t i = python_copy_depth(reading->copy); i-- > 0;) {
        const struct python_frame frame = python_copy_frame(reading->copy, i);
        struct python_call call;

        if (!make_call(reading, &frame, &call) && calls->is_exact)
            calls->is_damaged = true;
        if (call.position.code && caller && calls->is_exact)
            *map_slot(&call.position.code->callers, caller) = 0;
        if (call.position.code)
            caller = frame.code;
        ARRAY_PUSH(calls, call);
    }
    calls->is_whole = calls->count == 0 || calls->items[0].frame.previous == 0;
}

/* The chunks of a running thread */

/* A generator's frame or an entry frame, as the capture saw it or else as it is now. */
static bool read_outside(struct reading *reading, uint64_t address, struct python_call *call)
{
    const uint32_t depth = map_get(&reading->depth_of_frame, address);
    struct python_frame frame;

    if (depth != NO_INDEX)
        frame = python_copy_frame(reading->copy, depth);
    else if (address == 0 || python_copy_holds(reading->copy, address) ||
             !python_frame_read(reading->layout, reading->codes->heap->remote, address, &frame))
        return false;
    return frame.owner != OWNED_BY_THREAD && make_call(reading, &frame, call);
}

static void reverse_from(struct python_calls *calls, uint32_t first)
{
    for (uint32_t last = calls->count; first + 1 < last; first++, last--) {
        const struct python_call call = calls->items[first];

        calls->items[first] = calls->items[last - 1];
        calls->items[last - 1] = call;
    }
}

static struct python_code *first_code_from(const struct python_calls *calls, uint32_t first)
{
    for (uint32_t i = first; i < calls->count; i++)
        if (calls->items[i].position.code)
            return calls->items[i].position.code;
    return NULL;
}

/*
 * Adds a call, and those outside the chunks that lie between the last call and it. They were read
 * a moment after the chunks, and a generator that has yielded since no longer knows its caller.
 * Such a gap is closed only between two functions that have been seen to call each other.
 */
static bool add_linked(struct reading *reading, struct python_call call)
{
    struct python_calls *calls = reading->calls;
    const uint32_t first = calls->count;
    const struct python_frame caller = first ? ARRAY_LAST(calls).frame : (struct python_frame){0};
    bool is_linked;

    do {
        ARRAY_PUSH(calls, call);
        is_linked = call.frame.previous == caller.address || (first == 0 && !calls->is_whole);
    } while (!is_linked && calls->count < PYTHON_MAX_FRAMES &&
             read_outside(reading, call.frame.previous, &call));
    reverse_from(calls, first);

    struct python_code *callee = first_code_from(calls, first);
    if (callee && is_linked)
        *map_slot(&callee->callers, caller.code) = 0;
    if (callee && map_get(&callee->callers, caller.code) != NO_INDEX)
        return true;
    calls->count = first;
    return false;
}

/* Only a frame that is not executing can have called another in the same evaluator. */
static bool is_left_over(const struct python_calls *calls, const struct python_frame *frame)
{
    return calls->count > 0 && ARRAY_LAST(calls).frame.is_executing &&
           frame->previous == ARRAY_LAST(calls).frame.address && !frame->is_entry;
}

/* The capture took one for the innermost frames of its chain alone. */
static uint32_t fingerprint_of(const struct python_copy *copy, const struct python_frame *frame)
{
    for (uint32_t i = 0; i < python_copy_depth(copy); i++) {
        const struct python_frame linked = python_copy_frame(copy, i);

        if (linked.code == frame->code)
            return linked.fingerprint;
        if (linked.fingerprint == 0 && linked.owner != OWNED_BY_EVALUATOR)
            break;
    }
    return 0;
}

/*
 * Frames that have returned stay in memory. A frame is known to be live if it is executing, or lay
 * below the top an instant before; 3.14 takes the code from the others. Moves *live past the last.
 */
static bool climb_chunk(struct reading *reading, const struct python_chunk *chunk, uint32_t *live)
{
    const struct python_copy *copy = reading->copy;
    const bool holds_top = copy->top - chunk->address <= chunk->bytes.length;
    struct python_calls *calls = reading->calls;
    struct python_frame frame;
    struct python_call call;

    for (uint64_t address = python_chunk_start(reading->layout, chunk);
         address - chunk->address < chunk->bytes.length;
         address += call.position.code->frame_size) {
        if (calls->count >= PYTHON_MAX_FRAMES ||
            !python_frame_in_copy(reading->layout, copy, address, &frame) ||
            frame.owner != OWNED_BY_THREAD || is_left_over(calls, &frame))
            return false;
        frame.fingerprint = fingerprint_of(copy, &frame);
        if (!python_codes_locate(reading->codes, &frame, &call.position))
            return false;
        call.frame = frame;
        if (!add_linked(reading, call))
            return false;
        if (frame.is_executing || !reading->layout->at[FRAME_STATE] || !holds_top ||
            address < copy->top)
            *live = calls->count;
    }
    return true;
}

static void climb_chunks(struct reading *reading)
{
    const struct python_copy *copy = reading->copy;
    const struct python_chunk *oldest = &copy->chunks[copy->chunk_count - 1];
    struct python_call current;
    uint32_t live = 0;

    for (uint32_t i = 0; i < python_copy_depth(copy); i++) {
        const struct python_frame frame = python_copy_frame(copy, i);

        if (frame.owner != OWNED_BY_THREAD)
            *map_slot(&reading->depth_of_frame, frame.address) = i;
    }
    reading->calls->is_whole =
        python_copied_word(reading->layout, oldest->bytes, CHUNK_PREVIOUS) == 0;
    for (uint32_t i = copy->chunk_count; i-- > 0 && climb_chunk(reading, &copy->chunks[i], &live);)
        continue;
    reading->calls->count = live;
    if ((live > 0 || python_chunk_start(reading->layout, oldest) == copy->top) &&
        read_outside(reading, copy->current, &current))
        add_linked(reading, current);
    map_free(&reading->depth_of_frame);
}

void python_calls_read(struct python_calls *calls, struct python_codes *codes,
                       const struct python_copy *copy, bool was_running)
{
    struct reading reading = {calls, codes, &codes->heap->layout, .copy = copy};

    python_codes_begin(codes);
    calls->count = 0;
    calls->cframe = copy->cframe;
    calls->is_exact = !was_running && is_chain_sound(&reading);
    calls->is_damaged = !was_running && !calls->is_exact;
    if (calls->is_exact || copy->chunk_count == 0)
        follow_chain(&reading);
    else
        climb_chunks(&reading);
    if (!first_code_from(calls, 0))
        calls->count = 0;
}

void python_calls_rewind(struct python_calls *calls, const struct python_position *position)
{
    for (; calls->count > 0; calls->count--) {
        struct python_call *last = &ARRAY_LAST(calls);

        if (last->position.code == position->code) {
            last->position = *position;
            return;
        }
        if (last->position.code &&
            map_get(&position->code->callers, last->frame.code) != NO_INDEX) {
            last->position.offset = PYTHON_UNKNOWN_OFFSET;
            break;
        }
    }
    calls->is_whole = calls->is_whole && calls->count > 0;
    ARRAY_PUSH(calls, (struct python_call){.position = *position});
}
