#include "runtime/peek.h"

#include "base/text.h"

#include <assert.h>

enum {
    HIGH_SURROGATE = 0xd800,
    LOW_SURROGATE = 0xdc00,
    SURROGATES = 0x400, /* of each kind */
    LAST_CHARACTER = 0x10ffff,
};

uint64_t peek(const struct remote *remote, uint64_t address, size_t size)
{
    uint64_t number = 0;

    assert(size <= sizeof number);
    return remote_read(remote, address, &number, size) ? number : 0;
}

uint64_t peek_copy(struct span copy, uint64_t offset, size_t size)
{
    uint64_t number = 0;

    assert(size <= sizeof number);
    if (offset < copy.length && size <= copy.length - offset)
        memcpy(&number, copy.data + offset, size);
    return number;
}

bool peek_bytes(const struct remote *remote, uint64_t address, size_t size, struct buffer *out)
{
    const bool was_read = remote_read(remote, address, buffer_reserve(out, size), size);

    buffer_resize(out, out->length + (was_read ? size : 0));
    return was_read;
}

void peek_string(const struct remote *remote, uint64_t address, char *text, size_t size)
{
    text[remote_copy(remote, address, text, size - 1)] = '\0';
}

void peek_decode(struct span units, size_t width, struct buffer *out)
{
    for (size_t at = 0; at + width <= units.length; at += width) {
        uint64_t character = peek_copy(units, at, width);
        const uint64_t high = character - HIGH_SURROGATE;
        const uint64_t low = peek_copy(units, at + width, width) - LOW_SURROGATE;

        if (width == 2 && high < SURROGATES && low < SURROGATES) {
            character = 0x10000 + high * SURROGATES + low;
            at += width;
        } else if (character == 0 || high / SURROGATES < 2 || character > LAST_CHARACTER) {
            character = TEXT_REPLACEMENT;
        }
        text_add_character(out, (uint32_t)character);
    }
}
