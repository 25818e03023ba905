#include "unwind/raw_frames.h"

#include "base/units.h"

#include <pthread.h>

#define RETIRED_FOR (20 * NS_PER_SECOND)

struct retirement {
    uint32_t source;
    int64_t at;
};

struct raw_frames {
    pthread_mutex_t lock; /* held to change the tables, and by the naming thread to read them */
    ARRAY(struct raw_frame) rows;
    struct hash_index index;
    ARRAY(struct frame_source) sources;
    ARRAY(struct retirement) retired;
};

struct raw_frames *raw_frames_new(void)
{
    struct raw_frames *frames = memory_zeroed(1, sizeof *frames);

    pthread_mutex_init(&frames->lock, NULL);
    return frames;
}

static void free_source(struct frame_source *source)
{
    if (source->free)
        source->free(source->state);
    *source = (struct frame_source){0};
}

void raw_frames_free(struct raw_frames *frames)
{
    if (!frames)
        return;
    for (uint32_t i = 0; i < frames->sources.count; i++)
        free_source(&frames->sources.items[i]);
    ARRAY_FREE(&frames->rows);
    hash_free(&frames->index);
    ARRAY_FREE(&frames->sources);
    ARRAY_FREE(&frames->retired);
    pthread_mutex_destroy(&frames->lock);
    free(frames);
}

frame_id raw_frames_add(struct raw_frames *frames, struct profile *raw,
                        const struct raw_frame *frame)
{
    pthread_mutex_lock(&frames->lock);

    const uint32_t row = HASH_INTERN(&frames->index, &frames->rows, frame);
    pthread_mutex_unlock(&frames->lock);

    const struct frame_info info = {.name = span_of(NAME_UNKNOWN),
                                    .kind = frame->type == RAW_KERNEL ? FRAME_KERNEL : FRAME_USER,
                                    .address = row + UINT64_C(1)};
    return profile_frame(raw, &info);
}

uint32_t raw_frames_add_source(struct raw_frames *frames, struct frame_source source)
{
    pthread_mutex_lock(&frames->lock);
    ARRAY_PUSH(&frames->sources, source);
    pthread_mutex_unlock(&frames->lock);
    return frames->sources.count - 1;
}

void raw_frames_retire_source(struct raw_frames *frames, uint32_t source)
{
    pthread_mutex_lock(&frames->lock);
    ARRAY_PUSH(&frames->retired, (struct retirement){source, units_now()});
    pthread_mutex_unlock(&frames->lock);
}

struct raw_frame raw_frames_get(struct raw_frames *frames, uint32_t row)
{
    pthread_mutex_lock(&frames->lock);

    const struct raw_frame frame = frames->rows.items[row];
    pthread_mutex_unlock(&frames->lock);
    return frame;
}

struct frame_source raw_frames_source(struct raw_frames *frames, uint32_t source)
{
    pthread_mutex_lock(&frames->lock);

    const struct frame_source copy = frames->sources.items[source];
    pthread_mutex_unlock(&frames->lock);
    return copy;
}

void raw_frames_free_retired(struct raw_frames *frames)
{
    const int64_t now = units_now();
    uint32_t kept = 0;

    pthread_mutex_lock(&frames->lock);
    for (uint32_t i = 0; i < frames->retired.count; i++) {
        const struct retirement retirement = frames->retired.items[i];

        if (now - retirement.at < RETIRED_FOR)
            frames->retired.items[kept++] = retirement;
        else
            free_source(&frames->sources.items[retirement.source]);
    }
    frames->retired.count = kept;
    pthread_mutex_unlock(&frames->lock);
}
