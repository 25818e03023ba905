/* Which of a process's pages are in memory, by its pagemap file in /proc. */
#ifndef TPROF_SAMPLER_MEMORY_PAGEMAP_H
#define TPROF_SAMPLER_MEMORY_PAGEMAP_H

#include "sampler/memory/growth.h"

enum { PAGEMAP_WINDOW = 512 };

/* Zero but for the descriptor at first. Entries are read ahead, so one serves a single count. */
struct pagemap {
    int descriptor; /* -1 for a process that has ended */
    uint64_t first, count;
    uint64_t entries[PAGEMAP_WINDOW];
};

/* `until` says how far the pages after this one will be asked for. */
enum page_state pagemap_read(struct pagemap *pagemap, uint64_t page, uint64_t until);

#endif
