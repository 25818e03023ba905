#include "import/io/read_ahead.h"

#include "base/interrupt.h"
#include "import/io/work_ahead.h"

#include <sys/param.h>

enum {
    SLOT_COUNT = 8,
    MOST_THREADS = 3,          /* more would only wait for the reader */
    SMALLEST_FILE = 256 << 10, /* below this, starting a thread takes longer than it saves */
};

struct slot {
    struct block block;
    uint64_t file_offset; /* up to which the file had been read */
    bool is_ready;
};

/* Block N is in slot N % SLOT_COUNT. The lock guards what follows it, and each slot's flag. */
struct read_ahead {
    struct input *input;
    struct block_scanner scanner;
    struct slot slots[SLOT_COUNT];
    pthread_t threads[MOST_THREADS];
    unsigned thread_count;
    bool is_lent;    /* the reader has the first block that is not released */
    bool is_refused; /* by the caller of the import */

    pthread_mutex_t lock;
    pthread_cond_t changed;
    uint64_t read, released; /* counts of blocks */
    bool is_reading, has_ended;
};

/* Reads and scans one block, without the lock meanwhile. False if none can be read now. */
static bool prepare_block(struct read_ahead *ahead)
{
    struct slot *slot = &ahead->slots[ahead->read % SLOT_COUNT];

    if (ahead->is_reading || ahead->has_ended || ahead->read - ahead->released == SLOT_COUNT)
        return false;
    ahead->is_reading = true;
    pthread_mutex_unlock(&ahead->lock);
    const bool found =
        input_take_records(ahead->input, ahead->scanner.whole_records, &slot->block.bytes);
    slot->file_offset = input_file_offset(ahead->input);
    pthread_mutex_lock(&ahead->lock);
    ahead->is_reading = false;
    ahead->has_ended |= !found;
    ahead->read += found;
    pthread_cond_broadcast(&ahead->changed);
    if (!found)
        return true;

    pthread_mutex_unlock(&ahead->lock);
    buffer_clear(&slot->block.scanned);
    if (ahead->scanner.scan)
        ahead->scanner.scan(&slot->block, ahead->scanner.constants);
    pthread_mutex_lock(&ahead->lock);
    slot->is_ready = true;
    pthread_cond_broadcast(&ahead->changed);
    return true;
}

static void *help(void *context)
{
    struct read_ahead *ahead = context;

    pthread_mutex_lock(&ahead->lock);
    while (!ahead->has_ended)
        if (!prepare_block(ahead))
            pthread_cond_wait(&ahead->changed, &ahead->lock);
    pthread_mutex_unlock(&ahead->lock);
    return NULL;
}

struct read_ahead *read_ahead_start(struct input *input, struct block_scanner scanner)
{
    struct read_ahead *ahead = memory_zeroed(1, sizeof *ahead);
    const unsigned wanted = input_file_size(input) < SMALLEST_FILE
                                ? 0
                                : MIN(work_ahead_spare_processors(), MOST_THREADS);

    ahead->input = input;
    ahead->scanner = scanner;
    pthread_mutex_init(&ahead->lock, NULL);
    pthread_cond_init(&ahead->changed, NULL);
    input_share(input);
    while (ahead->thread_count < wanted &&
           interrupt_start_thread(&ahead->threads[ahead->thread_count], help, ahead) == 0)
        ahead->thread_count++;
    return ahead;
}

const struct block *read_ahead_next(struct read_ahead *ahead)
{
    pthread_mutex_lock(&ahead->lock);
    if (ahead->is_lent) {
        ahead->slots[ahead->released++ % SLOT_COUNT].is_ready = false;
        /* Waking a thread is slow, so one that has run out of slots sleeps until half are free. */
        if (ahead->read - ahead->released <= SLOT_COUNT / 2)
            pthread_cond_broadcast(&ahead->changed);
    }

    const struct slot *slot = &ahead->slots[ahead->released % SLOT_COUNT];
    while (!slot->is_ready && !(ahead->has_ended && ahead->read == ahead->released))
        if (!prepare_block(ahead))
            pthread_cond_wait(&ahead->changed, &ahead->lock);
    ahead->is_lent = slot->is_ready;
    pthread_mutex_unlock(&ahead->lock);

    if (ahead->is_lent && !ahead->is_refused)
        ahead->is_refused = !input_report_progress(ahead->input, slot->file_offset);
    return ahead->is_lent && !ahead->is_refused ? &slot->block : NULL;
}

void read_ahead_stop(struct read_ahead *ahead)
{
    pthread_mutex_lock(&ahead->lock);
    ahead->has_ended = true;
    pthread_cond_broadcast(&ahead->changed);
    pthread_mutex_unlock(&ahead->lock);
    for (unsigned i = 0; i < ahead->thread_count; i++)
        pthread_join(ahead->threads[i], NULL);
    input_unshare(ahead->input, ahead->is_refused);
    for (unsigned i = 0; i < SLOT_COUNT; i++) {
        buffer_free(&ahead->slots[i].block.bytes);
        buffer_free(&ahead->slots[i].block.scanned);
    }
    pthread_cond_destroy(&ahead->changed);
    pthread_mutex_destroy(&ahead->lock);
    free(ahead);
}

static size_t all_bytes(struct span bytes)
{
    return bytes.length;
}

static bool add_next_block(void *context, struct buffer *bytes)
{
    struct read_ahead **ahead = context;
    const struct block *block = read_ahead_next(*ahead);

    if (block) {
        buffer_add(bytes, buffer_span(&block->bytes));
        return true;
    }
    read_ahead_stop(*ahead);
    *ahead = NULL;
    return false;
}

bool read_ahead_unpacking(struct import *import, bool (*read)(struct import *import))
{
    struct input *const origin = import->input;
    struct read_ahead *ahead;

    if (!input_is_packed(origin) || input_file_size(origin) == 0 || input_is_whole(origin))
        return read(import);
    import->input = input_new_relay((struct input_relay){origin, add_next_block, (void *)&ahead});
    ahead = read_ahead_start(origin, (struct block_scanner){.whole_records = all_bytes});

    const bool usable = read(import);
    if (ahead)
        read_ahead_stop(ahead);
    input_end_relay(import->input);
    import->input = origin;
    return usable;
}
