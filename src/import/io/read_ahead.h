/*
 * Reads an input in blocks, and scans them, on the processors that would otherwise be idle. The
 * reader gets the blocks in order and alone touches the profile, and it does the same work itself
 * whenever no block is ready, so the result is the same with any number of threads.
 *
 * A pipe is never read ahead, so it stays live. Until read_ahead_stop, the reader may use of the
 * input only its name and what it says of lines.
 */
#ifndef TPROF_IMPORT_IO_READ_AHEAD_H
#define TPROF_IMPORT_IO_READ_AHEAD_H

#include "import/io/reader.h"

struct block {
    struct buffer bytes;
    struct buffer scanned; /* what the scanner made of them */
};

struct block_scanner {
    /* How many of these bytes, from their start, are whole records. */
    size_t (*whole_records)(struct span bytes);
    /* Runs on any thread, so it may use nothing but the block and constants. May be NULL. */
    void (*scan)(struct block *block, const void *constants);
    const void *constants;
};

struct read_ahead;

struct read_ahead *read_ahead_start(struct input *input, struct block_scanner scanner);

/*
 * The next block, good until the next call. NULL once no whole record is left, or on failure; the
 * rest is then still in the input.
 */
const struct block *read_ahead_next(struct read_ahead *ahead);

/* Ends the threads and frees it. Blocks that were read and not asked for are lost. */
void read_ahead_stop(struct read_ahead *ahead);

/* Runs a reader, with a compressed file being unpacked ahead of it. */
bool read_ahead_unpacking(struct import *import, bool (*read)(struct import *import));

#endif
