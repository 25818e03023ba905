/*
 * A recording's records in the order of time. perf empties the ring of each CPU in turn, and marks
 * the end of each such round; no record is older than any of the round before last. With --threads
 * each ring has a file of its own instead. Either may be compressed.
 */
#ifndef TPROF_IMPORT_PERF_DATA_ORDER_H
#define TPROF_IMPORT_PERF_DATA_ORDER_H

#include "import/io/reader.h"
#include "import/perf_data/record.h"

struct order;

/* perf's own records go into the header, and notes into the import's profile. */
struct order *order_new(struct import *import, struct data_header *header);
void order_free(struct order *order);

/* The records from this offset of an unread input, up to its end if `size` is zero. */
void order_add_input(struct order *order, struct input *input, uint64_t offset, uint64_t size);

/* The next of the kernel's records, which is good until the next call. False at the end. */
bool order_next(struct order *order, struct span *record);

#endif
