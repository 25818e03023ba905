#include "base/memory.h"

#include "base/i18n.h"

#include <malloc.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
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
static void *in_huge_pages(void *block, size_t bytes)
{
    enum { LARGE = 4 << 20 };

    if (bytes >= LARGE) {
        /* Whole pages, so that the block stays one mapping, which realloc can move. */
        const size_t lead = (uintptr_t)block % (size_t)getpagesize();
        madvise((char *)block - lead, lead + malloc_usable_size(block), MADV_HUGEPAGE);
    }
    return block;
}

void *memory_zeroed(size_t count, size_t size)
{
    return in_huge_pages(checked(calloc(count ? count : 1, size)), count * size);
}

void *memory_resize(void *old, size_t count, size_t size)
{
    return in_huge_pages(checked(reallocarray(old, count ? count : 1, size)), count * size);
}

void memory_return_spare(void)
{
#ifdef HAVE_MALLOC_TRIM
    malloc_trim(0);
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
