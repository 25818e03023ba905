#include "sampler/memory/pagemap.h"

#include <sys/param.h>
#include <unistd.h>

enum { PRESENT_BIT = 63, OF_FILE_BIT = 61 };

/* False if there are none. */
static bool read_entries(struct pagemap *pagemap, uint64_t first, size_t count)
{
    const ssize_t size = pread(pagemap->descriptor, pagemap->entries, count * sizeof(uint64_t),
                               (off_t)(first * sizeof(uint64_t)));

    pagemap->first = first;
    pagemap->count = size > 0 ? (uint64_t)size / sizeof(uint64_t) : 0;
    return size > 0;
}

enum page_state pagemap_read(struct pagemap *pagemap, uint64_t page, uint64_t until)
{
    const size_t wanted = MIN(MAX(until - page, PAGEMAP_WINDOW / 8), PAGEMAP_WINDOW);

    /* The file ends where the address space does, and at once for a process that has ended. */
    if (page - pagemap->first >= pagemap->count && !read_entries(pagemap, page, wanted))
        return read_entries(pagemap, 0, 1) ? PAGE_ABSENT : PAGE_UNREADABLE;

    const uint64_t entry = pagemap->entries[page - pagemap->first];
    return !(entry >> PRESENT_BIT & 1) ? PAGE_ABSENT
           : entry >> OF_FILE_BIT & 1  ? PAGE_OF_FILE
                                       : PAGE_ANONYMOUS;
}
