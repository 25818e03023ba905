#include "base/memory.h"

#include "base/i18n.h"

#include <malloc.h>
#include <stdalign.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

void memory_exhausted(void)
{
    fprintf(stderr, "tprof: %s\n", _("out of memory"));
    exit(EXIT_FAILURE);
}

static void *checked(void *block)
{
    if (!block)
        memory_exhausted();
    return block;
}

/* Faulting a large table in by small pages takes as long as a pass over it. */
enum { HUGE_PAGE = 2 << 20, LARGE = 2 * HUGE_PAGE, MALLOC_OVERHEAD = 64 };

/* Linux aligns a mapping of whole huge pages, and then moves it without splitting them. */
static size_t block_size(size_t count, size_t size)
{
    size_t bytes;

    if (__builtin_mul_overflow(MAX(count, 1), size, &bytes) || bytes > PTRDIFF_MAX)
        memory_exhausted();
    return bytes < LARGE ? bytes
                         : roundup(bytes + MALLOC_OVERHEAD, (size_t)HUGE_PAGE) - MALLOC_OVERHEAD;
}

static void *in_huge_pages(void *block, size_t bytes)
{
    if (bytes >= LARGE) {
        /* Whole pages, so that the block stays one mapping, which realloc can move. */
        const size_t lead = (uintptr_t)block % (size_t)getpagesize();
        madvise((char *)block - lead, lead + malloc_usable_size(block), MADV_HUGEPAGE);
    }
    return block;
}

void *memory_zeroed(size_t count, size_t size)
{
    const size_t bytes = block_size(count, size);

    return in_huge_pages(checked(calloc(bytes, 1)), bytes);
}

void *memory_resize(void *old, size_t count, size_t size)
{
    const size_t bytes = block_size(count, size);

    return in_huge_pages(checked(realloc(old, bytes)), bytes);
}

void *memory_slots(size_t count, size_t size)
{
    const size_t bytes = count * size;
    const bool is_huge = block_size(count, size) >= HUGE_PAGE;
    void *slots;

    if (posix_memalign(&slots, is_huge ? HUGE_PAGE : alignof(max_align_t), bytes) != 0)
        memory_exhausted();
    if (is_huge)
        madvise(slots, bytes, MADV_HUGEPAGE);
    return memset(slots, 0, bytes);
}

void memory_return_spare(void)
{
#ifdef HAVE_MALLOC_TRIM
    malloc_trim(0);
#endif
}

/* Left alone, the C library raises this limit to the size of each such block that is freed. */
void memory_keep_no_spare(void)
{
#ifdef M_MMAP_THRESHOLD
    enum { LARGEST_IN_HEAP = 256 << 10 };

    mallopt(M_MMAP_THRESHOLD, LARGEST_IN_HEAP);
#endif
}

void memory_keep_spare(void)
{
#ifdef M_MMAP_THRESHOLD
    enum { LARGEST_IN_HEAP = 32 << 20, MOST_KEPT = 256 << 20 };

    mallopt(M_MMAP_THRESHOLD, LARGEST_IN_HEAP);
    mallopt(M_TRIM_THRESHOLD, MOST_KEPT);
#endif
}

char *memory_string(const char *text)
{
    return checked(strdup(text));
}

char *memory_vformat(const char *format, va_list arguments)
{
    char *text;

    return checked(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *memory_format(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = memory_vformat(format, arguments);
    va_end(arguments);
    return text;
}
