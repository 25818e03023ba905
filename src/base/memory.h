/* Allocation that cannot fail: running out of memory ends the program in one place. */
#ifndef TPROF_BASE_MEMORY_H
#define TPROF_BASE_MEMORY_H

#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* Says so and exits; the terminal is restored by its exit handler. */
_Noreturn void memory_exhausted(void);

/* Zeroed room for count items, never NULL. */
__attribute__((returns_nonnull, malloc)) void *memory_zeroed(size_t count, size_t size);

/* As reallocarray, never NULL. */
__attribute__((returns_nonnull)) void *memory_resize(void *old, size_t count, size_t size);

/* As memory_zeroed, for a hash table: a fresh page that is read first would fault twice. */
__attribute__((returns_nonnull, malloc)) void *memory_slots(size_t count, size_t size);

/* Starts to fetch a cache line. GCC drops calls of a function that does only that, hence the asm.
 */
static inline void memory_prefetch(const void *address)
{
    __builtin_prefetch(address);
    __asm__ volatile("");
}

/* Gives freed pages back to the system, where the C library would hold on to them. */
void memory_return_spare(void);

/* From now on a large block has its own pages: it grows without a copy, and is given back at once.
 */
void memory_keep_no_spare(void);

/* From now on large blocks are used again, which is quicker than having fresh pages cleared. */
void memory_keep_spare(void);

/* The caller frees these. */
__attribute__((returns_nonnull)) char *memory_string(const char *text);
__attribute__((returns_nonnull)) PRINTF_LIKE(1) char *memory_format(const char *format, ...);
__attribute__((returns_nonnull, format(printf, 1, 0))) char *memory_vformat(const char *format,
                                                                            va_list arguments);

#endif
