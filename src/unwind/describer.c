#include "unwind/describer.h"

#include "base/interrupt.h"

enum { SMALLEST_BATCH = 64 }; /* fewer are not worth a thread */

static void *describe_batch(void *context)
{
    struct describer *describer = context;

    for (uint32_t i = 0; i < describer->batch.count; i++) {
        struct description *item = &describer->batch.items[i];

        binary_describe(item->binary, item->address, BINARY_NO_DEADLINE, &item->place);
    }
    describer->is_done = true;
    return NULL;
}

static void finish_batch(struct describer *describer)
{
    if (!describer->has_thread)
        return;
    pthread_join(describer->thread, NULL);
    describer->has_thread = false;
    for (uint32_t i = 0; i < describer->batch.count; i++) {
        const struct description *item = &describer->batch.items[i];

        ARRAY_EXTEND(&describer->places, (size_t)item->row + 1);
        place_free(&describer->places.items[item->row]);
        describer->places.items[item->row] = item->place;
    }
}

void describer_add(struct describer *describer, uint32_t row, struct binary *binary,
                   uint64_t address)
{
    binary_start_reading(binary);
    ARRAY_PUSH(&describer->waiting, (struct description){binary, address, .row = row});
    if (describer->waiting.count < SMALLEST_BATCH || (describer->has_thread && !describer->is_done))
        return;
    finish_batch(describer);

    const struct descriptions spare = describer->batch;
    describer->batch = describer->waiting;
    describer->waiting = (struct descriptions){spare.items, 0, spare.capacity};
    describer->is_done = false;
    describer->has_thread =
        interrupt_start_thread(&describer->thread, describe_batch, describer) == 0;
}

bool describer_take(struct describer *describer, uint32_t row, struct place *place)
{
    finish_batch(describer);
    describer->waiting.count = 0;
    if (row >= describer->places.count || describer->places.items[row].count == 0)
        return false;
    place_free(place);
    *place = describer->places.items[row];
    describer->places.items[row] = (struct place){0};
    return true;
}

void describer_free(struct describer *describer)
{
    finish_batch(describer);
    for (uint32_t row = 0; row < describer->places.count; row++)
        place_free(&describer->places.items[row]);
    ARRAY_FREE(&describer->places);
    ARRAY_FREE(&describer->waiting);
    ARRAY_FREE(&describer->batch);
}
