#include "base/memory.h"

#include "base/i18n.h"

#include <malloc.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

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

void *memory_zeroed(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size));
}

void *memory_resize(void *old, size_t count, size_t size)
{
    return checked(reallocarray(old, count ? count : 1, size));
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
