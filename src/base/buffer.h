/* A growable run of bytes that always ends in a NUL. A zeroed buffer is empty. */
#ifndef TPROF_BASE_BUFFER_H
#define TPROF_BASE_BUFFER_H

#include "base/memory.h"
#include "base/span.h"

struct buffer {
    char *data;
    size_t length, capacity;
};

/* Room for `extra` more bytes; write them, then call buffer_resize. */
char *buffer_reserve(struct buffer *buffer, size_t extra);

/* Sets the length, within what was reserved. */
void buffer_resize(struct buffer *buffer, size_t length);

void buffer_add(struct buffer *buffer, struct span bytes);
void buffer_add_text(struct buffer *buffer, const char *text);
void buffer_add_byte(struct buffer *buffer, char byte);
PRINTF_LIKE(2) void buffer_printf(struct buffer *buffer, const char *format, ...);
/* Appends two digits for each byte. */
void buffer_add_hex(struct buffer *buffer, struct span bytes);
/* Replaces the contents with a whole file, such as one of /proc. False, with errno, on failure. */
bool buffer_load(struct buffer *buffer, const char *path);
void buffer_free(struct buffer *buffer);

/* Lengthens it by bytes for the caller to write. They are aligned as far as the old length was. */
static inline void *buffer_extend(struct buffer *buffer, size_t size)
{
    char *added = buffer->capacity - buffer->length > size ? buffer->data + buffer->length
                                                           : buffer_reserve(buffer, size);

    buffer->length += size;
    added[size] = '\0';
    return added;
}

static inline void buffer_clear(struct buffer *buffer)
{
    buffer_resize(buffer, 0);
}

static inline const char *buffer_text(const struct buffer *buffer)
{
    return buffer->data ? buffer->data : "";
}

static inline struct span buffer_span(const struct buffer *buffer)
{
    return (struct span){buffer_text(buffer), buffer->length};
}

#endif
