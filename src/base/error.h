/* An error is a whole, translated sentence that names the cause. Only cli prints it. */
#ifndef TPROF_BASE_ERROR_H
#define TPROF_BASE_ERROR_H

#include "base/memory.h"

#include <stdbool.h>

struct error {
    char message[1024]; /* empty while there is no error */
};

/* The arguments may refer to the old message. */
PRINTF_LIKE(2) void error_format(struct error *error, const char *format, ...);

/* Sets the message and is false, so that a function can end with `return FAIL(error, ...)`. */
#define FAIL(error, ...) (error_format(error, __VA_ARGS__), false)

static inline bool error_is_set(const struct error *error)
{
    return error->message[0] != '\0';
}

#endif
