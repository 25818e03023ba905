#include "base/sort.h"

#include "base/buffer.h"

#include <sys/param.h>

static inline int64_t time_at(const char *item)
{
    int64_t time;

    memcpy(&time, item, sizeof time);
    return time;
}

/* The first of the sorted items that is later than `time`. */
static inline char *first_after(char *first, const char *end, size_t size, int64_t time)
{
    for (size_t count = (size_t)(end - first) / size; count > 0;) {
        const size_t half = count / 2;
        const bool is_later = time_at(first + half * size) > time;

        first += is_later ? 0 : (half + 1) * size;
        count = is_later ? half : count - half - 1;
    }
    return first;
}

/* Moves only the items where the two runs overlap in time, which are few in a trace. */
static inline __attribute__((always_inline)) void merge(char *left, char *right, const char *end,
                                                        size_t size, struct buffer *spare)
{
    char *out = first_after(left, right, size, time_at(right));

    buffer_clear(spare);
    buffer_add(spare, span_between(out, right));

    const char *held = spare->data, *const held_end = held + spare->length;
    for (; held < held_end && right < end; out += size) {
        /* Which side is next cannot be predicted, so there is no branch on it. */
        const size_t right_step = size * (time_at(right) < time_at(held));
        const char *const next = right_step ? right : held;
        memcpy(out, next, size);
        right += right_step;
        held += size - right_step;
    }
    memcpy(out, held, (size_t)(held_end - held));
}

static inline __attribute__((always_inline)) void sort_items(void *items, uint32_t count,
                                                             size_t size)
{
    struct index_list starts = {0}; /* of the runs that are in order, and then the end */
    struct buffer spare = {0};
    char *const base = items;

    for (uint32_t i = 0; i < count; i++)
        if (i == 0 || time_at(base + i * size) < time_at(base + (i - 1) * size))
            ARRAY_PUSH(&starts, i);

    const size_t runs = starts.count;
    ARRAY_PUSH(&starts, count);
    for (size_t width = 1; width < runs; width *= 2)
        for (size_t run = 0; run + width < runs; run += 2 * width)
            merge(base + starts.items[run] * size, base + starts.items[run + width] * size,
                  base + starts.items[MIN(run + 2 * width, runs)] * size, size, &spare);
    buffer_free(&spare);
    ARRAY_FREE(&starts);
}

/* Items move much faster where their size is a constant, so the usual ones get their own code. */
void sort_by_time(void *items, uint32_t count, size_t size)
{
    if (size == 2 * sizeof(int64_t))
        sort_items(items, count, 2 * sizeof(int64_t));
    else if (size == 3 * sizeof(int64_t))
        sort_items(items, count, 3 * sizeof(int64_t));
    else
        sort_items(items, count, size);
}
