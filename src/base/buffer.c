#include "base/buffer.h"

#include <fcntl.h>
#include <stdarg.h>
#include <unistd.h>

char *buffer_reserve(struct buffer *buffer, size_t extra)
{
    if (!buffer->data || extra >= buffer->capacity - buffer->length) {
        buffer->capacity = buffer->length + buffer->length / 2 + extra + 64;
        buffer->data = memory_resize(buffer->data, buffer->capacity, 1);
        buffer->data[buffer->length] = '\0';
    }
    return buffer->data + buffer->length;
}

void buffer_resize(struct buffer *buffer, size_t length)
{
    buffer->length = length;
    if (buffer->data)
        buffer->data[length] = '\0';
}

void buffer_add(struct buffer *buffer, struct span bytes)
{
    if (bytes.length > 0)
        memcpy(buffer_extend(buffer, bytes.length), bytes.data, bytes.length);
}

void buffer_add_text(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, span_of(text));
}

void buffer_add_byte(struct buffer *buffer, char byte)
{
    *(char *)buffer_extend(buffer, 1) = byte;
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = memory_vformat(format, arguments);
    va_end(arguments);
    buffer_add_text(buffer, text);
    free(text);
}

void buffer_add_hex(struct buffer *buffer, struct span bytes)
{
    for (size_t i = 0; i < bytes.length; i++)
        buffer_printf(buffer, "%02x", (unsigned char)bytes.data[i]);
}

bool buffer_load(struct buffer *buffer, const char *path)
{
    enum { READ_SIZE = 4096 };
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t count;

    buffer_clear(buffer);
    if (descriptor < 0)
        return false;
    while ((count = read(descriptor, buffer_reserve(buffer, READ_SIZE), READ_SIZE)) > 0)
        buffer_resize(buffer, buffer->length + (size_t)count);
    close(descriptor);
    return count == 0;
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}
